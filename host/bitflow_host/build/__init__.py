"""From a model and the firmware source to a hex file."""
