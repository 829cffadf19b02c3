"""Mapping a table's headings to the roles of its columns, such as `sku` or `images`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from skulens.core.text import folded
from skulens.imports.entries import ReadError

LABEL = "label:"  # a prefix that makes the rest of a heading a label's name, exactly as it is written
EXACT = "skulens json"  # the heading of an export's column for values that a plain cell would change

# Each role's headings, without spaces and signs. Where a role takes one column, the heading that is listed first wins.
_SINGLE_COLUMN = {
    "sku": "sku skus skucode skuid skuno skunumber productcode productid itemcode itemid itemno itemnumber articleno "
    "articlenumber code",
    "name": "name productname skuname itemname articlename title producttitle description productdescription",
    "active": "active",
    "kind": "imagekind",
    "group": "imagegroup",
    "filename": "imagename",
    "exact": "skulensjson",
}
_MULTI_COLUMN = {
    "barcodes": r"(barcodes?|eans?|upca?|gtins?)(code|no|number)?\d{0,2}",
    "images": r"(images?|pictures?|photos?|packshots?)(urls?|links?|files?|filenames?|paths?)?\d{0,2}|file(name)?",
    "assortments": r"assortments?",
}
_RANKS = {word: (role, rank) for role, words in _SINGLE_COLUMN.items() for rank, word in enumerate(words.split())}
_PATTERN = re.compile("|".join(f"(?P<{role}>{pattern})" for role, pattern in _MULTI_COLUMN.items()))


class Columns(NamedTuple):
    """The column numbers of each role, and the label's name for every other column."""

    roles: dict[str, list[int]]
    labels: dict[int, str]


def role_of(heading: str) -> tuple[str, int] | None:
    """Return a heading's role and its rank among that role's headings, or None for a label. The lowest rank wins."""
    if heading.startswith(LABEL):
        return None
    word = re.sub(r"[\W_]", "", folded(heading))
    if found := _PATTERN.fullmatch(word):
        return str(found.lastgroup), 0
    return _RANKS.get(word)


def header_score(cells: Sequence[str]) -> int:
    """Return how many roles a row names, or 0 if it names neither a SKU nor a barcode column."""
    roles = {role for role, _ in filter(None, (role_of(cell) for cell in cells if len(cell) < 50))}
    return len(roles) if roles & {"sku", "barcodes"} else 0


def label_of(heading: str) -> str:
    """Return the name of the label that a heading stands for."""
    return heading.removeprefix(LABEL).strip() if heading.startswith(LABEL) else " ".join(heading.lower().split())


def heading_of(label: str) -> str:
    """Return a heading that is read back as this label."""
    return label if label_of(label) == label and not role_of(label) else LABEL + label


def columns_of(header: Sequence[str]) -> Columns:
    """Give each column a role or a label. Raises `ReadError` if two columns tie for a role that takes one."""
    matches = [role_of(heading) for heading in header]
    roles, labels = defaultdict[str, list[int]](list), dict[int, str]()
    for i, (heading, match) in enumerate(zip(header, matches, strict=True)):
        if match and match == min(other for other in matches if other and other[0] == match[0]):
            if match[0] in _SINGLE_COLUMN and roles[match[0]]:
                raise ReadError(f"Two columns are headed {heading!r}. Rename one.")
            roles[match[0]].append(i)
        elif name := label_of(heading):
            labels[i] = f"{name} ({i + 1})" if name in labels.values() else name
    return Columns(roles, labels)
