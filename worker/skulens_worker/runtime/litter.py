"""Removing what killed attempts have left on this machine."""

import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from huggingface_hub.constants import HF_HUB_CACHE

from skulens.core.database import Database
from skulens.core.settings import Settings
from skulens.jobs.claims import live_tokens
from skulens.registry.builtin_models import BUILT_IN


def clear_scratch_folders(db: Database, settings: Settings) -> None:
    """Remove the scratch folders of attempts that are no longer running."""
    folders = list(settings.work_dir.glob("*"))  # first: an attempt has its claim before it has its folder
    live = live_tokens(db)
    for folder in folders:
        if folder.name not in live:
            shutil.rmtree(folder, ignore_errors=True)


def clear_partial_encoders(settings: Settings) -> None:
    """Remove the unfinished downloads and exports of built-in encoders, but none whose lock a process holds.

    The hub's client gives each download a new name, so it never resumes or removes one that was killed.
    """
    for encoder in BUILT_IN.values():
        repository = "models--" + encoder.repository.replace("/", "--")
        for download in Path(HF_HUB_CACHE, repository, "blobs").glob("*.incomplete"):
            lock = Path(HF_HUB_CACHE, ".locks", repository, download.name.partition(".")[0] + ".lock")
            with suppress(OSError), FileLock(lock, timeout=0):
                download.unlink()
        folder = encoder.bundle_folder(settings.cache_dir)
        if Path(f"{folder}.partial").exists():
            with suppress(OSError), FileLock(f"{folder}.lock", timeout=0):
                shutil.rmtree(f"{folder}.partial")
