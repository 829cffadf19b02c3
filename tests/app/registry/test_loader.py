import shutil

import pytest

from skulens.jobs.claims import claim_next
from skulens.registry.builtin_models import BUILT_IN
from skulens.server.app import create_app
from skulens.server.bootstrap import prepare
from tests.support.api import ADMIN_KEY, InProcess, bearer, files, ok, problem
from tests.support.pictures import crop


@pytest.fixture
def folder(tmp_path):
    return BUILT_IN["resnet18"].bundle_folder(tmp_path / "cache")


@pytest.fixture
def api(settings, tmp_path):
    """With an empty cache, and no worker."""
    app = create_app(settings.model_copy(update={"cache_dir": tmp_path / "cache"}))
    with InProcess(app, headers=bearer(ADMIN_KEY)) as api:
        yield api


def test_until_the_export_ends_readiness_shows_its_progress_and_the_catalogue_works(api, db, bundle, folder):
    problem(api.get("/readyz"), 503, "model_loading")
    claim = claim_next(db, "cpu")
    claim.report(0.3, "Downloading")
    for response in (api.get("/readyz"), api.post("/v1/lookup", files=files(crop(0)))):
        assert "(30%): Downloading" in problem(response, 503, "model_loading")
        assert response.headers["retry-after"]
    ok(api.get("/healthz"))
    ok(api.put("/v1/skus/a", json={"name": "x"}), 201)
    shutil.copytree(bundle.folder, folder)
    claim.succeed({})
    assert ok(api.get("/readyz"))["model"] == "resnet18"
    assert len(ok(api.get("/v1/jobs"))["items"]) == 1


def test_a_failed_export_is_reported_and_runs_again_at_the_next_start(api, db, settings):
    api.get("/readyz")
    claim_next(db, "cpu").fail("download_failed", "The hub is away.")
    detail = problem(api.get("/readyz"), 503, "model_failed")
    assert "The hub is away." in detail
    assert "skulens jobs retry job_1" in detail
    assert claim_next(db, "cpu") is None
    prepare(settings)
    problem(api.get("/readyz"), 503, "model_loading")


def test_a_bundle_that_went_missing_is_exported_again(api, db):
    api.get("/readyz")
    claim_next(db, "cpu").succeed({})
    assert ok(api.get("/readyz"), 503)["job"] == "job_2"
