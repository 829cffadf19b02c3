"""PostgreSQL, Redis and an S3 server, each started on loopback for the tests alone."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psycopg
import pytest
import redis

from tests.support.service import free_port, wait_for

S3_KEYS = {"AWS_ACCESS_KEY_ID": "tests", "AWS_SECRET_ACCESS_KEY": "only-for-the-tests"}
INSTALL_COMMAND = "make test-programs"

# Where that command puts the programs that do not come from the system's packages.
_INSTALLED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "skulens-ci", "bin")


def node_file(path):
    """Return the text of a file that npm has installed. Without it, skip the test, or in CI fail it."""
    file = _INSTALLED.parent / "node_modules" / path
    return file.read_text(encoding="utf-8") if file.exists() else _lacking(path)


def _lacking(name):
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}; run `{INSTALL_COMMAND}`")


def program(*names):
    """Return the path of the first of these programs that is installed. With none, skip the test, or in CI fail it."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    path = os.pathsep.join(map(str, [os.environ["PATH"], *debian, _INSTALLED]))
    for name in names:
        if found := shutil.which(name, path=path):
            return found
    return _lacking(names[0])


class Server:
    def __init__(self, arguments, folder, port, **options):
        self.port, self._arguments, self._folder, self._options = port, [*map(str, arguments)], folder, options

    def start(self):
        with (log := Path(self._folder, "server.log")).open("ab") as output:
            self._process = subprocess.Popen(
                self._arguments, cwd=self._folder, stdout=output, stderr=output, **self._options
            )

        def listening():
            assert self._process.poll() is None, log.read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        wait_for(listening)
        return self

    def stop(self):
        self._process.send_signal(3 if "postgres" in self._arguments[0] else 9)  # it stops its children on SIGQUIT
        self._process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.stop()


@contextmanager
def postgres_server():
    """Gives a function that makes a database, empty or as a copy, and returns its URL. It has the `server` too."""
    initdb, postgres, port = program("initdb"), program("postgres"), free_port()
    user = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses to run as root
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        if user:
            shutil.chown(folder, **user)
        setup = [initdb, "-D", "data", "-U", "tests", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"]
        subprocess.run(setup, cwd=folder, check=True, capture_output=True, **user)
        arguments = [postgres, "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F", "-N", 200]

        def connect():
            with suppress(psycopg.OperationalError):
                return psycopg.connect(host="127.0.0.1", port=port, user="tests", dbname="postgres", autocommit=True)

        def new_database(copy_of="template1"):
            name = f"test_{uuid.uuid4().hex}"
            with wait_for(connect) as connection:
                connection.execute(f"CREATE DATABASE {name} TEMPLATE {copy_of.rpartition('/')[2]}")
            return f"postgresql://tests@127.0.0.1:{port}/{name}"

        with Server(arguments, folder, port, **user) as new_database.server:
            yield new_database


@contextmanager
def redis_server(folder):
    port, password = free_port(), "only-for-the-tests"
    arguments = [
        program("redis-server"),
        "--bind",
        "127.0.0.1",
        "--port",
        port,
        "--save",
        "",
        "--requirepass",
        password,
    ]
    with Server(arguments, folder, port) as server:
        server.url = f"redis://:{password}@127.0.0.1:{port}/0"
        server.client = redis.Redis.from_url(server.url)
        yield server


@contextmanager
def s3_server(folder):
    """SeaweedFS, with a bucket `tests`. Gives the variables that a client needs."""
    keys = {"accessKey": S3_KEYS["AWS_ACCESS_KEY_ID"], "secretKey": S3_KEYS["AWS_SECRET_ACCESS_KEY"]}
    identity = {"name": "tests", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{grpc}": free_port() for part in ("master", "volume", "filer", "s3") for grpc in ("", ".grpc")
    }
    options = ports | {"ip": "127.0.0.1", "dir": folder, "s3.config": folder / "s3.json", "s3.port.iceberg": 0}
    options |= {"master.telemetry": "false", "master.raftHashicorp": "true", "master.volumeSizeLimitMB": 1024}
    options |= {"volume.max": 64, "volume.minFreeSpace": "100MiB"}
    arguments = [program("weed"), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    with Server(arguments, folder, ports["s3.port"]):
        filer = f"http://127.0.0.1:{ports['filer.port']}"
        wait_for(lambda: httpx.put(f"{filer}/buckets/tests/ready", content=b"x", trust_env=False).is_success)
        address = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}"}
        yield S3_KEYS | address | {"AWS_REGION": "us-east-1", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
