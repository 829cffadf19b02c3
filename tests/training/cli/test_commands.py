import json

import pytest

from skulens.recipes.settings import FIELDS
from skulens_training.cli.commands import main
from tests.support.training import write

TINY = ["--encoder", "test_resnet", "--weights", "random", "--image-size", "32"]


@pytest.fixture
def command(capsys):
    def run(*arguments, status=0):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as ended:
            assert ended.code == status  # noqa: PT017
        else:
            assert status == 0
        return capsys.readouterr()

    return run


def test_a_run_shows_progress_and_figures_and_can_be_evaluated_again(command, data, tmp_path):
    shown = command("run", data, "--out", tmp_path / "run", *TINY, "--epochs", 2, "--no-export")
    assert "Epoch 2 of 2, loss " in shown.err
    assert [line.split()[0] for line in shown.out.splitlines()[2:]] == ["untrained", "trained", "Queries", "Report:"]
    again = json.loads(
        command("evaluate", data, "--out", tmp_path / "again", "--weights", tmp_path / "run", "--json").out
    )
    assert again["metrics"] == json.loads((tmp_path / "run/result.json").read_text())["metrics"]


def test_a_sweep_takes_settings_as_they_are_spelt_in_options(command, data, tmp_path):
    shown = command("sweep", data, "--out", tmp_path, *TINY, "--epochs", 1, "--no-export", "--vary", "batch-size=6, 8")
    assert [line.split()[0] for line in shown.out.splitlines()[3:5]] == ["batch_size=6", "batch_size=8"]


def test_an_audit_shows_names_as_plain_text(command, tmp_path):
    (write(tmp_path) / "a" / "[red]\x1b[2J\udcff.jpg").touch()
    assert "a/[red]\ufffd[2J\ufffd.jpg: The file is empty." in command("audit", tmp_path).out


def test_a_refusal_is_one_line(command, data, tmp_path):
    shown = command("run", data, "--out", tmp_path, "--batch-size", "1e9", status=1)
    assert (shown.out, shown.err) == ("", "batch_size must be a whole number, and is '1e9'.\n")


def test_the_help_names_every_setting(command):
    text = command("run", "--help").out
    assert [name for name in FIELDS if f"--{name.replace('_', '-')}" not in text] == []
