"""Everything on the laptop that needs no torch: the model file, the hex, the board and the command line."""
