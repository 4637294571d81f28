"""Getting a hex or a program onto a real board. docs/flashing.md is its manual."""
