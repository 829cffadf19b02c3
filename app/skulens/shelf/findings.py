"""What a plan asks for, what is known of an item, and the state of a position at which the two meet."""

import enum
from collections.abc import Collection, Hashable
from typing import NamedTuple

from skulens.shelf.places import Box


class State(enum.StrEnum):
    """What stands at a planned position."""

    OK = "ok"
    EMPTY = "empty"
    WRONG = "wrong"
    UNSURE = "unsure"
    NOT_VISIBLE = "not_visible"


FAULTS = (State.EMPTY, State.WRONG)


class Facing(NamedTuple):
    """One pack that a plan asks for. A row lists them in reading order."""

    sku: Hashable | None  # None for a place that any product may take
    depth: int = 0  # how many lie under it
    is_recognisable: bool = True


class Product(NamedTuple):
    """What is known of one item."""

    sku: Hashable | None  # the best guess
    is_sure: bool  # that it is `sku`, or with None that it is no product of the catalogue
    plausible: Collection[Hashable] = ()  # the SKUs that it may be. Even a match may be its planned look-alike
    is_checked: bool = False  # by a person, so that it needs no picture in the catalogue


class Finding(NamedTuple):
    """The state of one planned facing."""

    state: State
    item: int | None = None
    box: Box | None = None  # of its item, or of the place to fill
    has_room: bool = False  # whether that place is seen to hold no item


def state_of(facing: Facing, product: Product) -> State:
    """Return the state of a position at which a product stands."""
    if facing.sku is None or (product.is_sure and product.sku == facing.sku):
        return State.OK
    if product.is_checked:
        return State.WRONG
    may_be_right = product.sku == facing.sku or facing.sku in product.plausible
    return State.UNSURE if may_be_right or not facing.is_recognisable else State.WRONG
