import io
import sys
from types import SimpleNamespace

import pytest

from skulens.cli.main import main
from tests.support.api import bearer, ok, sku_url
from tests.support.receiver import LOOPBACK
from tests.support.service import serving


@pytest.fixture(scope="module")
def service(tmp_path_factory, bundle):
    """Started with no key, as a new user would."""
    folder = tmp_path_factory.mktemp("cli")
    with serving(folder, SKULENS_ADMIN_KEY="", SKULENS_WEBHOOK_NETWORKS=LOOPBACK) as api:
        api.headers.update(bearer((folder / "data/admin.key").read_text().strip()))
        yield api


@pytest.fixture
def skulens(service, tmp_path, capfd):
    """Runs a command in an empty folder, with no URL or key given. It runs here, as starting Python takes longer."""

    def run(*arguments, status=0, input="", **variables):
        with pytest.MonkeyPatch.context() as patch:
            for name, value in (service.environment | variables).items():
                patch.setenv(name, value)
            patch.chdir(tmp_path)
            patch.setattr(sys, "argv", ["skulens", *map(str, arguments)])
            patch.setattr(sys, "stdin", io.StringIO(input))
            capfd.readouterr()
            with pytest.raises(SystemExit) as ended:
                main()
        printed = capfd.readouterr()
        assert ended.value.code == status, printed.out + printed.err
        return SimpleNamespace(stdout=printed.out, stderr=printed.err)

    yield run
    for code in service.codes():
        ok(service.delete(sku_url(code)), 204)
