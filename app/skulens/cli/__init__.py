"""The command line: an HTTP client, plus `serve` and `demo`."""
