"""A receiver of webhooks on loopback, which answers as a test tells it to."""

import base64
import hashlib
import hmac
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue
from typing import NamedTuple

from skulens.core.networks import Networks
from skulens.receipts.service import Receipt
from skulens.webhooks.schemas import WebhookCreate
from skulens.webhooks.service import create_webhook

LOOPBACK = "127.0.0.1/32"  # as the setting, it allows nothing else, not even public addresses
UNKEYED = Receipt(owner=0, key=None, request_hash="", status=201)  # of a request with no Idempotency-Key


def add_webhook(db, url, **fields):
    return create_webhook(db, Networks.parse(LOOPBACK), UNKEYED, body=WebhookCreate(url=url, **fields))


class Received(NamedTuple):
    path: str
    headers: dict
    body: bytes

    @property
    def event(self):
        return json.loads(self.body)

    def is_signed_with(self, secret):
        content = b".".join(
            [self.headers["webhook-id"].encode(), self.headers["webhook-timestamp"].encode(), self.body]
        )
        digest = hmac.new(base64.b64decode(secret[len("whsec_") :]), content, hashlib.sha256).digest()
        return f"v1,{base64.b64encode(digest).decode()}" in self.headers["webhook-signature"].split(" ")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        answer = self.server.answers.get(self.path, reply(204))
        self.server.requests.put(Received(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
        with suppress(OSError):
            answer(self)

    do_GET = do_POST

    def log_message(self, *_):
        pass


def reply(status, body=b"", **headers):
    def answer(handler):
        handler.send_response(status)
        for name, value in headers.items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(body)

    return answer


class Receiver(ThreadingHTTPServer):
    """`answers` has a function of the handler for each path that is not to get a 204."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.answers, self.requests = f"http://127.0.0.1:{self.server_port}", {}, Queue()

    def next(self):
        return self.requests.get(timeout=60)

    def take(self):
        """Return the requests that have come since the last call."""
        return [self.next() for _ in range(self.requests.qsize())]


@contextmanager
def receiving(tls=None):
    with Receiver() as receiver:
        if tls:
            receiver.socket = tls.wrap_socket(receiver.socket, server_side=True)
        threading.Thread(target=receiver.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()
