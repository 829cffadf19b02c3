"""The training methods. A new one is a file here and a line below."""

from collections.abc import Mapping

from skulens_training.methods.base import Method
from skulens_training.methods.byol import Byol
from skulens_training.methods.cross_entropy import CrossEntropy
from skulens_training.methods.cs_scl import CsScl
from skulens_training.methods.cs_scl_overlap import CsSclOverlap
from skulens_training.methods.moco import Moco
from skulens_training.methods.simclr import SimClr
from skulens_training.methods.supcon import SupCon

METHODS: Mapping[str, type[Method]] = {
    "simclr": SimClr,
    "moco": Moco,
    "byol": Byol,
    "cross-entropy": CrossEntropy,
    "supcon": SupCon,
    "cs-scl": CsScl,
    "cs-scl-overlap": CsSclOverlap,
}
