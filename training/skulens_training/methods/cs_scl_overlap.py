"""CS-SCL whose style field also takes in the last entries of the common field."""

from typing import ClassVar

from skulens_training.backbones import Backbone
from skulens_training.errors import invalid_setting
from skulens_training.methods.base import Defaults
from skulens_training.methods.cs_scl import CsScl
from skulens_training.settings import Settings


class CsSclOverlap(CsScl):
    defaults: ClassVar[Defaults] = {**CsScl.defaults, "overlap": 28}

    def __init__(self, backbone: Backbone, settings: Settings, skus: int) -> None:
        super().__init__(backbone, settings, skus)
        if settings.overlap >= settings.common_size:
            raise invalid_setting(
                f"overlap ({settings.overlap}) must be less than common_size ({settings.common_size})."
            )
        self.style = slice(settings.common_size - settings.overlap, None)
