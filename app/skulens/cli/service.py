"""The `skulens serve`, `worker` and `migrate` commands.

They import the service only when they run, so that the other commands start quickly.
"""

import os
import sys
from typing import Annotated, Literal

import typer

from skulens.cli.client import DEFAULT_PORT
from skulens.cli.output import say
from skulens.core.problems import SetupError
from skulens.core.settings import read_settings


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = DEFAULT_PORT,
    workers: Annotated[int, typer.Option(min=1, max=256, help="API processes. Each loads the model.")] = 1,
) -> None:
    """Run the service until it is stopped. Without a broker, it runs its own jobs."""
    from skulens.server.supervisor import serve

    serve(host=host, port=port, workers=workers)


def worker(
    queue: Annotated[
        Literal["gpu", "cpu", "scan"],
        typer.Option(help="gpu for training, on a GPU or not; cpu for other jobs; scan for shelf scans."),
    ],
    jobs: Annotated[
        int | None, typer.Option(min=1, max=64, help="How many to run at once.", show_default="2 for cpu, else 1")
    ] = None,
) -> None:
    """Run the jobs or the scans of one Celery queue until it is stopped."""
    from skulens.server.bootstrap import check_for_worker

    settings = read_settings()
    if not settings.broker_url:
        raise SetupError("A worker needs SKULENS_BROKER_URL. Without a broker, `skulens serve` runs the jobs itself.")
    check_for_worker(settings)
    arguments = [queue, str(jobs)] if jobs else [queue]
    os.execv(sys.executable, [sys.executable, "-P", "-m", "skulens_worker.runtime.celery_worker", *arguments])


def migrate() -> None:
    """Bring the database to this release's schema. `serve` does so too."""
    from skulens.server.bootstrap import migrate_only

    migrate_only(read_settings())
    say("The database is up to date.")
