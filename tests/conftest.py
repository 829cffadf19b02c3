"""Tests use the real parts: SQLite on disk, FAISS, and the resnet18 encoder, which is downloaded once (47 MB)."""

import os
from contextlib import closing

import hypothesis
import pytest

pytest.register_assert_rewrite("tests.support")

from skulens.database import Database  # noqa: E402
from skulens.registry.builtin import BUILT_IN  # noqa: E402
from skulens.server.app import create_app  # noqa: E402
from skulens.server.bootstrap import prepare  # noqa: E402
from skulens.settings import Settings  # noqa: E402
from skulens.vision import Bundle  # noqa: E402
from skulens_worker.context import Context  # noqa: E402
from skulens_worker.kinds import export  # noqa: E402
from tests.support.api import ADMIN_KEY, InProcess, bearer  # noqa: E402

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked large")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("large") and not config.getoption("--full"):
            item.add_marker(
                pytest.mark.skip(reason="slow, or downloads the larger encoders; run `make test ARGS=--full`")
            )


@pytest.fixture(scope="session", autouse=True)
def cache_dir(tmp_path_factory):
    """No test sees the developer's own settings, data or cache."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("SKULENS_")]:
            patch.delenv(name)
        patch.setenv("SKULENS_DATA_DIR", str(tmp_path_factory.mktemp("data")))
        patch.setenv("SKULENS_CACHE_DIR", str(cache := tmp_path_factory.mktemp("cache")))
        patch.setenv("SKULENS_MODEL", "resnet18")
        yield cache


@pytest.fixture(scope="session")
def bundle(cache_dir):
    export.run(Context(Settings(), lambda *_: None), model="resnet18")
    return Bundle.open(BUILT_IN["resnet18"].bundle_folder(cache_dir))


@pytest.fixture
def settings(tmp_path):
    """An installation that is set up, in a folder whose name is not ASCII."""
    settings = Settings(data_dir=tmp_path / "dåta 数据 100%", admin_key=ADMIN_KEY)
    prepare(settings)
    return settings


@pytest.fixture
def db(settings):
    with closing(Database(settings.database)) as db:
        yield db


@pytest.fixture
def api(settings, bundle):
    with InProcess(create_app(settings), headers=bearer(ADMIN_KEY)) as api:
        yield api
