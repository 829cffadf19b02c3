"""Photos with boxes, read from COCO and YOLO sets as labelling tools write them. It uses no database, HTTP or torch."""

from skulens.annotations.reader import read_annotations
from skulens.annotations.records import AnnotatedPhoto, Annotations, Problem
from skulens.annotations.writer import write_coco

__all__ = ["AnnotatedPhoto", "Annotations", "Problem", "read_annotations", "write_coco"]
