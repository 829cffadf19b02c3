"""Any run of writes, imports and merges, undone in reverse, gives back the same export and the same answers."""

import io
import zipfile
from collections import Counter

import openpyxl
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from tests.support.api import files, ok, sku_url
from tests.support.history import catalogue, changes, last_change, merge, undo
from tests.support.imports import send
from tests.support.jobs import linear_bundle, png

PICTURES = [png(sku, 0) for sku in "abcdef"]
RUNS = settings(stateful_step_count=16, phases=[Phase.generate], suppress_health_check=list(HealthCheck))

codes = st.sampled_from(["a", "b", "c", "045", "45", "é/1"])
names = st.sampled_from(["Tea", "Milk", "Rye"])
barcodes = st.sampled_from(["036000291452", "0036000291452", "4006381333931", "x-1"])
dates = st.sampled_from([None, "2001-01-01", "2999-01-01"])
shops = st.sampled_from(["north", "south", "east"])
pictures = st.integers(0, len(PICTURES) - 1).map(lambda number: PICTURES[number])
positions = st.integers(0, 30)
fields = {
    "barcodes": st.lists(barcodes, max_size=2),
    "labels": st.dictionaries(st.sampled_from(["brand", "size"]), names),
    "active": st.booleans(),
    "active_from": dates,
    "active_until": dates,
}
rows = st.tuples(codes, names, barcodes | st.just(""), names | st.just(""), shops | st.just(""), st.integers(-3, 5))


class Editors(RuleBasedStateMachine):
    """Each step that changed something is noted with what stood before it. The teardown walks back through them."""

    def __init__(self, api, worker, made):
        super().__init__()
        self.api, self.worker, self.made = api, worker, made
        self.steps, self.present, self.exported = [], self.state(), self.export()

    def state(self):
        answers = [{match["sku"]: round(match["score"], 4) for match in each["matches"]} for each in self.lookups()]
        return catalogue(self.api), answers

    def lookups(self):
        within = [{"assortment": each["name"]} for each in ok(self.api.get("/v1/assortments"))["items"]]
        return [result for form in [{}, *within] for result in self.api.lookup(*PICTURES[:3], k=20, **form)]

    def export(self):
        job = self.worker.run(self.api.post("/v1/exports"))
        with zipfile.ZipFile(io.BytesIO(self.api.get(f"/v1/jobs/{job['id']}/export").content)) as archive:
            contents = {name: archive.read(name) for name in archive.namelist()}
        book = openpyxl.load_workbook(io.BytesIO(contents.pop("catalogue.xlsx")))
        return contents, {sheet.title: list(sheet.values) for sheet in book}

    def write(self, request):
        """A write is one change or, if it is refused or changes nothing, none."""
        before, last = self.present, last_change(self.api)
        response = request()
        self.present = self.state()
        assert response.status_code < 500
        newest, *older = [*changes(self.api, limit=2), {"id": None}]
        if newest["id"] == last:
            assert self.present == before
        else:
            assert (response.is_success, older[0]["id"]) == (True, last)
            self.steps.append((newest["id"], before))
            self.made[newest["action"]] += 1

    def reference(self, position):
        ids = [each["id"] for sku in self.present[0][0].values() for each in sku["references"]] or ["ref_1"]
        return f"/v1/references/{ids[position % len(ids)]}"

    @rule(code=codes, body=st.fixed_dictionaries({"name": names}, optional=fields))
    def put(self, code, body):
        self.write(lambda: self.api.put(sku_url(code), json=body))

    @rule(code=codes, body=st.fixed_dictionaries({}, optional=fields | {"sku": codes, "aliases": st.just([])}))
    def patch(self, code, body):
        self.write(lambda: self.api.patch(sku_url(code), json=body))

    @rule(code=codes)
    def delete(self, code):
        self.write(lambda: self.api.delete(sku_url(code)))

    @rule(code=codes, images=st.lists(pictures, min_size=1, max_size=2))
    def add_pictures(self, code, images):
        self.write(lambda: self.api.post("/v1/references", data={"sku": code, "name": "New"}, files=files(*images)))

    @rule(code=codes, image=pictures)
    def give_feedback(self, code, image):
        self.write(lambda: self.api.post("/v1/feedback", data={"sku": code}, files={"image": image}))

    @rule(position=positions, body=st.fixed_dictionaries({}, optional={"sku": codes, "active_until": dates}))
    def change_picture(self, position, body):
        self.write(lambda: self.api.patch(self.reference(position), json=body | {"kind": "store"}))

    @rule(position=positions)
    def delete_picture(self, position):
        self.write(lambda: self.api.delete(self.reference(position)))

    @rule(name=shops, members=st.lists(codes, max_size=2))
    def put_assortment(self, name, members):
        self.write(lambda: self.api.put(f"/v1/assortments/{name}", json={"skus": members}))

    @rule(name=shops, new_name=shops, added=codes)
    def change_assortment(self, name, new_name, added):
        self.write(lambda: self.api.patch(f"/v1/assortments/{name}", json={"name": new_name, "add": [added]}))

    @rule(name=shops)
    def delete_assortment(self, name):
        self.write(lambda: self.api.delete(f"/v1/assortments/{name}"))

    @rule(first=positions, second=positions)
    def merge(self, first, second):
        present = self.api.codes() or ["a"]
        self.write(lambda: merge(self.api, present[first % len(present)], present[(second + 1) % len(present)]))

    @precondition(lambda self: self.steps)
    @rule(position=positions)
    def undo_out_of_turn(self, position):
        change, _ = self.steps[position % len(self.steps)]
        if change.startswith("chg_"):
            self.write(lambda: undo(self.api, change))

    @rule(table=st.lists(rows, min_size=1, max_size=4))
    def import_table(self, table):
        lines = [",".join([*cells, f"{number}.png" if number >= 0 else ""]) for *cells, number in table]
        upload = {f"{number}.png": PICTURES[number] for *_, number in table if number >= 0}
        upload["skus.csv"] = "\n".join(["sku,name,barcode,brand,assortment,image", *lines])
        before, job = self.present, self.worker.run(send(self.api, upload))
        self.present = self.state()
        if changes(self.api, job=job["id"]):
            self.steps.append((job["id"], before))
            self.made["import"] += 1

    def teardown(self):
        for step, before in reversed(self.steps):
            if step.startswith("job_"):
                assert self.worker.result(self.api.post(f"/v1/imports/{step}/undo"))["kept"] == []
            else:
                ok(undo(self.api, step))
            assert self.state() == before
        assert self.export() == self.exported


@pytest.mark.parametrize(
    ("settings", "runs"),
    [("sqlite", 4), *(pytest.param(each, 100, marks=pytest.mark.large) for each in ("sqlite", "postgresql"))],
    indirect=["settings"],
)
def test_a_run_undone_in_reverse_leaves_the_same_export_and_answers(api, worker, runs):
    worker.activate(worker.add_model(linear_bundle()))
    for code, picture in zip(["a", "b", "c", "045"], PICTURES, strict=False):
        api.register(code, picture)
    ok(api.patch("/v1/skus/a", json={"barcodes": ["4006381333931"], "labels": {"size": "Rye", "brand": "Tea"}}))
    ok(api.put("/v1/assortments/north", json={"skus": ["a", "b"]}), 201)
    made = Counter()
    run_state_machine_as_test(lambda: Editors(api, worker, made), settings=settings(RUNS, max_examples=runs))
    assert {"import", "sku.merged", "sku.deleted"} <= made.keys()
