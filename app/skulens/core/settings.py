"""Every setting, read from `SKULENS_*` variables. docs/running.md describes them."""

import re
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit
from urllib.request import url2pathname

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from skulens.core.networks import Networks
from skulens.core.origins import parse_origins
from skulens.core.problems import SetupError

Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


def _fits_a_header(key: SecretStr | None) -> SecretStr | None:
    if key and not re.fullmatch(r"[!-~]+", key.get_secret_value()):
        raise ValueError("must be ASCII with no spaces, as it travels in an HTTP header")
    return key


def _is_a_folder_or_a_bucket(url: str | None) -> str | None:
    if url and "://" in url and not re.match(r"file:///|s3://[^/]", url):
        raise ValueError("must be a folder, a file:/// URL or s3://BUCKET")
    return url


def _is_redis(url: str | None) -> str | None:
    if url and not url.startswith(("redis://", "rediss://")):
        raise ValueError("must be a redis:// or rediss:// URL")
    return url


def _lists_networks(text: str) -> str:
    Networks.parse(text)
    return text


class Settings(BaseSettings):
    """The service's settings, and the paths that follow from them."""

    model_config = SettingsConfigDict(env_prefix="SKULENS_", env_ignore_empty=True, frozen=True)

    data_dir: Folder = Field(default_factory=lambda: platformdirs.user_data_path("skulens", appauthor=False))
    cache_dir: Folder = Field(default_factory=lambda: platformdirs.user_cache_path("skulens", appauthor=False))
    weights_dir: Folder | None = None
    admin_key: Annotated[SecretStr | None, AfterValidator(_fits_a_header)] = None
    model: str | None = None
    database_url: str | None = None
    storage_url: Annotated[str | None, AfterValidator(_is_a_folder_or_a_bucket)] = None
    broker_url: Annotated[str | None, AfterValidator(_is_redis)] = None
    cors_origins: Annotated[tuple[str, ...], NoDecode, BeforeValidator(parse_origins)] = ()
    webhook_networks: Annotated[str, AfterValidator(_lists_networks)] = "public"
    threads: PositiveInt | None = None
    arithmetic: Literal["auto", "float32", "bfloat16", "int8-weights"] = "auto"
    queue_seconds: float = Field(60, gt=0, le=3_600)
    scan_photo_days: int = Field(30, ge=1, le=36_500)
    history_days: int = Field(90, ge=1, le=36_500)

    @property
    def database(self) -> str:
        """The database's URL, which by default is SQLite in the data folder."""
        return self.database_url or sqlite_url(self.data_dir / "skulens.db")

    @property
    def storage_dir(self) -> Path:
        """The folder of the file store, when that is not in S3."""
        if self.storage_url and "://" in self.storage_url:
            return Path(url2pathname(urlsplit(self.storage_url).path))
        return Path(self.storage_url).expanduser().absolute() if self.storage_url else self.data_dir / "files"

    @property
    def work_dir(self) -> Path:
        """The folder where running jobs unpack and train."""
        return self.data_dir / "work"

    @property
    def admin_key_file(self) -> Path:
        """The file where `serve` keeps the admin key that it made."""
        return self.data_dir / "admin.key"

    @property
    def address_file(self) -> Path:
        """The file where `serve` leaves its URL for the command line."""
        return self.data_dir / "address"

    def saved_admin_key(self) -> str | None:
        """Return the key in `admin_key_file`, or None if there is no such file."""
        return self.admin_key_file.read_text(encoding="utf-8").strip() if self.admin_key_file.is_file() else None


def sqlite_url(path: Path) -> str:
    """Return the SQLAlchemy URL of an SQLite file."""
    return f"sqlite:///{path}".replace("%", "%25").replace("?", "%3F")


def read_settings() -> Settings:
    """Read the settings from the environment. Raise `SetupError`, naming the variable, if one is invalid."""
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ")
        raise SetupError(f"SKULENS_{str(first['loc'][0]).upper()}: {message}.") from None
