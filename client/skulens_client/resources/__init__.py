"""The groups of methods that a `Client` has as attributes, such as `client.scans`."""
