"""The `skulens-train` command. Its options are the settings."""

import argparse
import atexit
import gc
import json
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from skulens.recipes.encoders import ENCODERS
from skulens.recipes.errors import TrainingError
from skulens.recipes.methods import METHOD_SPECS
from skulens.recipes.presets import PRESETS
from skulens.recipes.settings import DATA, EVALUATION, FIELDS, GROUPS, MACHINE, MODEL, names_in
from skulens.recipes.sweeps import label, read_vary
from skulens_training.cli.terminal import print_table, say, showing_progress
from skulens_training.detection.runs import train_detector
from skulens_training.embedding.data.audit import summarise
from skulens_training.embedding.evaluation.evaluation_split import describe
from skulens_training.embedding.results import Trial
from skulens_training.embedding.run_folder import RunFolder
from skulens_training.embedding.runs import audit, evaluate, train
from skulens_training.embedding.sweeps import sweep
from skulens_training.report.table import sweep_table

_EVALUATING = [*names_in(DATA, MODEL, EVALUATION, MACHINE), "seed", "batch_size", "train_blocks"]
_COMMANDS = {
    "run": ("Train an encoder, evaluate it and export it. Repeat the command to resume.", list(FIELDS)),
    "evaluate": ("Evaluate an encoder or an earlier run, with no training.", [n for n in _EVALUATING if n != "export"]),
    "sweep": ("Train with each combination of some settings, and compare them on val.", list(FIELDS)),
    "audit": ("Look for duplicates, unreadable files and thin SKUs in a dataset.", names_in(DATA)),
}
_DETECTOR = "Train the product detector on your shelves, and compare the new detector with the old."
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "run": train,
    "evaluate": evaluate,
    "sweep": sweep,
    "audit": audit,
    "detector": train_detector,
}
_NAMES = {"method": METHOD_SPECS, "encoder": ENCODERS, "preset": PRESETS}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command, and exit with 1 if it fails or 130 if it is interrupted."""
    atexit.register(gc.freeze)  # otherwise the last garbage collection takes seconds
    given = vars(_parser().parse_args(arguments))
    command, as_json = given.pop("command"), given.pop("json")
    try:
        with showing_progress() as progress:
            if command == "sweep":
                given["vary"] = read_vary(given["vary"])
            output = _FUNCTIONS[command](progress=progress, **given)
    except (TrainingError, OSError) as error:
        say(str(error), stderr=True)
        sys.exit(1)
    except KeyboardInterrupt:
        say("Stopped. Repeat the command to go on.", stderr=True)
        sys.exit(130)

    if os.environ.get("RANK", "0") != "0":
        return
    if as_json:
        print(json.dumps(output, indent=2))
    elif command == "audit":
        for sentence, examples in summarise(output, examples=10):
            say("\n  ".join([sentence, *examples]))
    elif command == "detector":
        say(f"{output['summary']}\nBundle: {given['out'] / 'bundle'}")
    elif command == "sweep":
        _show(output, [f"{label(t['varied'])}: {t['error']}" for t in output if t["error"]], given["out"])
    else:
        folder = RunFolder(given["out"])
        _show([Trial(varied={}, folder=str(folder.path), result=output, error=None)], output["warnings"], folder.path)
        if folder.bundle.exists():
            say(f"Bundle: {folder.bundle}")
    if command == "sweep" and all(trial["error"] for trial in output):
        sys.exit(1)


def _show(trials: list[Trial], warnings: list[str], out: Path) -> None:
    """Print the table of a run or a sweep, its queries, the `warnings`, and where its report is."""
    print_table(sweep_table(trials))
    queries = [describe(t["result"]["queries"]) for t in trials if t["result"] and t["result"]["queries"]]
    for line in [*dict.fromkeys(queries), *warnings, f"Report: {out / 'report.html'}"]:
        say(line)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="skulens-train", description="Train and evaluate models on your photos.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (about, settings) in _COMMANDS.items():
        command = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        required = {"audit": "DATA", "sweep": "DATA --out FOLDER --vary SETTING=A,B"}.get(name, "DATA --out FOLDER")
        command.usage = f"%(prog)s {required} [options]"
        command.add_argument("data", metavar="DATA", type=Path, help="A folder of SKU/picture, or of train and test.")
        if name != "audit":
            command.add_argument("--out", metavar="FOLDER", type=Path, required=True, help="Where the results go.")
        if name == "sweep":
            command.add_argument(
                "--vary", metavar="SETTING=A,B", action="append", required=True, help="May be repeated."
            )
        command.add_argument("--json", action="store_true", help="Print JSON, for programs.")
        for group in GROUPS:
            options = command.add_argument_group(group)
            for setting in (setting for setting in names_in(group) if setting in settings):
                options.add_argument(f"--{setting.replace('_', '-')}", default=argparse.SUPPRESS, **_option(setting))
    _add_detector_command(commands.add_parser("detector", help=_DETECTOR, description=_DETECTOR, allow_abbrev=False))
    return parser


def _add_detector_command(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "data", metavar="DATA", type=Path, nargs="?", help="A folder of photos with COCO or YOLO boxes."
    )
    command.add_argument("--out", metavar="FOLDER", type=Path, required=True, help="Where the results go.")
    command.add_argument("--json", action="store_true", help="Print JSON, for programs.")
    options: dict[str, dict[str, Any]] = {
        "products": {"metavar": "FOLDER", "help": "With no DATA, compose shelves of the products' pictures in this."},
        "start": {"metavar": "BUNDLE", "help": "The detector to train further. [default: the built-in one]"},
        "minutes": {"metavar": "N", "type": float, "help": "About how long to take. [default: 5]"},
        "steps": {"metavar": "N", "type": int, "help": "Train for this many steps, however long that takes."},
        "seed": {"metavar": "N", "type": int, "help": "[default: 0]"},
        "device": {"choices": FIELDS["device"].metadata["choices"], "help": "[default: auto]"},
    }
    for name, option in options.items():
        command.add_argument(f"--{name}", default=argparse.SUPPRESS, **option)


def _option(name: str) -> dict[str, Any]:
    """Return the arguments of `add_argument` for a setting. Values stay text until the settings are validated."""
    metadata, default = FIELDS[name].metadata, FIELDS[name].default
    if default is None and name != "head_rate":  # only one method sets that, so its value is no general default
        by_method = {str(spec.defaults[name]) for spec in METHOD_SPECS.values() if name in spec.defaults}
        default = " or ".join(sorted(by_method)) or None
    text = metadata["help"]
    if choices := metadata["choices"] or _NAMES.get(name):
        text += f" Choices: {', '.join(choices)}."
    if default is not None:
        text += f" [default: {','.join(default) if isinstance(default, tuple) else default}]"
    if metadata["kind"] is bool:
        return {"action": argparse.BooleanOptionalAction, "help": text}
    return {"metavar": "N" if metadata["within"] else "TEXT", "help": text}
