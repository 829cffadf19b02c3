"""The training methods, one a file. `skulens.recipes.methods` lists them, with their defaults."""

from collections.abc import Mapping
from pkgutil import resolve_name

from skulens.recipes.methods import TRAITS
from skulens_training.embedding.methods.base import Method

METHODS: Mapping[str, type[Method]] = {name: resolve_name(f"{__name__}.{each.code}") for name, each in TRAITS.items()}
