"""A job kind is one file and one line. This file is such a one, and the fixture adds the line."""

from importlib.util import find_spec

import pytest
from sqlalchemy import func, select

from skulens.catalogue.tables import SkuRow
from skulens.jobs.context import Outcome
from skulens.jobs.kinds import JobKind, JobRequest
from skulens.server.subjects import JOB_KINDS
from skulens.web.callers import Role
from tests.support.api import bearer, ok, problem
from tests.support.databases import on_sqlite


class CountSkus(JobRequest):
    """Counts the SKUs."""

    active: bool = True


def run(context, *, active):
    with context.db.read() as session:
        return Outcome({"skus": session.scalar(select(func.count()).where(SkuRow.active == active))})


COUNT_SKUS = JobKind(name="count-skus", request=CountSkus, role=Role.OPERATOR, runner=__name__, submittable=True)


@pytest.fixture
def declared():
    JOB_KINDS.append(COUNT_SKUS)
    yield
    JOB_KINDS.remove(COUNT_SKUS)


@on_sqlite
def test_a_declared_kind_is_documented_checked_guarded_and_run(declared, api, worker):
    ok(api.put("/v1/skus/a", json={"name": "A"}), 201)
    operator, lookup = (bearer(api.new_key(role)["key"]) for role in ("operator", "lookup"))
    assert ok(api.get("/openapi.json"))["components"]["schemas"]["CountSkus"]["description"] == "Counts the SKUs."
    problem(api.post("/v1/jobs", json={"kind": "count-skus", "active": "?"}), 422, "invalid_request")
    problem(api.post("/v1/jobs", json={"kind": "count-skus"}, headers=lookup), 403, "forbidden")
    problem(api.post("/v1/jobs", json={"kind": "calibrate"}, headers=operator), 403, "forbidden")
    job = worker.run(api.post("/v1/jobs", json={"kind": "count-skus"}, headers=operator))
    assert (job["queue"], job["parameters"], job["result"]) == ("cpu", {"active": True}, {"skus": 1})
    assert ok(api.get(f"/v1/jobs/{job['id']}", headers=operator))["state"] == "succeeded"


def test_every_kind_has_a_name_of_its_own_and_a_runner():
    assert len({kind.name for kind in JOB_KINDS}) == len(JOB_KINDS)
    assert [kind.name for kind in JOB_KINDS if find_spec(kind.runner) is None] == []
