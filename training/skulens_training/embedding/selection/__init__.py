"""Training with no settings: candidates under a time budget, scored as the service would serve them."""
