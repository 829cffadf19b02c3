"""The trainer: folders of images in, a model bundle and a report out. It needs no service. See docs/python.md."""

from skulens.recipes.errors import TrainingError
from skulens_training.detection.runs import train_detector
from skulens_training.embedding.runs import audit, evaluate, train
from skulens_training.embedding.sweeps import sweep

__all__ = ["TrainingError", "audit", "evaluate", "sweep", "train", "train_detector"]
