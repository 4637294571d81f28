"""What any run needs, whatever it learns: its plan, its folder, the loop and the optimiser."""
