"""Commands such as `skulens skus`, which list when they are given no subcommand."""

from typing import Any

import typer
from typer.core import TyperGroup


class _ListsByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names):
            args = ["list", *args]
        return super().parse_args(ctx, args)


def listing_group(summary: str) -> typer.Typer:
    return typer.Typer(cls=_ListsByDefault, help=f"{summary} With no command, list them.")
