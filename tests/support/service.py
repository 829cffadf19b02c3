"""A real `skulens serve`, on loopback."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import httpx
import psutil

from tests.support.api import ADMIN_KEY, OverSocket, bearer

COMMAND = [sys.executable, "-m", "skulens"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=180):
    """Poll until `condition` gives something true, and return that. Ever less often, as polls slow what is awaited."""
    start = time.monotonic()
    while (waited := time.monotonic() - start) < seconds:
        with suppress(httpx.TransportError):
            if value := condition():
                return value
        time.sleep(min(0.05 + waited / 10, 0.4))
    raise AssertionError(f"still not so after {seconds} s")


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def variables_of(settings):
    """For a service on this installation."""
    named = ("data_dir", "database_url", "storage_url")
    return {f"SKULENS_{name.upper()}": str(getattr(settings, name) or "") for name in named}


@contextmanager
def serving(folder, *, workers=1, ready=True, command=COMMAND, **variables):
    """A client, with the service's `process`, `log` and `environment` as attributes."""
    port = free_port()
    environment = os.environ | {"SKULENS_DATA_DIR": str(folder / "data"), "SKULENS_ADMIN_KEY": ADMIN_KEY} | variables
    log = folder / f"{port}.log"
    with log.open("wb") as output:
        arguments = [*command, "serve", "--port", str(port), "--workers", str(workers)]
        process = psutil.Popen(arguments, env=environment, cwd=folder, stdout=output, stderr=subprocess.STDOUT)
    headers = bearer(ADMIN_KEY) | {"Connection": "close"}  # so that requests reach every process
    try:
        with OverSocket(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120, trust_env=False) as api:
            api.process, api.log, api.environment = process, log, environment

            def up():
                assert process.poll() is None, log.read_text()
                return api.get("/readyz" if ready else "/healthz").status_code == 200

            wait_for(up)
            yield api
    finally:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
        try:
            process.wait(60)
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()
