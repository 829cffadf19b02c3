"""Too much at once, too much in one request, and a shutdown under load."""

import io
import json
import resource
import sys
import time
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from skulens.core import limits
from skulens.vision import decoder
from tests.support.api import bearer, files, ok
from tests.support.jobs import upload
from tests.support.pictures import crop, encoded, packshot
from tests.support.service import serving, wait_for

CAP = 400 * 2**20  # of memory, beyond what the service holds at rest


@pytest.fixture(scope="module")
def api(tmp_path_factory, bundle):
    with serving(tmp_path_factory.mktemp("pressure"), SKULENS_QUEUE_SECONDS="2") as api:
        api.register("a", packshot(0))
        api.timeout = 30
        yield api


def metric(api, name):
    return float(next(line for line in api.get("/metrics").text.splitlines() if line.startswith(name)).split()[1])


def test_at_five_times_its_capacity_it_refuses_the_excess_and_stays_level(api):
    keys, crops = [api.new_key("lookup")["key"] for _ in range(3)], files(*[crop(0)] * 8)
    start = time.monotonic()
    for _ in range(3):
        ok(api.post("/v1/lookup", files=crops))
    pause, memory = (time.monotonic() - start) / 3 / 5, []
    with ThreadPoolExecutor(100) as clients:
        asked = []
        for i in range(150):
            asked.append(clients.submit(api.post, "/v1/lookup", files=crops, headers=bearer(keys[i % 3])))
            memory.append(api.process.memory_info().rss)
            if i % 30 == 29:
                ok(api.get("/healthz"))
                ok(api.get("/readyz"))
            time.sleep(pause)
    answers = [each.result() for each in asked]
    statuses = Counter(answer.status_code for answer in answers)
    assert statuses.keys() <= {200, 429, 503}
    assert 10 < statuses[200] < 120, statuses
    assert all(each.json()["code"] == "busy" and each.headers["retry-after"] for each in answers if each.is_error)
    assert max(memory[100:]) < max(memory[:100]) + CAP / 4
    assert api.best(crop(0)) == "a"


def bomb(side):
    """A PNG of a few kilobytes that says it has this many pixels a side."""
    return encoded(Image.new("1", (side, side)))


def endless():
    yield b'{"name": "'
    yield from (b"x" * 2**20 for _ in range(2 * limits.JSON_BYTES // 2**20))


def zip_bomb():
    """Its directory claims more than any ZIP of its size may hold."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("a/1.png", b"x")
        archive.filelist[0].file_size = 3 * limits.ZIP_BYTES_ALWAYS
    return packed.getvalue()


def sku(api, **fields):
    return api.put("/v1/skus/b", json={"name": "b"} | fields)


def lookup(api, *images, **form):
    return api.post("/v1/lookup", data=form, files=files(*images or [crop(0)]))


PAST = {
    "pixels": lambda api: lookup(api, bomb(12_000)),
    "side": lambda api: lookup(api, encoded(Image.new("1", (decoder.MAX_SIDE + 1, 1)))),
    "image bytes": lambda api: lookup(api, crop(0).ljust(decoder.MAX_BYTES + 1, b"\0")),
    "images": lambda api: lookup(api, *[crop(0)] * (limits.IMAGES + 1)),
    "boxes": lambda api: lookup(api, boxes=json.dumps([[0, 0, 9, 9]] * (limits.BOXES + 1))),
    "a field": lambda api: lookup(api, boxes="[" * 2**21),
    "matches": lambda api: lookup(api, k=limits.MATCHES + 1),
    "page": lambda api: api.get("/v1/skus", params={"limit": limits.PAGE_ITEMS + 1}),
    "code": lambda api: api.get("/v1/skus/" + "x" * (limits.CODE_LENGTH + 1)),
    "name": lambda api: sku(api, name="x" * (limits.NAME_LENGTH + 1)),
    "barcodes": lambda api: sku(api, barcodes=[str(i) for i in range(400_000)]),
    "labels": lambda api: sku(api, labels={str(i): "" for i in range(400_000)}),
    "wrong labels": lambda api: sku(api, labels={str(i): 0 for i in range(400_000)}),
    "wrong settings": lambda api: api.post(
        "/v1/jobs", json={"kind": "sweep", "dataset": "a", "vary": {str(i): [None] * 3 for i in range(100_000)}}
    ),
    "JSON values": lambda api: sku(api, barcodes=[[]] * 4_000_000),
    "label": lambda api: sku(api, labels={"a": "x" * (limits.LABEL_LENGTH + 1)}),
    "unknown fields": lambda api: sku(api, **{str(i): 0 for i in range(400_000)}),
    "wrong members": lambda api: api.put("/v1/assortments/a", json={"skus": [0] * limits.ASSORTMENT_SKUS}),
    "members": lambda api: api.put("/v1/assortments/a", json={"skus": ["a"] * (limits.ASSORTMENT_SKUS + 1)}),
    "JSON bytes": lambda api: sku(api, name="x" * limits.JSON_BYTES),
    "JSON of no stated length": lambda api: api.put(
        "/v1/skus/b", content=endless(), headers={"content-type": "application/json"}
    ),
    "JSON depth": lambda api: api.put("/v1/skus/b", content=b"[" * 10**6, headers={"content-type": "application/json"}),
    "epochs": lambda api: api.post("/v1/jobs", json={"kind": "train", "dataset": "a", "epochs": limits.EPOCHS + 1}),
    "minutes": lambda api: api.post("/v1/jobs", json={"kind": "improve", "minutes": limits.IMPROVE_MINUTES + 1}),
}


@pytest.mark.skipif(sys.platform != "linux", reason="caps another process")
@pytest.mark.parametrize("limit", PAST)
def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_time(api, limit):
    """The kernel holds the service to both: past the one it cannot allocate, and past the other it is killed."""
    caps = {
        resource.RLIMIT_DATA: api.process.memory_info().data + CAP,
        resource.RLIMIT_CPU: int(sum(api.process.cpu_times()[:2])) + 6,
    }
    api.headers.pop("Connection", None)  # or the rest of a refused body would reset the connection
    try:
        for kind, cap in caps.items():
            api.process.rlimit(kind, (cap, resource.RLIM_INFINITY))
        answer = PAST[limit](api)
    finally:
        for kind in caps:
            api.process.rlimit(kind, (resource.RLIM_INFINITY,) * 2)
    assert answer.status_code in (413, 422), answer.text
    assert len(answer.content) < 2_000
    assert "MemoryError" not in api.log.read_text()


def test_a_zip_that_claims_too_much_is_not_unpacked(api):
    job = ok(upload(api, "/v1/imports", zip_bomb()), 202)["id"]
    assert wait_for(lambda: ok(api.get(f"/v1/jobs/{job}"))["error"])["code"] == "zip_too_large"


def test_sigterm_finishes_what_is_in_flight_and_what_waits(tmp_path, bundle):
    with serving(tmp_path, SKULENS_QUEUE_SECONDS="3600") as api, ThreadPoolExecutor(4) as clients:
        api.register("a", packshot(0))
        before = metric(api, "skulens_encoder_batch_crops_sum")
        asked = [clients.submit(api.lookup, *[crop(0)] * 60) for _ in range(3)]
        adding = clients.submit(api.register, "b", *(crop(1, seed) for seed in range(20)))
        wait_for(lambda: metric(api, "skulens_encoder_batch_crops_sum") >= before + 40)
        assert not all(each.done() for each in [*asked, adding])
        api.process.terminate()
        assert [len(each.result()) for each in [*asked, adding]] == [60, 60, 60, 20]
        assert api.process.wait(60) == 0
