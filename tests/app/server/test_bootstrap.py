import sqlite3
import stat
from contextlib import closing

import pytest

from skulens.core.problems import SetupError
from skulens.core.settings import Settings, read_settings
from skulens.jobs.claims import claim_next
from skulens.keys.service import caller_by_key
from skulens.registry.active import active_model
from skulens.registry.loader import request_export
from skulens.server.bootstrap import prepare
from tests.support.api import ADMIN_KEY
from tests.support.pictures import packshot


def role_of(db, key):
    caller = caller_by_key(db, key)
    return caller and caller.role


def restart(settings, **changes):
    prepare(Settings(**settings.model_dump(include={"data_dir", "database_url", "storage_url"}), **changes))


def test_without_a_key_one_is_made_printed_once_and_saved_for_its_owner(settings, db, capsys):
    restart(settings)
    key = settings.saved_admin_key()
    assert key in capsys.readouterr().out
    assert stat.S_IMODE(settings.admin_key_file.stat().st_mode) == 0o600
    restart(settings)
    assert key not in capsys.readouterr().out
    assert role_of(db, key) == "admin"
    settings.admin_key_file.unlink()
    restart(settings)
    assert (role_of(db, key), role_of(db, settings.saved_admin_key())) == (None, "admin")


def test_the_admin_key_is_read_at_each_start(settings, db):
    restart(settings, admin_key="another-admin-key")
    assert (role_of(db, ADMIN_KEY), role_of(db, "another-admin-key")) == (None, "admin")


def test_the_default_model_and_a_change_of_mind_before_the_first_reference(settings, db, monkeypatch, tmp_path):
    request_export(db, "resnet18")
    restart(settings, model="dinov2-small")
    assert (active_model(db), claim_next(db, "cpu")) == ("dinov2-small", None)
    monkeypatch.delenv("SKULENS_MODEL")
    prepare(Settings(data_dir=tmp_path / "new"))
    with closing(sqlite3.connect(tmp_path / "new/skulens.db")) as new:
        assert dict(new.execute("SELECT task, model FROM active_models")) == {
            "embedding": "siglip2-base",
            "detection": "shelf-detector-1",
        }


def test_a_catalogue_with_references_keeps_its_model(api, settings, db, caplog):
    api.register("a", packshot(0))
    restart(settings, model="resnet50")
    assert active_model(db) == "resnet18"
    assert "SKULENS_MODEL is ignored" in caplog.text


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("SKULENS_MODEL", "resnet19"),
        ("SKULENS_ADMIN_KEY", "two words"),
        ("SKULENS_THREADS", "many"),
        ("SKULENS_DATA_DIR", f"{__file__}/below-a-file"),
        ("SKULENS_DATABASE_URL", "not a url"),
        ("SKULENS_DATABASE_URL", f"sqlite:///{__file__}/below-a-file.db"),
        ("SKULENS_STORAGE_URL", "ftp://files"),
        ("SKULENS_BROKER_URL", "amqp://broker"),
    ],
)
def test_an_unusable_setting_is_named(monkeypatch, tmp_path, variable, value):
    monkeypatch.setenv("SKULENS_DATA_DIR", str(tmp_path))
    monkeypatch.setenv(variable, value)
    with pytest.raises(SetupError, match=variable):
        prepare(read_settings())
