"""From text to tokens and batches, and from logits to a token."""
