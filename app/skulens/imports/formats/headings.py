"""Mapping a table's headings to the roles of its columns, such as `sku` or `images`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from skulens.core.text import folded
from skulens.imports.entries import ReadError

LABEL = "label:"  # a prefix that makes the rest of a heading a label's name, exactly as it is written
EXACT = "skulens json"  # the heading of an export's column for values that a plain cell would change

_MAX_HEADING = 200

# Each role's headings, without spaces and signs. Where a role takes one column, the heading that is listed first wins.
_SINGLE_COLUMN = {
    "sku": "sku skus skucode skuid skuno skunumber productcode productid itemcode itemid itemno itemnumber articleno "
    "articlenumber code artikelnummer artikelnr artnr varenummer varenr varunummer",
    "name": "name productname skuname itemname articlename title producttitle description productdescription product "
    "item article varenavn produktnavn navn varunamn produktnamn namn produktname artikelname bezeichnung "
    "artikelbezeichnung naam nom nombre nome",
    "active": "active",
    "active_from": "activefrom",
    "active_until": "activeuntil activeto",
    "image_from": "imageactivefrom",
    "image_until": "imageactiveuntil imageactiveto",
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
# These count only where no column has one of the headings above.
_RANKS |= dict.fromkeys(["gtinupceanorisbn", "strekkode", "streckkod", "stregkode", "strichcode"], ("barcodes", 1))
_PATTERN = re.compile("|".join(f"(?P<{role}>{pattern})" for role, pattern in _MULTI_COLUMN.items()))


# The roles as a user names them.
ASSIGNABLE = {"sku": "sku", "name": "name", "barcode": "barcodes", "image": "images", "assortment": "assortments"}
ASSIGNABLE |= {"active": "active", "image kind": "kind", "image group": "group", "image name": "filename"}
ASSIGNABLE |= {"active from": "active_from", "active until": "active_until"}
ASSIGNABLE |= {"image active from": "image_from", "image active until": "image_until"}
ASSIGNABLE |= {"label": "label", "ignore": "ignore"}


class Columns(NamedTuple):
    """The column numbers of each role, the label's name for every other column, and those that are left out."""

    roles: dict[str, list[int]]
    labels: dict[int, str]
    ignored: set[int]

    def describe(self, header: Sequence[str]) -> list[tuple[str, str]]:
        """Return each heading with its column's role, as a user names it."""
        names = {role: name for name, role in ASSIGNABLE.items()}
        roles = {i: names.get(role, EXACT) for role, own in self.roles.items() for i in own}
        roles |= dict.fromkeys(self.labels, "label") | dict.fromkeys(self.ignored, "ignore")
        return [(header[i], roles[i]) for i in sorted(roles)]


def parse_columns(assignments: Iterable[str]) -> dict[str, str]:
    """Return the role of each heading's word, from assignments such as `name=Varenavn`. Raises `ValueError`."""
    assigned: dict[str, str] = {}
    for text in assignments:
        role, _, heading = (part.strip() for part in text.partition("="))
        role = re.sub(r"[_-]", " ", role.lower())
        if role not in ASSIGNABLE or not heading:
            raise ValueError(f"must each be ROLE=HEADING, with one of the roles {', '.join(ASSIGNABLE)}")
        if assigned.setdefault(word_of(heading), role) != role:
            raise ValueError(f"must give {heading!r} one role")
    return assigned


def word_of(heading: str) -> str:
    """Return a heading without its letter case, spaces and signs, unless it is nothing but signs."""
    return re.sub(r"[\W_]", "", folded(heading)) or heading


def role_of(heading: str, assigned: Mapping[str, str] | None = None) -> tuple[str, int] | None:
    """Return a heading's role and its rank among that role's headings, or None for a label. The lowest rank wins."""
    word = word_of(heading)
    if assigned and word in assigned:
        return None if assigned[word] == "label" else (ASSIGNABLE[assigned[word]], -1)
    if heading.startswith(LABEL):
        return None
    if found := _PATTERN.fullmatch(word):
        return str(found.lastgroup), 0
    return _RANKS.get(word)


def header_score(cells: Sequence[str], assigned: Mapping[str, str] | None = None) -> int:
    """Return how many roles a row names, or 0 if it names neither a SKU nor a barcode column."""
    roles = {role for role, _ in filter(None, (role_of(cell, assigned) for cell in cells if len(cell) <= _MAX_HEADING))}
    return len(roles) if roles & {"sku", "barcodes"} else 0


def label_of(heading: str) -> str:
    """Return the name of the label that a heading stands for."""
    return heading.removeprefix(LABEL).strip() if heading.startswith(LABEL) else " ".join(heading.lower().split())


def heading_of(label: str) -> str:
    """Return a heading that is read back as this label."""
    return label if label_of(label) == label and not role_of(label) else LABEL + label


def columns_of(header: Sequence[str], assigned: Mapping[str, str]) -> Columns:
    """Give each column a role or a label. Raises `ReadError` if two columns tie for a role that takes one."""
    matches = [role_of(heading, assigned) for heading in header]
    roles, labels = defaultdict[str, list[int]](list), dict[int, str]()
    for i, (heading, match) in enumerate(zip(header, matches, strict=True)):
        if match and match == min(other for other in matches if other and other[0] == match[0]):
            if match[0] in _SINGLE_COLUMN and roles[match[0]]:
                raise ReadError(f"Two columns are headed {heading!r}. Rename one.")
            roles[match[0]].append(i)
        elif name := label_of(heading):
            labels[i] = f"{name} ({i + 1})" if name in labels.values() else name
    ignored = set(roles.pop("ignore", ()))
    return Columns(roles, labels, ignored)
