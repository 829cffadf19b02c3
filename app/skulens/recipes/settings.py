"""Every setting, with its type, its bounds and its help. The command's options and a job's fields are made from this.

A default of None is filled in later, from the preset, the method or the backbone.
"""

import difflib
import numbers
import os
from collections.abc import Collection, Container, Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any

from skulens.recipes.errors import invalid_setting

PROTOCOLS = ("retrieval", "linear-probe", "lookup", "fine-tune")

DATA, MODEL, TRAINING, METHOD, EVALUATION, MACHINE = GROUPS = (
    "dataset",
    "encoder",
    "training",
    "method",  # each method reads some of these, and names them in its `defaults`
    "evaluation",
    "machine and output",  # these may change when a run is resumed
)


def _setting(
    group: str, kind: type, default: object, help: str, within: tuple[float, ...] = (), choices: tuple[str, ...] = ()
) -> Any:
    """Declare a setting. `within` is its lowest and highest value."""
    metadata = {"group": group, "kind": kind, "help": help, "within": within or None, "choices": choices}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings of a run. They are saved in its folder under these names."""

    labels: bool = _setting(DATA, bool, True, "Read folders as SKUs. Without, every picture below is unlabelled.")
    group_by: str | None = _setting(DATA, str, None, "A file's name up to this text names the photo that it is from.")
    min_images: int | None = _setting(DATA, int, None, "Leave out SKUs with fewer pictures.", within=(1, 10**7))
    max_images: int | None = _setting(DATA, int, None, "Leave out SKUs with more pictures.", within=(1, 10**7))
    test_share: float = _setting(DATA, float, 0.15, "Held out, if the dataset brings no split.", within=(0, 0.9))
    val_share: float = _setting(DATA, float, None, "Held out, if it brings no val folder.", within=(0, 0.9))
    split_seed: int = _setting(DATA, int, 0, "Seeds the split.", within=(0, 2**32 - 1))
    queries: str = _setting(DATA, str, "test", "The part to evaluate on.", choices=("val", "test"))

    encoder: str = _setting(MODEL, str, "resnet18", "A backbone's name: one of ours, or any of timm's.")
    weights: str = _setting(MODEL, str, "pretrained", "pretrained, random, a weights file, a run's folder or a bundle.")
    image_size: int = _setting(MODEL, int, None, "The side of the square input, in pixels.", within=(16, 1024))

    preset: str | None = _setting(TRAINING, str, None, "Start from a study's settings.")
    method: str = _setting(TRAINING, str, "supcon", "The training method.")
    epochs: int = _setting(TRAINING, int, 10, "Passes over the training pictures.", within=(0, 100_000))
    batch_size: int = _setting(TRAINING, int, 96, "Pictures in a step, over all processes.", within=(2, 16_384))
    optimizer: str = _setting(TRAINING, str, "adamw", "SGD has momentum 0.9.", choices=("adamw", "adam", "sgd"))
    learning_rate: float = _setting(TRAINING, float, None, "The backbone's peak rate.", within=(1e-9, 1000))
    head_rate: float = _setting(TRAINING, float, None, "The heads' peak rate.", within=(1e-9, 1000))
    weight_decay: float = _setting(TRAINING, float, 1e-4, "Biases and norms have none.", within=(0, 1))
    warmup: float = _setting(TRAINING, float, 0.1, "The share of the steps in which the rates rise.", within=(0, 0.9))
    rate_floor: float = _setting(TRAINING, float, 0.0, "Where the cosine ends, as a share of the peak.", within=(0, 1))
    augmentation: str = _setting(TRAINING, str, "retail", "The recipe.", choices=("retail", "study-a", "study-b"))
    train_blocks: int | None = _setting(TRAINING, int, None, "Train only this many last blocks.", within=(1, 1000))
    seed: int = _setting(TRAINING, int, 0, "Seeds the weights, batches and augmentation.", within=(0, 2**32 - 1))

    pictures_per_sku: int = _setting(METHOD, int, None, "How many of a SKU go into a batch together.", within=(1, 1024))
    views: int = _setting(METHOD, int, None, "Views of each picture, for methods with labels.", within=(1, 2))
    temperature: float = _setting(METHOD, float, None, "The softmax's temperature.", within=(0.001, 10))
    projection_size: int = _setting(METHOD, int, None, "The width of the head's output.", within=(2, 16_384))
    embedding: str = _setting(METHOD, str, None, "What is retrieved and exported.", choices=("backbone", "projection"))
    ema_momentum: float = _setting(METHOD, float, None, "How slowly the key or target network follows.", within=(0, 1))
    queue_size: int = _setting(METHOD, int, None, "MoCo's negatives.", within=(1, 2**20))
    predictor_layers: int = _setting(METHOD, int, None, "The layers of BYOL's predictor.", within=(2, 3))
    common_size: int = _setting(METHOD, int, None, "The width of CS-SCL's common field.", within=(2, 16_384))
    overlap: int = _setting(METHOD, int, None, "The entries that its two fields share.", within=(1, 16_384))
    alpha: float = _setting(METHOD, float, None, "The weight of its contrastive style term.", within=(0, 10))
    beta: float = _setting(METHOD, float, None, "The weight of its style distance term.", within=(0, 10))
    teacher: str = _setting(METHOD, str, None, "Whom distillation imitates: a built-in encoder, a run or a bundle.")

    protocols: tuple[str, ...] = _setting(EVALUATION, tuple, PROTOCOLS[:3], "Joined by commas.", choices=PROTOCOLS)
    evaluate_on: str | None = _setting(EVALUATION, str, None, "Run the protocols on this other dataset (transfer).")
    leave_out: str | None = _setting(
        EVALUATION, str, None, "Also leave out the queries that this other run trained on."
    )
    probe_epochs: int = _setting(EVALUATION, int, 100, "Epochs of the linear probe.", within=(1, 100_000))
    fine_tune_epochs: int = _setting(EVALUATION, int, 10, "Epochs of the fine-tune protocol.", within=(1, 100_000))

    device: str = _setting(MACHINE, str, "auto", "auto is CUDA when present.", choices=("auto", "cpu", "cuda"))
    precision: str = _setting(
        MACHINE, str, "auto", "Of the forward pass in training.", choices=("auto", "float32", "bfloat16", "float16")
    )
    compile: bool = _setting(MACHINE, bool, False, "Run the networks through torch.compile.")
    memory_gb: float = _setting(MACHINE, float, 4.0, "Decoded pictures past this are streamed.", within=(0, 10_000))
    checkpoint_seconds: float = _setting(MACHINE, float, 60.0, "The time between checkpoints.", within=(0, 86_400))
    export: bool = _setting(MACHINE, bool, True, "Write the bundle.")


FIELDS: Mapping[str, Field[Any]] = {setting.name: setting for setting in fields(Settings)}


def names_in(*groups: str) -> list[str]:
    """Return the names of the settings in `groups`."""
    return [name for name, setting in FIELDS.items() if setting.metadata["group"] in groups]


def baseline_settings(protocols: Container[str]) -> list[str]:
    """Return the names of the settings that an untrained encoder's metrics depend on."""
    of_fine_tuning = ["batch_size", "train_blocks"] if "fine-tune" in protocols else []
    return [*names_in(DATA, MODEL, EVALUATION), "seed", "preset", *of_fine_tuning]


def validate_settings(given: Mapping[str, object]) -> dict[str, Any]:
    """Return `given` with each value converted to its setting's type, or raise `TrainingError`.

    A value may be of that type, or text. None is the same as not given.
    """
    for name in given:
        require_one_of("A setting", name, FIELDS)
    return {name: _validate_value(name, value) for name, value in given.items() if value is not None}


def require_one_of(what: str, value: str, choices: Collection[str]) -> None:
    """Raise `TrainingError` with the choices, or the closest of them, unless `value` is among `choices`."""
    if value not in choices:
        close = difflib.get_close_matches(value.lower(), choices)
        hint = f"Choose from {', '.join(choices)}." if len(choices) <= 10 else ""
        hint = hint or (f"Did you mean {' or '.join(close)}?" if close else "See the documentation for the choices.")
        raise invalid_setting(f"{what} cannot be {value!r}. {hint}")


def _validate_value(name: str, given: Any) -> Any:
    metadata = FIELDS[name].metadata
    try:
        value = _convert(metadata["kind"], given)
    except (TypeError, ValueError, KeyError, OverflowError):
        expected = {int: "a whole number", float: "a number", bool: "true or false", str: "text", tuple: "a list"}
        raise invalid_setting(f"{name} must be {expected[metadata['kind']]}, and is {given!r}.") from None
    if value in ("", ()):
        raise invalid_setting(f"{name} must not be empty.")
    if metadata["within"] and not metadata["within"][0] <= value <= metadata["within"][1]:
        raise invalid_setting("{} must be from {:,} to {:,}, and is {}.".format(name, *metadata["within"], given))
    if metadata["choices"]:
        for choice in value if isinstance(value, tuple) else [value]:
            require_one_of(name, choice, metadata["choices"])
    return value


def _convert(kind: type, value: Any) -> Any:
    if kind is tuple:
        return tuple(dict.fromkeys(map(str.strip, value.split(",") if isinstance(value, str) else value)))
    if kind is bool:
        return {"true": True, "false": False}[str(value).lower()]
    if kind is str:
        return os.fsdecode(value)
    if isinstance(value, bool) or not isinstance(value, (str, numbers.Integral if kind is int else numbers.Real)):
        raise TypeError
    return kind(value)
