"""Background jobs, stored as rows. `submission` and `service` are for the API, and `claims` is for the worker."""
