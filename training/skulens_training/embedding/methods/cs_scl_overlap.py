"""CS-SCL whose style field also takes in the last entries of the common field."""

from skulens.recipes.settings import Settings
from skulens_training.backbones import Backbone
from skulens_training.embedding.methods.cs_scl import CsScl


class CsSclOverlap(CsScl):
    def __init__(self, backbone: Backbone, settings: Settings, skus: int) -> None:
        super().__init__(backbone, settings, skus)
        self.style = slice(settings.common_size - settings.overlap, None)
