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

from skulens.maintenance.doctor import check_installation
from skulens_training.engine.progress import silent
from tests.support.api import ok
from tests.support.jobs import linear_bundle, png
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


@pytest.mark.parametrize("kills", [3, pytest.param(100, marks=pytest.mark.large)])
def test_every_acknowledged_write_is_whole_and_no_half_of_one_shows(settings, worker, tmp_path, kills):
    worker.activate(worker.add_model(linear_bundle()))  # so quick that the time goes to writing
    ok(worker.api.patch("/v1/calibration", json={"automatic": False}))
    writers, rng = [Writer(i) for i in range(3)], random.Random(0)
    for done in range(kills + 1):
        with serving(tmp_path, **variables_of(settings)) as api, ThreadPoolExecutor(len(writers)) as clients:
            for writer in writers:
                writer.check(api)
            if done == kills:
                break
            started, everyone = threading.Event(), [api.process, *api.process.children(recursive=True)]
            writing = [clients.submit(writer.write, api, started) for writer in writers]
            started.wait(60)
            time.sleep(rng.uniform(0, 0.4))
            for process in everyone:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            for each in writing:
                each.result()
    assert sum(writer.acknowledged for writer in writers) >= kills
    assert check_installation(settings, clear=True, deep=True, progress=silent).faults == []
    print(f"{sum(writer.acknowledged for writer in writers)} writes were acknowledged")
