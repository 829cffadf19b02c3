"""The `skulens` command. The service is imported only by `serve`, so the other commands start quickly."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from skulens.cli import catalogue, demo, importing, jobs, keys, lookup
from skulens.cli.client import DEFAULT_PORT, Failure
from skulens.cli.output import say, warn
from skulens.problems import SetupError

app = typer.Typer(
    help="Retail product recognition: send a shelf crop, get its SKU.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"skulens {version('skulens')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = DEFAULT_PORT,
    workers: Annotated[int, typer.Option(min=1, max=256, help="API processes. Each loads the model.")] = 1,
) -> None:
    """Run the service, with its worker, until it is stopped."""
    from skulens.server.serve import serve

    serve(host=host, port=port, workers=workers)


app.command()(demo.demo)
app.command()(catalogue.add)
app.command("import")(importing.import_folder)
app.command()(lookup.lookup)
app.add_typer(catalogue.skus, name="skus")
app.add_typer(keys.keys, name="keys")
app.add_typer(jobs.jobs, name="jobs")


def main() -> None:
    try:
        app(prog_name="skulens")
    except (Failure, SetupError, OSError) as error:
        warn(str(error))
        sys.exit(1)
