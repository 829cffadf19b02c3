import subprocess

import pytest

from tests.support.api import bearer, ok, sku_url
from tests.support.service import COMMAND, serving


@pytest.fixture(scope="module")
def service(tmp_path_factory, bundle):
    """Started with no key, as a new user would."""
    folder = tmp_path_factory.mktemp("cli")
    with serving(folder, SKULENS_ADMIN_KEY="") as api:
        api.headers.update(bearer((folder / "data/admin.key").read_text().strip()))
        yield api


@pytest.fixture
def skulens(service, tmp_path):
    """Runs a command in an empty folder, with no URL or key given."""

    def run(*arguments, status=0, input=None, **variables):
        environment = service.environment | variables
        done = subprocess.run(
            [*COMMAND, *arguments], cwd=tmp_path, env=environment, input=input, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    yield run
    for code in service.codes():
        ok(service.delete(sku_url(code)), 204)
