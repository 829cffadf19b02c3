"""The operator's pages. They are static files that call the API, so they can do nothing that a key could not."""
