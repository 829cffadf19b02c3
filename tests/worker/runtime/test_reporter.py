from types import SimpleNamespace

from skulens.core import limits
from skulens.jobs.claims import claim_next
from skulens.registry.loader import request_export
from skulens_worker.runtime import reporter
from tests.support.api import ok


def test_time_left_follows_the_pace_and_not_the_jump_of_a_resumed_job(api, db, monkeypatch):
    clock = SimpleNamespace(monotonic=None)
    monkeypatch.setattr(reporter, "time", clock)
    url, report = f"/v1/jobs/{request_export(db, 'a').id}", reporter.Reporter(claim_next(db, "cpu"))
    told = []
    for second, fraction, message in [
        (0, 0, "Unpacking"),
        (1, 0.5, "Epoch 5"),
        (11, 0.6, "Epoch 6"),
        (11.1, 1, "Epoch 7"),
    ]:
        clock.monotonic = lambda second=second: second
        report(fraction, message)
        told.append(ok(api.get(url))["progress"]["seconds_left"])
    assert told == [None, None, 40, 40]


def test_a_log_keeps_its_newest_lines_as_plain_text(api, db, monkeypatch):
    monkeypatch.setattr(limits, "LOG_LINES", 3)
    url, claim = f"/v1/jobs/{request_export(db, 'a').id}", claim_next(db, "cpu")
    claim.log("one\ntwo")
    claim.log("three\n\x1b[2J\0four \udcff")
    lines = [line.partition(" ")[2] for line in api.get(f"{url}/log").text.splitlines()]
    assert lines == ["two", "three", "\ufffd[2J\ufffdfour \ufffd"]
