"""The built-in encoders: pinned weights, each with a rule from `benchmarks/fit_rule.py`."""

from dataclasses import asdict, dataclass
from pathlib import Path

from skulens.matching.confidence import Rule
from skulens.vision.bundle import FORMAT
from skulens.vision.published_weights import PUBLISHED, Published


@dataclass(frozen=True, kw_only=True)
class BuiltIn(Published):
    name: str
    rule: Rule

    def bundle_folder(self, cache_dir: Path) -> Path:
        return cache_dir / "encoders" / f"{self.name}-{self.revision[:12]}-v{FORMAT}"


_RULES = {
    "siglip2-base": Rule(sharpness=6.0, floor=0.74),
    "dinov2-small": Rule(sharpness=5.0, floor=0.55),
    "resnet50": Rule(sharpness=5.0, floor=0.68),
    "resnet18": Rule(sharpness=5.0, floor=0.78),
}

BUILT_IN = {name: BuiltIn(name=name, rule=rule, **asdict(PUBLISHED[name])) for name, rule in _RULES.items()}
DEFAULT = "siglip2-base"


def rule_for(encoder: object) -> Rule:
    """A trained or uploaded model borrows the rule of the encoder that it came from, until it is calibrated."""
    return _RULES.get(str(encoder), _RULES["resnet50"])
