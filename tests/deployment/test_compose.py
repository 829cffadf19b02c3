"""The compose files, and their services as processes on this machine. No Docker engine is needed."""

import itertools
import json
import os
import re
import shutil
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest

from skulens.core.settings import read_settings
from skulens.jobs.broker import TASK, celery_app
from tests.support.api import OverSocket, bearer, files, ok
from tests.support.jobs import TRAIN, photos, png, upload
from tests.support.scans import scan, skus, stock
from tests.support.servers import program, redis_server
from tests.support.service import free_port, gone, wait_for

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compose")
    for name in ("Makefile", "Dockerfile", "docker-compose.yml", "docker-compose.gpu.yml"):
        shutil.copy(ROOT / name, folder)
    subprocess.run(["make", ".env"], cwd=folder, check=True)
    return folder


def services(project, *more):
    plugin = shutil.which("docker") and not subprocess.run(["docker", "compose"], capture_output=True).returncode
    command = ["docker", "compose"] if plugin else [program("docker-compose")]
    command += [f"--file={name}" for name in ("docker-compose.yml", *more)]
    environment = {name: os.environ[name] for name in ("PATH", "HOME")}
    config = subprocess.check_output([*command, "config", "--format", "json"], cwd=project, env=environment)
    return json.loads(config)["services"]


def test_secrets_are_made_once_and_only_the_api_is_published(project):
    secrets = (project / ".env").read_text()
    subprocess.run(["make", ".env"], cwd=project, check=True)
    assert (len(set(re.findall("=([0-9a-f]{48})\n", secrets))), (project / ".env").read_text()) == (3, secrets)
    assert stat.S_IMODE((project / ".env").stat().st_mode) == 0o600
    found = services(project)
    assert {name: [port["host_ip"] for port in s["ports"]] for name, s in found.items() if "ports" in s} == {
        "api": ["127.0.0.1"]
    }
    assert [name for name, service in found.items() if "healthcheck" not in service] == ["migrate"]
    assert found["postgres"]["environment"]["POSTGRES_PASSWORD"] in found["api"]["environment"]["SKULENS_DATABASE_URL"]


def test_each_image_is_a_target_that_drops_root(project):
    stages = dict(
        re.findall(r"^FROM \S+ AS (\S+)\n(.*?)(?=^FROM|\Z)", (project / "Dockerfile").read_text(), re.M | re.S)
    )
    found = services(project, "docker-compose.gpu.yml")
    targets = {name: service["build"]["target"] for name, service in found.items() if "build" in service}
    assert targets == {"api": "gpu", "worker": "gpu", "scanner": "gpu", "trainer": "gpu-trainer", "migrate": "cpu"}
    assert all("USER skulens" in stages[target] for target in targets.values())
    assert {name for name, service in found.items() if "deploy" in service} == {"api", "worker", "scanner", "trainer"}


class Stack:
    """Runs the compose file's own commands. Each service has folders of its own, as if on a machine of its own."""

    def __init__(self, found, folder, urls):
        self.found, self.folder, self.urls, self.port = found, folder, urls, str(free_port())

    def environment(self, name):
        own = {name: value for name, value in self.found[name]["environment"].items() if value}
        folders = {f"SKULENS_{each}_DIR": str(self.folder / name / each) for each in ("DATA", "CACHE")}
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        return os.environ | own | self.urls | folders | {"PATH": path}

    def on_loopback(self, words):
        return [word.replace("0.0.0.0", "127.0.0.1").replace("8000", self.port).replace("$$", "$") for word in words]

    @contextmanager
    def running(self, name):
        with (self.folder / f"{name}.log").open("ab") as log:
            command = self.on_loopback(self.found[name]["command"])
            process = psutil.Popen(command, env=self.environment(name), stdout=log, stderr=log)
        try:
            yield process
        finally:
            if not gone(process):
                process.terminate()
            process.wait(60)

    def healthy(self, name):
        kind, *test = self.on_loopback(self.found[name]["healthcheck"]["test"])
        return not subprocess.run(test, shell=kind == "CMD-SHELL", env=self.environment(name)).returncode


@contextmanager
def steady_use(api):
    """Registers and looks up all the while. Gives the models that answered."""
    done, models = threading.Event(), set()

    def use():
        for i in itertools.count():
            if i % 10 == 0:
                api.register(sku := f"new {i}", png(sku, 0))
            answer = ok(api.post("/v1/lookup", files=files(png(sku, 0))))
            assert answer["results"][0]["matches"][0]["sku"] == sku
            models.add(answer["model"])
            if done.wait(0.5):
                return

    with ThreadPoolExecutor(1) as client:
        running = client.submit(use)
        try:
            yield models
        finally:
            done.set()
        running.result()


def test_from_an_upload_to_a_new_live_model_on_celery_through_faults(
    project, new_database, new_bucket, bundle, tmp_path
):
    def job_when(submitted, condition=lambda job: job["finished_at"]):
        url = f"/v1/jobs/{ok(submitted, 202)['id']}"
        return wait_for(lambda: (condition(job := ok(api.get(url))) or job["finished_at"]) and job, 150)

    def result(submitted):
        job = job_when(submitted)
        assert job["state"] == "succeeded", api.get(f"/v1/jobs/{job['id']}/log").text
        return job["result"]

    shutil.copytree(read_settings().cache_dir, tmp_path / "worker/CACHE")  # the others get the model from the store
    with redis_server(tmp_path) as redis, ExitStack() as started:
        urls = {"SKULENS_DATABASE_URL": new_database(), "SKULENS_STORAGE_URL": new_bucket()}
        stack = Stack(services(project), tmp_path, urls | {"SKULENS_BROKER_URL": redis.url})
        with stack.running("migrate") as migration:
            assert migration.wait(60) == 0
        server, _, trainer = (started.enter_context(stack.running(name)) for name in ("api", "worker", "trainer"))
        headers = bearer(stack.environment("api")["SKULENS_ADMIN_KEY"]) | {"Connection": "close"}
        api = OverSocket(base_url=f"http://127.0.0.1:{stack.port}", headers=headers, timeout=120, trust_env=False)
        wait_for(lambda: (tmp_path / "api.log").read_text().count("Ready for lookups") == 2, 300)
        assert all(map(stack.healthy, ("api", "worker", "trainer")))
        assert not any("skulens_worker.runtime.embedded_worker" in child.cmdline() for child in server.children())
        models = started.enter_context(steady_use(started.enter_context(api)))

        # With no scanner, as in a deployment from before scans, the API runs a scan itself. With one, it does not.
        stock(api, "AB")
        assert skus(scan(api, "AB")) == "AB"
        with stack.running("scanner") as scanner:
            wait_for(lambda: all(line in (tmp_path / "scanner.log").read_text() for line in ("Ready for", " ready.")))
            assert (skus(scan(api, "BA")), stack.healthy("scanner"), scanner.children()) == ("BA", True, [])
            assert not any("libtorch" in mapped.path for mapped in scanner.memory_maps())
        assert re.findall(r"scan_\d has 2 items", (tmp_path / "scanner.log").read_text()) == ["scan_2 has 2 items"]
        assert (scanner.wait(), "No worker took scan_1" in (tmp_path / "api.log").read_text()) == (0, True)

        # With Redis away, a job is still taken. It runs once Redis is back, empty.
        redis.stop()
        dataset = upload(api, "/v1/datasets", photos(), name="a")
        api.register("a", png("a", 0))
        assert (api.best(png("a", 0)), job_when(dataset, bool)["state"]) == ("a", "queued")
        redis.start()
        result(dataset)

        # A trainer is killed in mid-run, and the job's message comes twice more.
        body = TRAIN | {"dataset": "a", "epochs": 120, "checkpoint_seconds": 1, "protocols": ["retrieval"]}
        training = api.post("/v1/jobs", json=body)
        job = job_when(training, lambda job: len(job["epochs"]) >= 40)
        (attempt,) = trainer.children()
        trainer.kill()
        wait_for(lambda: gone(attempt))
        trainer = started.enter_context(stack.running("trainer"))
        for _ in range(2):
            celery_app(redis.url).send_task(TASK, [int(job["id"].removeprefix("job_"))], queue="gpu")
        model = result(training)["model"]
        job, log = job_when(training), api.get(f"/v1/jobs/{job['id']}/log").text
        assert (job["attempts"], [epoch["epoch"] for epoch in job["epochs"]]) == (2, list(range(1, 121)))
        assert int(re.search(r"Resuming.*?Epoch (\d+) of 120", log, re.S)[1]) > 1
        wait_for(lambda: not any((tmp_path / "trainer/DATA/work").iterdir()), 30)

        # A running job outlasts Redis, and short jobs do not wait behind it.
        endless = api.post("/v1/jobs", json=body | {"epochs": 10_000})
        job_when(endless, lambda job: job["state"] == "running")
        redis.stop()
        redis.start()
        evaluated = result(api.post("/v1/jobs", json={"kind": "evaluate", "dataset": "a", "model": model}))
        assert evaluated["metrics"] == job["result"]["metrics"]
        for each in (model, "resnet18"):
            result(api.post(f"/v1/models/{each}/activate"))
            assert {ok(api.post("/v1/lookup", files=files(png("a", 0))))["model"] for _ in range(8)} == {each}
            wait_for(lambda each=each: each in models, 30)
        assert job_when(endless, lambda job: job["progress"]["seconds_left"])["state"] == "running"

        # A worker that is told to stop does so at once, and hands its job back.
        trainer.terminate()
        assert trainer.wait(30) == 0
        assert [job_when(endless, bool)[field] for field in ("state", "attempts")] == ["queued", 0]
    assert "Traceback" not in (tmp_path / "api.log").read_text()
