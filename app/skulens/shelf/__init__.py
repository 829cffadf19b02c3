"""The geometry of a shelf: boxes in, rows and gaps out. It uses no pictures, database or models."""

from skulens.shelf.layout import Gap, Layout, arrange

__all__ = ["Gap", "Layout", "arrange"]
