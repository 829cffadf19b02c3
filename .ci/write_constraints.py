"""Write constraints.txt from the packages that are installed beside this Python. `make constraints` runs this."""

from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

# NumPy's last release for Python 3.11 has no wheels for 3.15, so one set of versions cannot serve both.
MARKER = 'python_version < "3.15"'

# Later releases of FAISS have no wheel for macOS 14, so there pip chooses the newest that has one.
EXCEPTIONS = {"faiss-cpu": ' and sys_platform != "darwin"'}

# Each build of torch chooses its own CUDA libraries, and the `gpu` image has those of another CUDA.
UNPINNED = ("nvidia-", "cuda-", "triton")

HEADER = """\
# The versions that skulens is tested with. `make constraints` writes this file, and pyproject.toml has the ranges.
# To use it: pip install --constraint constraints.txt .
# A line installs nothing by itself. Later Pythons, CUDA libraries and packages that only another system needs are left
# to the ranges.
"""


def needed_by(root: str) -> set[str]:
    """Return the names of the installed packages that a requirement brings, at any depth."""
    seen, waiting = set(), [Requirement(root)]
    while waiting:
        requirement = waiting.pop()
        name = canonicalize_name(requirement.name)
        for extra in {"", *requirement.extras}:
            if (name, extra) not in seen and not name.startswith(UNPINNED):
                seen.add((name, extra))
                needs = map(Requirement, distribution(name).requires or [])
                waiting += [need for need in needs if not need.marker or need.marker.evaluate({"extra": extra})]
    return {name for name, _ in seen}


def main() -> None:
    lines = []
    for name in sorted(needed_by("skulens[dev]") - {"skulens"}):
        version = distribution(name).version.partition("+")[0]  # so that torch's pin admits its +cpu build too
        lines.append(f"{name}=={version}; {MARKER}{EXCEPTIONS.get(name, '')}\n")
    (Path(__file__).parents[1] / "constraints.txt").write_text(HEADER + "".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
