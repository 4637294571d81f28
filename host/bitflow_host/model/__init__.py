"""A model as a file: its shape, its vocabulary and its weights. Imports nothing but errors, files and hardware."""
