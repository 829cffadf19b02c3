"""The built-in encoders: pinned weights, each with a default confidence from `benchmarks/fit_rule.py`."""

from dataclasses import asdict, dataclass
from pathlib import Path

from skulens.matching.confidence import Heuristic
from skulens.vision.bundle import FORMAT
from skulens.vision.published_weights import PUBLISHED, Published


@dataclass(frozen=True, kw_only=True)
class BuiltIn(Published):
    """An encoder that the service offers without any training."""

    name: str
    heuristic: Heuristic

    def bundle_folder(self, cache_dir: Path) -> Path:
        """Return the folder in the cache into which the encoder is exported."""
        return cache_dir / "encoders" / f"{self.name}-{self.revision[:12]}-v{FORMAT}"


_HEURISTICS = {
    "siglip2-base": Heuristic(inverse_temperature=6.0, unknown_cosine=0.74),
    "dinov2-small": Heuristic(inverse_temperature=5.0, unknown_cosine=0.55),
    "resnet50": Heuristic(inverse_temperature=5.0, unknown_cosine=0.68),
    "resnet18": Heuristic(inverse_temperature=5.0, unknown_cosine=0.78),
    "resnet18-mid": Heuristic(inverse_temperature=6.0, unknown_cosine=0.94),
}

BUILT_IN = {name: BuiltIn(name=name, heuristic=each, **asdict(PUBLISHED[name])) for name, each in _HEURISTICS.items()}
DEFAULT = "siglip2-base"
DEFAULT_DRAFT = "resnet18-mid"


def heuristic_for(encoder: object) -> Heuristic:
    """Return the confidence that a model has until it is calibrated: that of the encoder that it came from."""
    return _HEURISTICS.get(str(encoder), _HEURISTICS["resnet50"])
