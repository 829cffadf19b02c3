import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

TESTS = """
from tests.support.servers import program

def test_installed():
    program("an-installed-program")

def test_missing():
    program("a-missing-program")
"""


@pytest.mark.slow
def test_installed_programs_are_found_and_a_run_ends_by_naming_the_command_for_missing_ones(tmp_path):
    installed = tmp_path / "skulens-ci/bin/an-installed-program"
    installed.parent.mkdir(parents=True)
    installed.touch(0o755)
    (tmp_path / "test_two.py").write_text(TESTS)
    variables = os.environ | {"CI": "", "XDG_CACHE_HOME": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-p", "tests.conftest", "--numprocesses=1", tmp_path / "test_two.py"]
    *_, totals, advice = subprocess.check_output(command, cwd=ROOT, env=variables, text=True).splitlines()
    assert "1 passed, 1 skipped" in totals
    assert advice.endswith(": 1. To install those, run: make test-programs")
