"""A stage is one function and one line, and every user of the pipeline then runs it."""

import numpy as np
import pytest

from skulens.matching.confidence import Heuristic
from skulens.recognition import pipeline, stages
from skulens.recognition.fit import fit_matcher
from tests.support.api import ok
from tests.support.databases import on_sqlite
from tests.support.embeddings import World, recognised
from tests.support.jobs import linear_bundle, png


def demote_the_best(queries, context):
    for query in queries:
        best = query.shortlist.rivals[0].sku
        query.shortlist = query.shortlist.rescored(lambda each, best=best: each.logit - 100 * (each.sku == best))


@pytest.fixture
def add_stage(monkeypatch):
    place = pipeline.STAGES.index(stages.gather_evidence)
    return lambda: monkeypatch.setattr(
        pipeline, "STAGES", [*pipeline.STAGES[:place], demote_the_best, *pipeline.STAGES[place:]]
    )


@on_sqlite
def test_lookups_review_and_the_calibrate_job_all_run_a_new_stage(api, worker, add_stage):
    def answers():
        top1 = worker.result(api.post("/v1/jobs", json={"kind": "calibrate"}))["top1"]
        return api.best(png("a", 0)), ok(api.get("/v1/review/crops"))["items"][0]["matches"][0]["sku"], top1

    worker.activate(worker.add_model(linear_bundle(dimension=96)))
    for sku in "abcdefghijkl":
        api.register(sku, *(png(sku, view) for view in range(8)), kind="store")
    ok(api.patch("/v1/review", json={"limit": 1}))
    assert "review" in api.lookup(png("stranger", 0))[0]
    looked_up, reviewed, top1 = answers()
    add_stage()
    after = answers()
    assert (looked_up, top1 > 0.9) == ("a", True)
    assert (after[0] != looked_up, after[1] != reviewed, after[2] < 0.1) == (True, True, True)


def test_the_confidence_is_fitted_to_what_the_stages_give(add_stage):
    world = World()
    references, crops = world.catalogue(range(60)), world.photos(np.arange(60))

    def matches():
        heuristic = Heuristic(inverse_temperature=6, unknown_cosine=0.74)
        matcher = fit_matcher(references, unlabelled=crops[:0], heuristic=heuristic).matcher
        return sum(query.verdict.status == "match" for query in recognised(matcher, references, crops))

    assert matches() > 40
    add_stage()
    assert matches() == 0
