"""The rules by which settings are merged, and the checks that need neither a network nor a picture."""

from collections.abc import Mapping
from typing import Any

from skulens.recipes.errors import TrainingError, invalid_setting
from skulens.recipes.methods import METHOD_SPECS
from skulens.recipes.presets import PRESETS
from skulens.recipes.settings import METHOD, Settings, names_in, require_one_of


def method_name(given: Mapping[str, Any]) -> str:
    """Return the method that was given, or else the preset's, or else the default."""
    if "preset" in given:
        require_one_of("preset", given["preset"], PRESETS)
    name: str = given.get("method") or PRESETS.get(given.get("preset", ""), {}).get("method", Settings.method)
    require_one_of("method", name, METHOD_SPECS)
    return name


def unused_settings(given: Mapping[str, Any]) -> list[str]:
    """Return the names of the method settings that the chosen method does not read."""
    return [name for name in names_in(METHOD) if name not in METHOD_SPECS[method_name(given)].defaults]


def merge_settings(given: Mapping[str, Any], *, inherited: Mapping[str, Any], processes: int) -> Settings:
    """Return the settings of a run, or raise `TrainingError` if they contradict each other.

    What was given wins, then what is inherited from an earlier run, then the preset, then the method's defaults.
    `given` must have been through `validate_settings`.
    """
    method, others = method_name(given), unused_settings(given)
    if misplaced := [name for name in others if name in given]:
        readers = ", ".join(name for name, other in METHOD_SPECS.items() if misplaced[0] in other.defaults)
        raise invalid_setting(f"{method} has no use for {misplaced[0]}. It is a setting of {readers}.")
    preset = {name: value for name, value in PRESETS.get(given.get("preset", ""), {}).items() if name not in others}
    settings = Settings(**{**METHOD_SPECS[method].defaults, **preset, **inherited, **given})

    if settings.max_images and (settings.min_images or 0) > settings.max_images:
        raise invalid_setting(f"min_images ({settings.min_images}) is above max_images ({settings.max_images}).")
    minimum = METHOD_SPECS[method].min_batch_size * processes
    if settings.batch_size < minimum:
        raise invalid_setting(f"batch_size is {settings.batch_size}, and {method} needs {minimum} or more here.")
    if settings.batch_size < 2 * given.get("pictures_per_sku", 1):
        sizes = f"A batch_size of {settings.batch_size} has no room for two SKUs"
        raise invalid_setting(f"{sizes} with a pictures_per_sku of {settings.pictures_per_sku}.")
    if settings.common_size and settings.common_size + 2 > settings.projection_size:
        sizes = f"common_size ({settings.common_size}) must be less than projection_size ({settings.projection_size})"
        raise invalid_setting(f"{sizes} by 2 or more, to leave room for the style field.")
    if settings.overlap and settings.overlap >= settings.common_size:
        raise invalid_setting(f"overlap ({settings.overlap}) must be less than common_size ({settings.common_size}).")
    return settings


def check_enough(method: str, *, pictures: int, skus: int, processes: int) -> None:
    """Raise `TrainingError` if there are too few pictures or SKUs for `method`."""
    spec = METHOD_SPECS[method]
    if spec.needs_labels and not skus:
        others = ", ".join(other for other, each in METHOD_SPECS.items() if not each.needs_labels)
        remedy = "put each picture in a folder named for its SKU, or give each box its SKU as its class"
        raise TrainingError("no_labels", f"{method} needs labels: {remedy}. Without labels, use {others}.")
    if spec.needs_labels and skus < 2:
        raise TrainingError("too_few_skus", f"{method} needs two SKUs or more to train on, and has only one.")
    minimum = spec.min_batch_size * processes
    if pictures < minimum:
        detail = f"{method} needs {minimum} different pictures or more to train on, and has {pictures}."
        raise TrainingError("too_few_images", detail)
