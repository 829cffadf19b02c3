"""constraints.txt agrees with pyproject.toml. When it does not, `make constraints` writes it again."""

import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]


def lines_of(name):
    return [line for line in (ROOT / name).read_text().splitlines() if line and not line.startswith("#")]


def test_every_dependency_is_pinned_within_its_range():
    pins = dict(line.partition(";")[0].split("==") for line in lines_of("constraints.txt"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    del extras["benchmarks"]  # the tests run without it, so it has no tested version
    needs = [Requirement(need) for needs in (project["dependencies"], *extras.values()) for need in needs]
    ranges = [(canonicalize_name(need.name), need.specifier) for need in needs if need.name != "skulens"]
    assert [name for name, allowed in ranges if name not in pins or pins[name] not in allowed] == []


def test_a_pin_names_no_host_and_no_build():
    plain = r'[a-z0-9-]+==[0-9a-z.]+; python_version < "3\.\d+"( and sys_platform != "darwin")?'
    assert [line for line in lines_of("constraints.txt") if not re.fullmatch(plain, line)] == []


def test_every_image_installs_the_pinned_versions():
    base, *stages = "\n".join(lines_of("Dockerfile")).removeprefix("FROM ").split("\nFROM ")
    (path,) = re.findall(r"^COPY constraints.txt (\S+)$", base, re.MULTILINE)
    assert f"ENV PIP_CONSTRAINT={path}" in base.splitlines()
    assert "!constraints.txt" in lines_of(".dockerignore")
    names = {stage.split()[2] for stage in (base, *stages)}
    assert {stage.split()[0] for stage in stages} <= names  # so all are built on the first


def test_every_package_of_the_wheel_reaches_the_image():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    assert {f"!{package.partition('/')[0]}" for package in wheel["packages"]} <= set(lines_of(".dockerignore"))
