"""Photos with boxes, read from COCO and YOLO sets as labelling tools write them. It uses no database, HTTP or torch."""

from skulens.annotations.reader import read_annotations
from skulens.annotations.records import AnnotatedPhoto, Annotations, Problem

__all__ = ["AnnotatedPhoto", "Annotations", "Problem", "read_annotations"]
