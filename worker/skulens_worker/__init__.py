"""The worker, which runs jobs. `skulens serve` starts it as a process; it has no public names."""
