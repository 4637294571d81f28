"""From a finished run to `weights.bin`."""
