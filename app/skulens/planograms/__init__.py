"""Planograms, and the shelves that remember theirs. A scan is checked against one in `skulens.scans`."""
