"""Drawn shelves: photos of made-up aisles, in which every facing's box is known."""

from skulens_training.detection.drawing.photos import draw_shelf, write_shelves

__all__ = ["draw_shelf", "write_shelves"]
