"""Jobs that train, evaluate and sweep, checked when they are submitted."""
