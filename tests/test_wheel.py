import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

from skulens.vision import packages
from tests.support.api import files, ok
from tests.support.pictures import encoded, packshot
from tests.support.service import serving

ROOT = Path(__file__).parent.parent


def test_the_wheel_serves_without_the_source_tree(tmp_path, bundle):
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    # The libraries are on the path as a plain folder, so the editable install's .pth file is not read.
    python = [str(Path(sys.base_prefix, "bin", f"python3.{sys.version_info.minor}")), "-S", "-m", "skulens"]
    path = f"{tmp_path / 'installed'}:{sysconfig.get_path('purelib')}"
    with serving(tmp_path, command=python, PYTHONPATH=path) as api:
        api.register("a", packshot(0))
        assert api.best(packshot(0)) == "a"
        scan = ok(api.post("/v1/scans", files=files(encoded(packages.shelves())), headers={"Prefer": "wait=120"}), 201)
        assert scan["facings"] == len(packages.facings())
        assert [api.get(path).status_code for path in ("/", "/console/static/lib/api.js")] == [200, 200]
        assert "The worker ended" not in api.log.read_text()


def test_the_clients_wheel_holds_and_imports_nothing_of_the_service(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT / "client", check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = wheel.namelist()
        wheel.extractall(tmp_path)
    assert "skulens_client/py.typed" in names
    assert all(name.startswith("skulens_client") for name in names)
    program = "import sys, skulens_client; print(skulens_client.__file__, *sys.modules)"
    file, *modules = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).split()
    assert Path(file).is_relative_to(tmp_path)
    assert {"httpx", "skulens", "numpy", "torch", "PIL", "fastapi"} & set(modules) == {"httpx"}


def test_the_client_has_the_services_version_and_only_needs_what_that_installs():
    service, client = (
        tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"] for folder in (".", "client")
    )
    assert (client["version"], client["requires-python"]) == (service["version"], service["requires-python"])
    assert set(client["dependencies"]) < set(service["dependencies"])
