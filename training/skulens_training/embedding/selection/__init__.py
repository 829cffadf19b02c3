"""Model selection for `improve`: candidates are trained under a time budget, and scored as they would be served."""
