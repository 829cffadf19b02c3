"""Training on several GPUs. The attempt is the first process, and starts the others as `torchrun` would."""

import json
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import skulens_training
from skulens.core.processes import follow_parent, start_child

_GRACE_SECONDS = 15  # for the first process to notice, and say why, when another has failed


@contextmanager
def process_group(processes: int, function: str, arguments: dict[str, Any]) -> Iterator[None]:
    """Start the other processes of a group, each of which calls the trainer's `function` with `arguments`.

    This process has rank 0, and must make the same call in the block.
    """
    if processes == 1:
        yield
        return
    with socket.create_server(("127.0.0.1", 0)) as probe:
        shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(probe.getsockname()[1]), "WORLD_SIZE": str(processes)}
    finished = threading.Event()

    def watch(child: subprocess.Popen[bytes]) -> None:
        status = child.wait()
        if status and not finished.wait(_GRACE_SECONDS):
            os._exit(status)  # or this process would wait for it for ever

    with ExitStack() as stack:
        for rank in map(str, range(1, processes)):
            child = start_child(__name__, function, json.dumps(arguments), RANK=rank, LOCAL_RANK=rank, **shared)
            threading.Thread(target=watch, args=[stack.enter_context(child)], daemon=True).start()
        os.environ.update(shared, RANK="0", LOCAL_RANK="0")
        try:
            yield
        finally:
            finished.set()
            for name in (*shared, "RANK", "LOCAL_RANK"):
                del os.environ[name]


if __name__ == "__main__":
    follow_parent(lambda: os._exit(0))
    getattr(skulens_training, sys.argv[1])(**json.loads(sys.argv[2]))
