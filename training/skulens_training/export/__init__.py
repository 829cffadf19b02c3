"""The export of trained weights to a bundle that the service can run."""
