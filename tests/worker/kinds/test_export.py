"""The export job, through a real service and its worker. The hub is a server of the test's own."""

import shutil
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from skulens.core.settings import Settings
from skulens.jobs.context import JobFailed
from skulens.registry.builtin_models import BUILT_IN
from skulens.vision import Bundle
from skulens_worker.steps.bundles import export_built_in
from skulens_worker.steps.weights import fetch_weights
from tests.support.api import ok, problem
from tests.support.pictures import packshot
from tests.support.service import COMMAND, gone, serving, wait_for

RESNET = BUILT_IN["resnet18"]


def ignore(fraction, message):
    pass


@pytest.fixture(scope="module")
def weights():
    return fetch_weights(RESNET, None, ignore)


@pytest.fixture
def hub(weights, tmp_path):
    """Refuses until `open` is set. Then it sends half of the weights slowly, and the rest once `finish` is set."""
    content = weights.read_bytes()

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200 if server.open else 403)
            self.send_header("X-Repo-Commit", RESNET.revision)
            self.send_header("ETag", f'"{RESNET.sha256}"')
            self.send_header("Content-Length", str(len(content) if server.open else 0))
            self.end_headers()

        def do_GET(self):
            if not self.path.endswith("model.safetensors"):
                return self.send_error(404)
            self.do_HEAD()
            time.sleep(1.2)  # progress is reported once a second
            self.wfile.write(content[: len(content) // 2])
            server.finish.wait(120)
            return self.wfile.write(content[len(content) // 2 :])

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.open, server.finish, server.handle_error = False, threading.Event(), ignore
        server.variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "hub"),
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "NO_PROXY": "127.0.0.1",
            "SKULENS_CACHE_DIR": str(tmp_path / "cache"),
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.finish.set()
        server.shutdown()


def job_when(api, condition):
    return wait_for(lambda: next(filter(condition, ok(api.get("/v1/jobs"))["items"]), None))


def attempt_of(api):
    (process,) = [p for p in api.process.children(recursive=True) if "skulens_worker.runtime.attempt" in p.cmdline()]
    return process


def downloading(job):
    return job["state"] == "running" and " of 47 MB" in job["progress"]["message"] and job["progress"]["fraction"] > 0


@pytest.mark.large
def test_a_failed_download_says_what_to_do_and_a_retry_shows_progress_and_succeeds(hub, tmp_path):
    with serving(tmp_path, ready=False, **hub.variables) as api:
        assert job_when(api, lambda job: job["state"] == "failed")["error"]["code"] == "download_failed"
        detail = problem(api.get("/readyz"), 503, "model_failed")
        assert "SKULENS_WEIGHTS_DIR" in detail
        hub.open = True
        subprocess.run([*COMMAND, *detail.split("`")[1].split()[1:]], env=api.environment, check=True)
        job_when(api, downloading)
        hub.finish.set()
        assert job_when(api, lambda job: job["finished_at"])["result"] == {"model": "resnet18"}
        api.register("a", packshot(0))
        assert api.best(packshot(0)) == "a"


def test_a_killed_attempt_runs_again_a_shutdown_puts_it_back_and_a_cancel_stops_it(hub, tmp_path):
    hub.open = True
    with serving(tmp_path, ready=False, **hub.variables) as api:
        job_when(api, downloading)
        attempt_of(api).kill()
        job_when(api, lambda job: job["attempts"] == 2 and downloading(job))
        attempt = attempt_of(api)
    assert gone(attempt)
    with serving(tmp_path, ready=False, **hub.variables) as api:
        job = job_when(api, downloading)
        assert job["attempts"] == 2
        attempt = attempt_of(api)
        ok(api.post(f"/v1/jobs/{job['id']}/cancel"), 202)
        job_when(api, lambda job: job["state"] == "cancelled")
        assert gone(attempt)
    assert list(tmp_path.rglob("*.incomplete")) == []


def test_weights_from_a_folder_must_be_the_pinned_ones_and_mend_a_damaged_bundle(weights, bundle, tmp_path):
    settings = Settings(cache_dir=tmp_path / "缓存", weights_dir=tmp_path / "vekter")
    with pytest.raises(JobFailed, match=r"There is no .*vekter/resnet18/model.safetensors. Put "):
        export_built_in("resnet18", settings, ignore)
    (copy := tmp_path / "vekter/resnet18/model.safetensors").parent.mkdir(parents=True)
    copy.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(JobFailed, match="damaged or of another model"):
        export_built_in("resnet18", settings, ignore)
    shutil.copyfile(weights, copy)
    folder = shutil.copytree(bundle.folder, RESNET.bundle_folder(settings.cache_dir))
    (folder / "model.onnx").write_bytes(b"cut off")
    export_built_in("resnet18", settings, ignore)
    assert Bundle.open(folder).origin["revision"] == RESNET.revision
    copy.unlink()
    export_built_in("resnet18", settings, ignore)  # once exported, the weights are not needed
