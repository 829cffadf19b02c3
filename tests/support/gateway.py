"""A gateway on loopback that fails as it is told to. It stands before a real service, or in place of one."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx

DROP = "Close the connection without passing the request on."
LOSE = "Pass the request on, and close the connection without its answer."
PASS = "Pass the request on, and its answer back."


@dataclass
class Reply:
    """An answer of the gateway's own. A body that is not bytes is sent as JSON. With `cut`, only half of it is."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut: bool = False


def problem(status, code, retry_after=None):
    headers = {"Content-Type": "application/problem+json"} | ({"Retry-After": str(retry_after)} if retry_after else {})
    return Reply({"code": code, "detail": f"Because of {code}.", "status": status}, status, headers)


@contextmanager
def gateway(*script, upstream=None):
    """Yield its `url`, the `requests` that it got, and the `script`, which has a step for each request.

    Once the script has run out, requests are passed on, or with no `upstream` its last step is repeated.
    """
    state = SimpleNamespace(script=list(script), requests=[])

    class Handler(BaseHTTPRequestHandler):
        def handle_request(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            state.requests.append(SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body))
            if upstream:
                step = state.script.pop(0) if state.script else PASS
            else:
                step = state.script.pop(0) if len(state.script) > 1 else state.script[0]
            if isinstance(step, Reply):
                self.reply(step)
            elif step != DROP:
                answer = self.pass_on(body)
                if step == PASS:
                    self.reply(answer)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = handle_request

        def pass_on(self, body):
            request = httpx.Request(self.command, upstream + self.path, headers=self.headers.items(), content=body)
            with httpx.HTTPTransport(verify=False) as transport:  # it is plain HTTP, and loading certificates is slow
                answer = transport.handle_request(request)
                headers = {name.title(): value for name, value in answer.headers.items()}
                headers.pop("Transfer-Encoding", None)
                return Reply(b"".join(answer.iter_raw()), answer.status_code, headers)

        def reply(self, reply):
            is_json = not isinstance(reply.body, bytes)
            body = json.dumps(reply.body).encode() if is_json else reply.body
            self.send_response_only(reply.status)
            usual = {"Content-Type": "application/json" if is_json else "text/html", "Content-Length": str(len(body))}
            for name, value in (usual | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if reply.cut else body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        state.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield state
        finally:
            server.shutdown()
