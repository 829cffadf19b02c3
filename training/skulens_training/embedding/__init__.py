"""The training of encoders. `runs.py` is the place to start, and `task.py` is what the engine trains."""
