"""The training methods, one a file. `skulens.recipes.methods` lists them, with their defaults."""

from collections.abc import Mapping
from pkgutil import resolve_name

from skulens.recipes.methods import METHOD_SPECS
from skulens_training.embedding.methods.base import Method

METHODS: Mapping[str, type[Method]] = {
    name: resolve_name(f"{__name__}.{spec.class_path}") for name, spec in METHOD_SPECS.items()
}
