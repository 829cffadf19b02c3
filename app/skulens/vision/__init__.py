"""Image decoding, cropping and embedding, as the service does them. It uses no database, HTTP or torch."""

from skulens.vision.bundle import Bundle, BundleError
from skulens.vision.crops import read_crop
from skulens.vision.decoder import ImageError
from skulens.vision.encoder import Encoder

__all__ = ["Bundle", "BundleError", "Encoder", "ImageError", "read_crop"]
