"""Fetching and decoding in threads, while the encoder works."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Given = TypeVar("Given")
Made = TypeVar("Made")

_AHEAD = 32


def read_ahead(work: Callable[[Given], Made], items: Iterable[Given], *, threads: int = 8) -> Iterator[Made]:
    """As `map`, with a bounded number of results waiting."""
    with ThreadPoolExecutor(threads) as readers:
        ahead = deque[Future[Made]]()
        for item in items:
            ahead.append(readers.submit(work, item))
            if len(ahead) > _AHEAD:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
