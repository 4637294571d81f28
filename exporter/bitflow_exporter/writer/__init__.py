"""Teaching a model to write. The browser uses this too, so only `scoring` imports torch."""
