"""How the threads of a process share its memory for decoded pictures, so that no client holds up another."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from weakref import WeakValueDictionary

LARGE_PIXELS, HUGE_PIXELS = 2_000_000, 25_000_000
LARGE_AT_ONCE = 3

# The key whose request this thread works on. The threads of the decoder and of the encoder take turns by it.
client = ContextVar[int | None]("client", default=None)

_large, _huge = threading.Semaphore(LARGE_AT_ONCE), threading.Semaphore(1)
_of_clients, _registry = WeakValueDictionary[int, threading.Semaphore](), threading.Lock()
_thread = threading.local()


@contextmanager
def decoding_turn(pixels: int) -> Iterator[None]:
    """Wait until a picture of this many pixels may be held, and hold its place during the block.

    A client holds one large picture at a time, and the process a few. Huge ones have a single place of their own, so
    that a phone's photo never waits for one. A thread that has a place already needs no second.
    """
    if pixels <= LARGE_PIXELS or getattr(_thread, "has_turn", False):
        yield
        return
    with ExitStack() as stack:
        if (key := client.get()) is not None:
            with _registry:
                own = _of_clients.setdefault(key, threading.Semaphore(1))
            stack.enter_context(own)
        stack.enter_context(_huge if pixels > HUGE_PIXELS else _large)
        _thread.has_turn = True
        stack.callback(setattr, _thread, "has_turn", False)
        yield
