"""The file store, in a folder or in S3. docs/architecture.md says what lies where."""

from skulens.core.problems import SetupError
from skulens.core.settings import Settings
from skulens.storage.folder import FolderStore
from skulens.storage.store import FileStore, StorageError, content_hash, picture_name

__all__ = ["FileStore", "StorageError", "content_hash", "open_store", "picture_name"]


def open_store(settings: Settings) -> FileStore:
    """Return the file store that the settings name."""
    if not (settings.storage_url or "").startswith("s3://"):
        return FolderStore(settings.storage_dir)
    try:
        from skulens.storage.s3 import S3Store
    except ImportError as error:
        raise SetupError("SKULENS_STORAGE_URL is in S3, which needs skulens installed with its `s3` extra.") from error
    return S3Store(str(settings.storage_url))
