"""Command groups, which give each command that calls the API its client and the options that go with it."""

from collections.abc import Callable, Iterable
from functools import update_wrapper
from inspect import Parameter, Signature, signature
from typing import Any

import typer
from typer.core import TyperGroup

from skulens.cli.client import Client, Json
from skulens.cli.job_progress import finish
from skulens.cli.options import AsJson, Key, Url, Wait

Command = Callable[..., Any]


class Commands(typer.Typer):
    """A Typer application with two more ways to register a command. Both pass a `Client` as its first argument."""

    def api_command(self, name: str | None = None) -> Callable[[Command], Command]:
        """Register a command that calls the API, and add `--url` and `--key` to it."""

        def register(command: Command) -> Command:
            def run(url: Url = None, key: Key = None, **arguments: Any) -> None:
                command(Client(url, key), **arguments)

            return self.command(name)(_wrap(command, run))

        return register

    def job_command(self) -> Callable[[Callable[..., Json]], Command]:
        """Register a command that submits a job and returns it, and add `--wait`, `--json`, `--url` and `--key`.

        The job is then followed to its end, and its result is printed.
        """

        def register(command: Callable[..., Json]) -> Command:
            def run(client: Client, wait: Wait = True, as_json: AsJson = False, **arguments: Any) -> None:
                finish(client, command(client, **arguments), wait=wait, as_json=as_json)

            return self.api_command()(_wrap(command, run))

        return register


class _ListsByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names):
            args = ["list", *args]
        return super().parse_args(ctx, args)


def listing_group(summary: str) -> Commands:
    """Return a group, such as `skulens skus`, that runs its `list` command when it is given no other."""
    return Commands(cls=_ListsByDefault, help=f"{summary} With no command, list them.")


def add_options(command: Command, options: Iterable[Parameter]) -> Command:
    """Add options to the signature that Typer reads, and hide `client` and `**kwargs` from it.

    Keyword-only parameters come last, in `--help` too.
    """
    parameters = [*signature(command).parameters.values(), *options]
    visible = [each for each in parameters if each.name != "client" and each.kind is not Parameter.VAR_KEYWORD]
    command.__signature__ = Signature(sorted(visible, key=lambda each: each.kind))  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in visible}
    return command


def _wrap(command: Command, wrapper: Command) -> Command:
    """Give `wrapper` the name, the help and the parameters of `command`, followed by its own options."""
    own_options = signature(wrapper).parameters.values()  # before `update_wrapper` hides them
    return add_options(update_wrapper(wrapper, command), own_options)
