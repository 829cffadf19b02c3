"""What a YOLO set says beside its labels: the names of its classes, and which photos are in which part."""

import posixpath
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import yaml

from skulens.annotations.files import Files
from skulens.annotations.records import FileError, Part, Problem

_NAME_FILES = ("classes.txt", "labels.txt", "names.txt", "class_names.txt")
_NAME_SUFFIXES = (".names", ".labels")


class Classes(NamedTuple):
    """The classes that one file names."""

    source: str
    names: Mapping[int, str]
    keypoints: bool = False  # whether each row has keypoints after its box


def read_classes(files: Files, problems: list[Problem]) -> list[Classes]:
    """Return each list of classes in the set, those of YAML files first."""
    name_files = [path for path in files.paths if is_name_file(path)]
    found = []
    for source in [*files.ending_in(".yaml", ".yml"), *name_files]:
        try:
            text = files.text(source)
            classes = Classes(source, _lines(text)) if source in name_files else _from_yaml(source, text)
        except FileError as error:
            problems.append(Problem(source, str(error)))
            continue
        if classes.names:
            found.append(classes)
    return found


def is_name_file(path: str) -> bool:
    """Return whether a file is named as a list of classes is."""
    name = posixpath.basename(path).lower()
    return name in _NAME_FILES or name.endswith(_NAME_SUFFIXES)


def read_parts(files: Files, sources: list[str]) -> dict[str, Part]:
    """Return the part of each photo that is listed in one of `sources` with a name such as `train.txt`."""
    parts: dict[str, Part] = {}
    for source in sources:
        part = files.part_of(posixpath.basename(source))
        if part is None:
            continue
        lines = {}
        with suppress(FileError):
            lines = _lines(files.text(source))
        for line in lines.values():
            with suppress(FileError):
                photo = files.find_photo(line, source=source)
                if parts.get(photo) != "train":  # a set with no split often lists all its photos in each part
                    parts[photo] = part
    return parts


def _lines(text: str) -> dict[int, str]:
    return dict(enumerate(filter(None, map(str.strip, text.splitlines()))))


def _from_yaml(source: str, text: str) -> Classes:
    try:
        document: Any = yaml.load(text, yaml.BaseLoader)  # it keeps every value as text, so `007` stays `007`
    except (yaml.YAMLError, RecursionError) as error:
        raise FileError(f"It is not valid YAML: {' '.join(str(error).split())[:200]}") from None
    names = document.get("names") if isinstance(document, dict) else None
    if not isinstance(names, list | dict):
        return Classes(source, {})
    pairs = list(names.items() if isinstance(names, dict) else enumerate(names))
    if not all(str(number).isdecimal() and len(str(number)) < 10 and isinstance(name, str) for number, name in pairs):
        raise FileError("Its `names` must be a list of names, or a map from class numbers to names.")
    return Classes(source, {int(number): name for number, name in pairs}, "kpt_shape" in document)
