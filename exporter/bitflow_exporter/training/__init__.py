"""Planning a run, training and scoring."""
