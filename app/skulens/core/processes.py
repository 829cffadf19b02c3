"""Child processes that never outlive their parent, even when it is killed, and the set-up that processes share."""

import atexit
import ctypes
import gc
import logging
import os
import platform
import signal
import subprocess
import sys
import threading
from collections.abc import Callable

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def start_child(module: str, *arguments: str, **variables: str) -> subprocess.Popen[bytes]:
    """Run `python -m module`. Its standard input is a pipe that closes when this process ends, however it ends."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments], stdin=subprocess.PIPE, env=os.environ | variables
    )


def follow_parent(stop: Callable[[], object]) -> None:
    """Call `stop` when the parent is gone, and leave Ctrl-C to the parent. Use it in a process from `start_child`."""

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)
        stop()

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_quickly()
    threading.Thread(target=wait, name="parent", daemon=True).start()


def exit_quickly() -> None:
    """Skip garbage collection when this process ends. It takes seconds once torch is loaded."""
    atexit.register(gc.freeze)


def trim_heap() -> None:
    """Return freed heap memory to the system.

    Compiling a model, or a burst of requests, leaves freed memory on the heap, which glibc would keep.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def keep_heap_small() -> None:
    """Have large blocks, such as a decoded picture's, go back to the system as soon as they are freed.

    Once glibc has seen such blocks, it would take them from each thread's heap, and keep them there.
    """
    if platform.libc_ver()[0] == "glibc":
        for parameter, size in ((_M_MMAP_THRESHOLD, 8 * 2**20), (_M_TRIM_THRESHOLD, 16 * 2**20)):
            ctypes.CDLL(None).mallopt(parameter, size)


def log_to_stderr(prefix: str = "") -> None:
    """Send the log to standard error, with `prefix` before each message."""
    logging.basicConfig(format=f"%(asctime)s %(levelname)-7s {prefix}%(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    for name in ("skulens", "skulens_worker"):
        logging.getLogger(name).setLevel(logging.INFO)
