"""The run that made a stored model. Reading it needs no torch."""

from pathlib import Path
from zipfile import BadZipFile, ZipFile

from skulens.jobs.context import Context, JobFailed
from skulens.registry.archive import RUN
from skulens.registry.service import require_model

SEEN = "seen.txt"


def run_folder(context: Context, model: str) -> Path:
    """Return a stored model as a run's folder. One that came as a bundle alone has only `bundle` in it."""
    folder, packed, unpacked = (Path("models", model + suffix) for suffix in ("", ".zip", ".unpacked"))
    if not folder.exists():
        with context.db.read() as session:
            file = str(require_model(session, model).file)
        try:
            context.files.lend(file, packed)
            with ZipFile(packed) as archive:
                archive.extractall(unpacked)
        except (FileNotFoundError, BadZipFile) as error:
            detail = f"The archive of {model} is lost or damaged. Restore {file}, or upload or train the model again."
            raise JobFailed("model_damaged", detail) from error
        (unpacked / RUN).mkdir(exist_ok=True)
        (unpacked / RUN).rename(folder)
        unpacked.rename(folder / "bundle")
        packed.unlink()
    return folder


def pictures_seen(context: Context, model: str) -> set[str]:
    """Return the SHA-256 of each picture that a stored model was trained on, as far as its archive says."""
    listed = run_folder(context, model) / SEEN
    return set(listed.read_text(encoding="ascii").split()) if listed.is_file() else set()
