"""The expansion of a sweep's grid into runs."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any

from skulens.recipes.errors import invalid_setting
from skulens.recipes.rules import unused_settings
from skulens.recipes.settings import validate_settings

MAX_RUNS = 256


def expand_grid(
    vary: Mapping[str, Iterable[Any]], fixed: Mapping[str, Any]
) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """Return, for each run of a sweep, the settings that set it apart and all the settings that it is given.

    A method gets only the settings that it reads, and runs that are then the same are merged.
    """
    values = {name: list([each] if isinstance(each, str) else each) for name, each in vary.items()}
    if not values or not all(values.values()):
        raise invalid_setting("A sweep needs a setting to vary, with its values.")
    if clash := [name for name in values if name in fixed or name == "device"]:
        raise invalid_setting(f"{clash[0]} cannot be varied: it is fixed for the whole sweep.")
    count = math.prod(map(len, values.values()))
    if count > MAX_RUNS:
        raise invalid_setting(f"The sweep has {count:,} runs, and the limit is {MAX_RUNS}.")
    combinations, named = {}, set(fixed)
    for chosen in itertools.product(*values.values()):
        varied = validate_settings(dict(zip(values, chosen, strict=True)))
        named |= varied.keys()
        ignored = unused_settings({**fixed, **varied})
        given = {name: value for name, value in {"queries": "val", **fixed, **varied}.items() if name not in ignored}
        varied = {name: value for name, value in varied.items() if name in given}
        combinations[label(varied)] = (varied, given)
    if unused := named.difference(*(given for _, given in combinations.values())):
        raise invalid_setting(f"No method in this sweep has a use for {min(unused)}.")
    return list(combinations.values())


def label(varied: Mapping[str, object]) -> str:
    """Return a run's name in a sweep, such as `method=supcon, temperature=0.1`."""
    return ", ".join(f"{name}={','.join(v) if isinstance(v, tuple) else v}" for name, v in varied.items()) or "trained"


def read_vary(options: list[str]) -> dict[str, list[str]]:
    """Parse a command's `--vary` options into each setting's values."""
    vary: dict[str, list[str]] = {}
    for option in options:
        name, equals, values = option.partition("=")
        if not equals:
            raise invalid_setting(f"--vary takes SETTING=A,B,… such as method=supcon,cs-scl, and was given {option!r}.")
        vary.setdefault(name.strip().replace("-", "_"), []).extend(value.strip() for value in values.split(","))
    return vary
