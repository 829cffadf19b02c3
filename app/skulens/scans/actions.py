"""The list of things to do at a shelf, from its faults: remove this, move that, fill this."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from statistics import median
from typing import NamedTuple

from skulens.matching.matcher import Status
from skulens.scans.compliance_schemas import Action, Position, Verb
from skulens.scans.schemas import Item, Located
from skulens.shelf.findings import FAULTS, State

_BAY = 12  # facings side by side: about what a person works through from top to bottom before walking on


class _Step(NamedTuple):
    """One facing to deal with."""

    kind: Verb
    sku: str | None
    row: int | None
    position: int | None  # None for an extra item
    item: str | None
    place: Located | None
    to: Position | None = None


def list_actions(
    positions: Sequence[Position],
    extra: Sequence[Item],
    items: Sequence[Item],
    names: Mapping[str, str],
    width: int,
) -> list[Action]:
    """Return what puts a shelf right, in walking order. `width` is that of its picture.

    A product that stands in the wrong place is moved to the nearest position that lacks it, and is otherwise removed.
    """
    by_id = {item.id: item for item in items}
    planned_row = {by_id[each.item].row: each.row for each in positions if each.item}
    steps = [
        _Step(Verb.REMOVE, p.found, p.row, p.position, p.item, p.place) for p in positions if p.state == State.WRONG
    ]
    for item in extra:  # one that is not sure may be no product at all
        kind = Verb.REMOVE if item.corrected or item.status == Status.MATCH else Verb.CHECK
        steps.append(_Step(kind, item.sku, planned_row.get(item.row), None, item.id, Located(**dict(item))))
    lacking = defaultdict[str | None, list[Position]](list)
    for each in positions:
        if each.state in FAULTS:
            lacking[each.sku].append(each)
    for i, step in enumerate(steps):
        if step.kind == Verb.REMOVE and (wanted := lacking[step.sku]):
            nearest = min(wanted, key=_distance_from(step))
            wanted.remove(nearest)
            steps[i] = step._replace(kind=Verb.MOVE, to=nearest)
    steps += [_Step(Verb.FILL, p.sku, p.row, p.position, None, p.place) for own in lacking.values() for p in own]
    steps += [
        _Step(Verb.CHECK, p.sku, p.row, p.position, p.item, p.place) for p in positions if p.state == State.UNSURE
    ]

    facing_width = max(median([(item.panorama_box or item.box)[2] for item in items] or [width]), 1)
    bay_width = (width + 1) / max(width // (_BAY * facing_width), 1)

    def job(step: _Step) -> tuple[int, int, int, str, int]:
        return (
            int(_x(step.place) // bay_width),
            step.row or 0,
            list(Verb).index(step.kind),
            step.sku or "",
            step.to.row if step.to else -(step.kind == Verb.CHECK and step.position is None),
        )

    jobs = [list(own) for _, own in groupby(sorted(steps, key=lambda step: (job(step), _x(step.place))), job)]
    jobs.sort(key=lambda own: (*job(own[0])[:2], _x(own[0].place), job(own[0])[2]))
    return [_action(own, names) for own in jobs]


def _x(place: Located | None) -> float:
    box = (place.panorama_box or place.box) if place else [0, 0, 0, 0]
    return max(box[0] + box[2] / 2, 0)


def _distance_from(step: _Step) -> Callable[[Position], tuple[int, float]]:
    return lambda position: (abs(position.row - (step.row or 0)), abs(_x(position.place) - _x(step.place)))


def _action(steps: list[_Step], names: Mapping[str, str]) -> Action:
    first, targets = steps[0], [step.to for step in steps if step.to]
    what = f"{len(steps)} x {names.get(first.sku, first.sku) if first.sku else 'unknown product'}"
    where = _where(first.row, [step.position for step in steps if step.position])
    target = _where(first.to.row, [each.position for each in targets]) if first.to else ""
    detail = {
        Verb.REMOVE: f"Remove {what} from {where}.",
        Verb.MOVE: f"Move {what} from {where} to {target}.",
        Verb.FILL: f"Fill {where} with {what}.",
        Verb.CHECK: f"Check that {where} holds {what}."
        if first.position
        else f"Check whether {what} is extra in {where}.",
    }[first.kind]
    return Action(
        kind=first.kind,
        detail=detail,
        sku=first.sku,
        facings=len(steps),
        row=first.row,
        items=[step.item for step in steps if step.item],
        places=[step.place for step in steps if step.place],
        to=[each.place for each in targets if each.place],
    )


def _where(row: int | None, positions: list[int]) -> str:
    """Name some positions of a row, such as "row 2, no. 3 to 5"."""
    if row is None:
        return "a row that is not planned"
    runs = [
        [number for _, number in run]
        for _, run in groupby(enumerate(sorted(positions)), lambda each: each[1] - each[0])
    ]
    numbers = ", ".join(f"{run[0]} to {run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return f"row {row}, no. {numbers}" if numbers else f"row {row}"
