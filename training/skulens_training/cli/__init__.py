"""The `skulens-train` command."""

from skulens_training.cli.commands import main

__all__ = ["main"]
