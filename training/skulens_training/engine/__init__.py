"""The training engine: devices, precision, checkpoints and progress."""
