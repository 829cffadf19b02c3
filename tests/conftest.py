"""Tests use the real parts: databases, file stores, FAISS, and the resnet18 encoder, downloaded once (47 MB)."""

import functools
import gc
import inspect
import os
import shutil
import threading
import uuid
from contextlib import closing

import hypothesis
import pytest

pytest.register_assert_rewrite("tests.support")

from skulens.core.database import Database, migrate  # noqa: E402
from skulens.core.processes import exit_quickly  # noqa: E402
from skulens.core.settings import Settings  # noqa: E402
from skulens.server.app import create_app  # noqa: E402
from skulens.server.bootstrap import prepare  # noqa: E402
from skulens.vision import runtime  # noqa: E402
from skulens_worker.steps.bundles import export_built_in  # noqa: E402
from tests.support.api import ADMIN_KEY, InProcess, bearer  # noqa: E402
from tests.support.jobs import Worker  # noqa: E402
from tests.support.ownership import unowned_files  # noqa: E402
from tests.support.servers import INSTALL_COMMAND, postgres_server, s3_server  # noqa: E402

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
hypothesis.settings.load_profile("seeded")
exit_quickly()

# A test is quick unless it has one of these marks or fixtures, or its module imports one of these.
_SLOW_MARKS = {"slow", "large", "default_encoder"}
_SLOW_FIXTURES = {"bundle", "new_database", "new_bucket"}
_SLOW_IMPORTS = (
    "torch",
    "skulens_training",
    "tests.support.servers",
    "tests.support.service",
    "tests.support.training",
)


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked large or default_encoder")


@pytest.hookimpl(tryfirst=True)  # before `-m` selects by the marks
def pytest_collection_modifyitems(config, items):
    gc.freeze()  # or each full collection walks all of torch, which takes a tenth of the tests' time
    skip = pytest.mark.skip(reason="slow, or downloads the larger encoders; run `make test ARGS=--full`")
    for item in items:
        if _is_quick(item):
            item.add_marker(pytest.mark.quick)
        left_to_ci = item.get_closest_marker("default_encoder") and not os.environ.get("CI")
        if (item.get_closest_marker("large") or left_to_ci) and not config.getoption("--full"):
            item.add_marker(skip)


def _is_quick(item):
    if _SLOW_MARKS & {mark.name for mark in item.iter_markers()} or _SLOW_FIXTURES & set(item.fixturenames):
        return False
    if hasattr(item, "callspec") and item.callspec.params.get("settings") == "postgresql":
        return False
    return not _imports_something_slow(item.module)


@functools.cache
def _imports_something_slow(module):
    sources = filter(None, map(inspect.getmodule, vars(module).values()))
    return any(source.__name__.startswith(_SLOW_IMPORTS) for source in sources)


def pytest_unconfigure(config):
    """End by saying how to install any programs that tests were skipped for."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput"):  # an xdist worker has seen only its own tests
        return
    if count := sum(INSTALL_COMMAND in str(report.longrepr) for report in reporter.stats.get("skipped", [])):
        advice = f"Tests skipped for want of a server or a browser: {count}. To install those, run: {INSTALL_COMMAND}"
        reporter.write_line(advice, yellow=True, bold=True)


@pytest.fixture(scope="session", autouse=True)
def cache_dir(tmp_path_factory):
    """No test sees the developer's own settings, data or cache."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("SKULENS_", "AWS_"))]:
            patch.delenv(name)
        patch.setenv("SKULENS_DATA_DIR", str(tmp_path_factory.mktemp("data")))
        patch.setenv("SKULENS_CACHE_DIR", str(cache := tmp_path_factory.mktemp("cache")))
        patch.setenv("SKULENS_MODEL", "resnet18")
        patch.setenv("SKULENS_ARITHMETIC", "float32")  # so that figures are the same on every machine
        patch.setenv("SKULENS_WEBHOOK_NETWORKS", "none")  # so that no generated URL is ever resolved or requested
        yield cache


@pytest.fixture(scope="session")
def bundle(cache_dir):
    return export_built_in("resnet18", Settings(), lambda *_: None)


@pytest.fixture(scope="session")
def load_once(bundle):
    """`load_graph`, but that the tests share resnet18's: compiling it takes longer than most of them do."""

    @functools.cache
    def shared(path, **options):
        graph, lock = runtime.load_graph(path, **options), threading.Lock()

        def run(pixels):
            with lock:
                return graph.run(pixels)

        return graph._replace(run=run)

    return lambda path, **options: (shared if path.parent == bundle.folder else runtime.load_graph)(path, **options)


@pytest.fixture(scope="session")
def new_database():
    with postgres_server() as new_database:
        yield new_database


@pytest.fixture(scope="session")
def new_bucket(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as variables, pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        yield lambda: f"s3://tests/{uuid.uuid4().hex}"


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    """A data folder with the schema alone. Tests copy it, as migrating takes longer than most of them do."""
    migrate(Settings(data_dir=(folder := tmp_path_factory.mktemp("migrated"))).database)
    return folder


@pytest.fixture(scope="session")
def migrated_postgresql(new_database):
    migrate(Settings(database_url=(url := new_database())).database)
    return url


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path):
    """An installation that is set up, in a folder whose name is not ASCII. PostgreSQL comes with S3."""
    fixture, folder, urls = request.getfixturevalue, tmp_path / "dåta 数据 100%", {}
    if request.param == "postgresql":
        urls["database_url"] = fixture("new_database")(copy_of=fixture("migrated_postgresql"))
        urls["storage_url"] = fixture("new_bucket")()
    else:
        shutil.copytree(fixture("migrated_sqlite"), folder)
    settings = Settings(data_dir=folder, admin_key=ADMIN_KEY, **urls)
    prepare(settings)
    return settings


@pytest.fixture
def db(settings):
    with closing(Database(settings.database)) as db:
        yield db


@pytest.fixture
def api(settings, load_once, monkeypatch, request):
    monkeypatch.setattr("skulens.vision.encoder.load_graph", load_once)
    with InProcess(create_app(settings), headers=bearer(ADMIN_KEY)) as api:
        yield api
    if not request.node.get_closest_marker("strays"):
        assert unowned_files(settings) == [], "Declare these files in their subject's SUBJECT."


@pytest.fixture
def worker(api, db, settings):
    return Worker(api, db, settings)
