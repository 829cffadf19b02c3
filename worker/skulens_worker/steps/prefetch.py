"""Fetching and decoding in threads, while the encoder works."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD = 32


def read_ahead(work: Callable[[Item], Result], items: Iterable[Item], *, threads: int = 8) -> Iterator[Result]:
    """Yield `work(item)` for each item, in order. Threads compute a bounded number of results ahead."""
    with ThreadPoolExecutor(threads) as readers:
        ahead = deque[Future[Result]]()
        for item in items:
            ahead.append(readers.submit(work, item))
            if len(ahead) > _AHEAD:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
