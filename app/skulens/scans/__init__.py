"""Scans: photos of whole shelves, with the products on them, their counts, and people's corrections."""
