"""From image files to embeddings, as the service computes them. No database, no HTTP, no torch."""

from skulens.vision.bundle import Bundle, BundleError
from skulens.vision.decode import ImageError
from skulens.vision.encoder import Encoder
from skulens.vision.preprocess import read_crop

__all__ = ["Bundle", "BundleError", "Encoder", "ImageError", "read_crop"]
