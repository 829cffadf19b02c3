"""Long work, as rows: `service` is the side of whoever asks for it, `claims` the side of the worker."""
