"""Every process is killed in the middle of writes, again and again."""

import hashlib
import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest
from sqlalchemy import update

from skulens.maintenance.doctor import check_installation
from skulens.scans.tables import ScanRow
from skulens_training.engine.progress import silent
from tests.support.api import ok
from tests.support.jobs import linear_bundle, png
from tests.support.scans import reread, send, url
from tests.support.service import serving, variables_of

EMPTY = None  # a SKU that is not there


class Writer:
    """It knows what each of its SKUs must hold, and the one change of which it cannot know whether it was made."""

    def __init__(self, number):
        self.rng, self.views = random.Random(number), itertools.count(number * 10**6)
        self.sure, self.unsure = dict.fromkeys(f"{number}-{i}" for i in range(3)), {}
        self.acknowledged = 0

    def write(self, api, started):
        with suppress(httpx.TransportError):
            while True:
                code, new = self.rng.choice(list(self.sure)), [png("a", next(self.views)) for _ in range(3)]
                deleting = self.sure[code] and (self.rng.random() < 0.3 or len(self.sure[code]) > 6)
                self.unsure = {code: EMPTY if deleting else [*(self.sure[code] or ()), *new]}
                ok(api.delete(f"/v1/skus/{code}"), 204) if deleting else api.register(code, *new)
                self.sure |= self.unsure
                self.acknowledged += 1
                started.set()

    def check(self, api):
        for code, expected in self.sure.items():
            answer = api.get(f"/v1/skus/{code}")
            references = EMPTY if answer.status_code == 404 else ok(answer)["references"]
            pictures = references and [api.get(f"/v1/references/{each['id']}/image").content for each in references]
            assert pictures in (expected, self.unsure.get(code, expected))
            self.sure[code] = pictures
            if pictures:
                found = api.lookup(*pictures, k=100)
                assert all(any(match["sku"] == code for match in each["matches"]) for each in found)
                assert [hashlib.sha256(each).hexdigest() for each in pictures] == [r["sha256"] for r in references]


def every_change(api, **query):
    page = ok(api.get("/v1/changes", params=query | {"limit": 1000}))
    return page["items"] + (every_change(api, **query | {"cursor": page["next"]}) if page["next"] else [])


class Merger:
    """It merges two SKUs and undoes that, in turns. A request whose answer was lost is sent again with its key."""

    def __init__(self, api):
        self.pictures = {code: [api.register(code, png(code, 0))[0]["id"]] for code in ("kept", "double")}
        self.merge, self.acknowledged = None, 0

    def step(self, api):
        headers = {"Idempotency-Key": str(self.acknowledged)}
        if self.merge:
            ok(api.post(f"/v1/changes/{self.merge}/undo", headers=headers))
            self.merge = None
        else:
            self.merge = ok(api.post("/v1/merges", json={"from": "double", "into": "kept"}, headers=headers))["change"]
        self.acknowledged += 1

    def write(self, api, started):
        with suppress(httpx.TransportError):
            while True:
                self.step(api)
                started.set()

    def check(self, api):
        def pictures():
            return {code: [each["id"] for each in ok(api.get(f"/v1/skus/{code}"))["references"]] for code in parted}

        parted = self.pictures
        merged = dict.fromkeys(parted, parted["kept"] + parted["double"])
        assert pictures() in (parted, merged)
        self.step(api)
        assert pictures() == (merged if self.merge else parted)
        history = every_change(api, sku="kept")
        assert sum(each["action"] != "sku.created" for each in history) == self.acknowledged


class Scanner:
    """Every scan that was accepted must be finished after a restart, with its photo."""

    def __init__(self):
        self.accepted, self.acknowledged = [], 0

    def write(self, api, started):
        with suppress(httpx.TransportError):
            while True:
                self.accepted.append(ok(send(api, "AB", headers={}), 202))
                self.acknowledged += 1
                started.set()
                time.sleep(0.1)

    def check(self, api):
        while self.accepted:
            found = reread(api, self.accepted.pop())
            assert (found["state"], len(found["items"])) == ("succeeded", 2)
            assert api.get(url(found) + "/photos/0").status_code == 200


@pytest.mark.parametrize("kills", [2, pytest.param(100, marks=pytest.mark.large)])
def test_every_acknowledged_write_is_whole_and_no_half_of_one_shows(settings, worker, db, tmp_path, kills):
    worker.activate(worker.add_model(linear_bundle()))  # so quick that the time goes to writing
    ok(worker.api.patch("/v1/calibration", json={"automatic": False}))
    writers, rng = [Writer(0), Writer(1), Merger(worker.api), Scanner()], random.Random(0)
    for done in range(kills + 1):
        with serving(tmp_path, **variables_of(settings)) as api, ThreadPoolExecutor(len(writers)) as clients:
            for writer in writers:
                writer.check(api)
            if done == kills:
                break
            started, everyone = (
                [threading.Event() for _ in writers],
                [api.process, *api.process.children(recursive=True)],
            )
            writing = [clients.submit(writer.write, api, own) for writer, own in zip(writers, started, strict=True)]
            assert all(own.wait(60) for own in started)
            time.sleep(rng.uniform(0, 0.4))
            for process in everyone:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            for each in writing:
                each.result()
        with db.write() as session:  # in place of waiting for the lease of a scan that was running
            session.execute(update(ScanRow).values(lease_ends_at=None))
    assert sum(writer.acknowledged for writer in writers) >= kills
    assert check_installation(settings, clear=True, deep=True, progress=silent).faults == []
    print(f"{sum(writer.acknowledged for writer in writers)} writes were acknowledged")
