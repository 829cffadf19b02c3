"""The training engine: devices, precision, checkpoints and progress. It trains any `task.Task`."""
