import random
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from sqlalchemy import select

from skulens.catalogue.tables import EmbeddingRow
from skulens.lookup.service import matches_of
from skulens.recognition import replica
from skulens.recognition.pipeline import recognise_embeddings
from skulens.recognition.query import Context
from skulens.recognition.replica import Replica
from skulens.registry.active import ModelSwitched
from skulens.registry.tables import ActiveModelRow
from tests.support.api import ok
from tests.support.pictures import crop, packshot

QUERIES = np.eye(512, dtype=np.float32)[:10] * 0.6 + np.eye(512, dtype=np.float32)[40:50] * 0.8


def fresh(db, model="resnet18"):
    return Replica(db, model=model, dimension=512)


def look_up(replica, vectors, k):
    queries = recognise_embeddings(vectors, Context(search=replica.search, matcher=replica.matcher, k=k))
    return [SimpleNamespace(status=query.verdict.status, matches=matches_of(query, k)) for query in queries]


def test_a_replica_that_missed_any_number_of_writes_answers_as_a_fresh_one(api, db, monkeypatch):
    monkeypatch.setattr(replica, "_SKUS_AT_A_TIME", 2)
    rng, pictures, ids = random.Random(0), [crop(i % 6, i) for i in range(8)], ["ref_1"]
    eager, lagging, changes = fresh(db), fresh(db), 0
    for _ in range(50):
        code, other = rng.sample("abcdef", 2)
        before = look_up(eager, QUERIES, 10)
        match rng.randrange(8):
            case 0:
                api.delete(f"/v1/skus/{code}")
            case 1:
                api.patch(f"/v1/skus/{code}", json={"sku": other, "name": other})
            case 2:
                api.patch(f"/v1/skus/{code}", json={"active": rng.random() < 0.6})
            case 3:
                api.patch(f"/v1/references/{rng.choice(ids[-8:])}", json={"sku": code})
            case 4:
                api.delete(f"/v1/references/{rng.choice(ids[-8:])}")
            case _:
                ids += [r["id"] for r in api.register(code, *rng.sample(pictures, 2))]
        expected = look_up(fresh(db), QUERIES, 10)
        changes += expected != before
        assert look_up(eager, QUERIES, 10) == expected
        if rng.random() < 0.15:
            assert look_up(lagging, QUERIES, 10) == expected
    assert changes > 15


def test_embeddings_of_two_models_never_meet(api, db):
    api.register("a", packshot(0))
    api.register("b", packshot(1))
    with db.write() as session:
        first = session.scalars(select(EmbeddingRow).order_by(EmbeddingRow.reference_id)).first()
        session.add(EmbeddingRow(reference_id=first.reference_id, model="resnet50", vector=QUERIES[0].tobytes()))
    old = fresh(db)
    assert max(hit.score for hit in look_up(old, QUERIES[:1], 5)[0].matches) < 0.5
    with db.write() as session:
        session.get(ActiveModelRow, "embedding").model = "resnet50"
    assert [(hit.sku, round(hit.score, 4)) for hit in look_up(fresh(db, "resnet50"), QUERIES[:1], 5)[0].matches] == [
        ("a", 1)
    ]
    with pytest.raises(ModelSwitched):
        look_up(old, QUERIES[:1], 5)


def test_lookups_stay_right_while_the_catalogue_changes(api):
    api.register("steady", packshot(0))

    def churn(i):
        for _ in range(8):
            api.register(f"new-{i}", packshot(i))
            assert api.best(packshot(i)) == f"new-{i}"
            ok(api.delete(f"/v1/skus/new-{i}"), 204)
            ranking = api.ranking(packshot(0))
            assert ranking[0] == "steady"
            assert f"new-{i}" not in ranking

    with ThreadPoolExecutor(3) as clients:
        list(clients.map(churn, [1, 2, 3]))
