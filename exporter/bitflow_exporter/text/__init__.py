"""Reading text and learning a vocabulary. Nothing here imports torch."""
