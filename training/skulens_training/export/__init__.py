"""The way from trained weights to a bundle that the service can run."""
