"""What a table's columns are, by their headings."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from skulens.core.text import folded
from skulens.imports.entries import Unreadable

LABEL = "label:"  # before a label's name, to have it taken exactly as it is
EXACT = "skulens json"  # the column of an export for values that no cell would keep

# Each role's headings, without spaces and signs. Of those for a role with one column, the earliest that is there wins.
_ONE = {
    "sku": "sku skus skucode skuid skuno skunumber productcode productid itemcode itemid itemno itemnumber articleno "
    "articlenumber code",
    "name": "name productname skuname itemname articlename title producttitle description productdescription",
    "active": "active",
    "kind": "imagekind",
    "group": "imagegroup",
    "filename": "imagename",
    "exact": "skulensjson",
}
_MANY = {
    "barcodes": r"(barcodes?|eans?|upca?|gtins?)(code|no|number)?\d{0,2}",
    "images": r"(images?|pictures?|photos?|packshots?)(urls?|links?|files?|filenames?|paths?)?\d{0,2}|file(name)?",
    "assortments": r"assortments?",
}
_RANKS = {word: (role, rank) for role, words in _ONE.items() for rank, word in enumerate(words.split())}
_PATTERN = re.compile("|".join(f"(?P<{role}>{pattern})" for role, pattern in _MANY.items()))


@dataclass(frozen=True)
class Columns:
    roles: dict[str, list[int]]
    labels: dict[int, str]


def role_of(heading: str) -> tuple[str, int] | None:
    """And its rank."""
    if heading.startswith(LABEL):
        return None
    word = re.sub(r"[\W_]", "", folded(heading))
    if found := _PATTERN.fullmatch(word):
        return next(role for role in _MANY if found[role]), 0
    return _RANKS.get(word)


def fit(cells: Sequence[str]) -> int:
    roles = {found[0] for cell in cells if len(cell) < 50 and (found := role_of(cell))}
    return len(roles) if roles & {"sku", "barcodes"} else 0


def label_of(heading: str) -> str:
    return heading.removeprefix(LABEL).strip() if heading.startswith(LABEL) else " ".join(heading.lower().split())


def heading_of(label: str) -> str:
    return label if label_of(label) == label and not role_of(label) else LABEL + label


def columns_of(header: Sequence[str]) -> Columns:
    found = [role_of(heading) for heading in header]
    roles, labels = defaultdict[str, list[int]](list), dict[int, str]()
    for i, (heading, own) in enumerate(zip(header, found, strict=True)):
        if own and own == min(other for other in found if other and other[0] == own[0]):
            if own[0] in _ONE and roles[own[0]]:
                raise Unreadable(f"Two columns are headed {heading!r}. Rename one.")
            roles[own[0]].append(i)
        elif name := label_of(heading):
            labels[i] = f"{name} ({i + 1})" if name in labels.values() else name
    return Columns(roles, labels)
