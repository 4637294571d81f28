"""Teaching a model to pick a label for a line. The browser uses this too, so only `scoring` imports torch."""
