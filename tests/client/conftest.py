from contextlib import ExitStack

import httpx
import pytest

from skulens_client import Client
from tests.support.gateway import gateway


class Clock:
    """Stands in for the module `time`. A sleep is only noted, and added to the time."""

    def __init__(self):
        self.pauses = []

    def sleep(self, seconds):
        self.pauses.append(seconds)

    def monotonic(self):
        return sum(self.pauses)


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    for module in ("connection", "waiting"):
        monkeypatch.setattr(f"skulens_client.{module}.time", clock)
    return clock


@pytest.fixture
def answering(clock):
    """Makes a client of a service that gives these answers, and returns it with the list of its requests."""
    with ExitStack() as stack:

        def make(*script, **options):
            service = stack.enter_context(gateway(*script))
            transport = httpx.HTTPTransport(verify=False)  # it is plain HTTP, and loading certificates is slow
            return stack.enter_context(Client(service.url, "a-key", transport=transport, **options)), service.requests

        yield make
