"""The jobs of `POST /v1/jobs`, checked when they are submitted."""
