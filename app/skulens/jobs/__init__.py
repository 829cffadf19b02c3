"""Long work, as rows. `submitting` and `service` are for whoever asks for it, and `claims` for the worker."""
