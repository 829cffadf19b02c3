"""A planogram's content as it is stored, and its two forms: blocks, and single stacks."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from pydantic import BaseModel
from sqlalchemy.orm import Session

from skulens.catalogue.aliases import current_codes, ids_by_code
from skulens.planograms.schemas import Block

Stack = Sequence[str | None]  # SKUs from the shelf up


class Plan(BaseModel):
    """Rows of blocks, with the row ids of their SKUs, by which they follow a change of code."""

    rows: list[list[Block]]
    ids: dict[str, int] = {}

    @property
    def codes(self) -> list[str]:
        """The codes that it names, in reading order."""
        return list(dict.fromkeys(sku for row in self.rows for block in row for sku in block.stack if sku is not None))

    def facings(self) -> list[list[tuple[str | None, int]]]:
        """Return each row's facings in reading order: the code of each, and how many packs lie under it."""
        return [
            [(sku, depth) for block in row for depth, sku in [*enumerate(block.stack)][::-1] * block.facings]
            for row in self.rows
        ]

    def renamed(self, codes: Mapping[int, str]) -> "Plan":
        """Return the plan with these codes for the SKUs with these row ids."""
        new: dict[str | None, str] = {code: codes[sku] for code, sku in self.ids.items() if sku in codes}
        rows = [
            [
                block.model_copy(
                    update={
                        "sku": new.get(block.sku, block.sku),
                        "above": [new.get(each, each) for each in block.above],
                    }
                )
                for block in row
            ]
            for row in self.rows
        ]
        return Plan(rows=rows, ids={codes[sku]: sku for sku in self.ids.values() if sku in codes})

    def as_of_now(self, session: Session) -> "Plan":
        """Return the plan with today's codes. A code whose SKU was missing or is deleted means whichever has it now."""
        plan = self.renamed(current_codes(session, self.ids.values()))
        plan.ids = ids_by_code(session, plan.codes)
        return plan.renamed(current_codes(session, plan.ids.values()))  # a code may be an alias


def blocks_of(stacks: Iterable[Stack]) -> list[Block]:
    """Return a row's stacks as blocks, in which equal neighbours are joined."""
    blocks = []
    for stack, equal in groupby(map(list, stacks)):
        stacked = len(list(next(groupby(stack))[1]))
        blocks.append(Block(sku=stack[0], facings=len(list(equal)), stacked=stacked, above=stack[stacked:]))
    return blocks
