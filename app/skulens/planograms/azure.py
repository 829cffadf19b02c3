"""The planogram JSON of Azure's retired shelf analysis. Its coordinates run from the top left, in any one unit."""

from collections import defaultdict
from typing import Any

from pydantic import BaseModel, ConfigDict, FiniteFloat, model_validator

from skulens.imports.entries import ReadError
from skulens.planograms.plans import Stack

_SAME_LEVEL = 0.25  # of the typical product's height. Two fixtures as near as that are one shelf of two bays


class _Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _any_case(cls, given: Any) -> Any:
        """Take `ProductId`, as Azure's samples wrote it, and `productId`, as its API did."""
        return {name.lower(): value for name, value in given.items()} if isinstance(given, dict) else given


class _Product(_Part):
    id: str
    w: FiniteFloat
    h: FiniteFloat


class _Fixture(_Part):
    id: str
    y: FiniteFloat


class _Position(_Part):
    productid: str
    fixtureid: str
    x: FiniteFloat
    y: FiniteFloat


class _Planogram(_Part):
    products: list[_Product]
    fixtures: list[_Fixture]
    positions: list[_Position]


def read_stacks(document: Any) -> list[list[Stack]]:
    """Return the stacks of each shelf, from the top left. Raises `ValidationError` or `ReadError`."""
    planogram = _Planogram.model_validate(document)
    products, levels = {each.id: each for each in planogram.products}, {each.id: each.y for each in planogram.fixtures}
    by_level = defaultdict[float, list[_Position]](list)
    for position in planogram.positions:
        if position.productid not in products or position.fixtureid not in levels:
            named = f"the product {position.productid[:40]!r} on the fixture {position.fixtureid[:40]!r}"
            raise ReadError(f"A position has {named}, and the file does not list one of those.")
        by_level[levels[position.fixtureid]].append(position)
    heights = sorted(each.h for each in planogram.products)
    shelves, last = list[list[_Position]](), None
    for level in sorted(by_level):
        if last is None or level - last > _SAME_LEVEL * heights[len(heights) // 2]:
            shelves.append([])
            last = level
        shelves[-1] += by_level[level]
    return [_stacks(shelf, products) for shelf in shelves]


def _stacks(positions: list[_Position], products: dict[str, _Product]) -> list[Stack]:
    """Return a shelf's stacks. A pack joins the one before it if they overlap by half of the narrower's width."""
    stacks = list[list[_Position]]()
    for position in sorted(positions, key=lambda each: each.x):
        first = stacks[-1][0] if stacks else None
        widths = [products[each.productid].w for each in (first or position, position)]
        if first and first.x + widths[0] - position.x > min(widths) / 2 and position.y != first.y:
            stacks[-1].append(position)
        else:
            stacks.append([position])
    return [[each.productid for each in sorted(stack, key=lambda each: -each.y)] for stack in stacks]
