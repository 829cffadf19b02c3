"""The settings as a job takes them, where names stand in for paths."""

from skulens.recipes.encoders import ENCODERS, TIMM_PREFIX
from skulens.recipes.methods import METHOD_SPECS
from skulens.recipes.presets import PRESETS
from skulens.recipes.settings import DATA, FIELDS, MACHINE, names_in

# A job always exports its model, and it compares models by itself.
TRAINING = [name for name in FIELDS if name not in ("export", "leave_out")]
EVALUATING = [
    *names_in(DATA),
    *("seed", "batch_size", "train_blocks", "probe_epochs", "fine_tune_epochs"),
    *(name for name in names_in(MACHINE) if name in TRAINING),
]

_HELP = {
    "encoder": f"{', '.join(ENCODERS)}, or {TIMM_PREFIX}NAME for any of timm's.",
    "weights": "pretrained, random, or the id of a model or of uploaded weights.",
    "teacher": "The id of the encoder that distillation imitates.",
    "evaluate_on": "The name of another dataset to run the protocols on (transfer).",
    "method": f"{', '.join(METHOD_SPECS)}.",
    "preset": f"Start from a study's settings: {', '.join(PRESETS)}.",
    "protocols": "What to evaluate by.",
}


def help_for(name: str) -> str:
    """Return a setting's description as a job's field, with its choices and its default."""
    metadata, default = FIELDS[name].metadata, FIELDS[name].default
    text: str = _HELP.get(name, metadata["help"])
    if metadata["choices"]:
        text += f" Choices: {', '.join(metadata['choices'])}."
    shown = " and ".join(default) if isinstance(default, tuple) else str(default).lower()
    return text if default is None else f"{text} By default {shown}."
