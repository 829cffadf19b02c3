import socket
import threading
from datetime import timedelta
from ipaddress import ip_address

import pytest

from skulens.core.database import now
from skulens.core.networks import Networks
from skulens.webhooks.sender import Sender
from tests.support.receiver import LOOPBACK, receiving


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """The addresses of made-up names under `.test`, which the system's resolver never hears of."""
    monkeypatch.setenv("SKULENS_WEBHOOK_NETWORKS", LOOPBACK)
    real, table = socket.getaddrinfo, {}

    def getaddrinfo(host, port, *arguments, **options):
        name = host.decode() if isinstance(host, bytes) else host
        if not name.endswith(".test"):
            assert name == "localhost" or ip_address(name).is_loopback
            return real(host, port, *arguments, **options)
        if name not in table:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, 0)) for address in table[name]()]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return table


@pytest.fixture
def receiver():
    with receiving() as receiver:
        yield receiver


@pytest.fixture
def send(db, receiver, monkeypatch):
    """Moves the senders' clock on, sends all that is then due, and returns the requests that arrived."""
    sender, skipped = Sender(db, Networks.parse(LOOPBACK), threading.Event()), [timedelta()]
    monkeypatch.setattr("skulens.webhooks.claims.now", lambda: now() + skipped[0])

    def send(**later):
        skipped[0] += timedelta(**later)
        sender.tick()
        sender.join()
        return receiver.take()

    return send
