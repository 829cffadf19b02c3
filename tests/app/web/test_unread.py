"""An answer counts against its key until it has been read, and is dropped if it never is."""

from types import SimpleNamespace

import anyio
import pytest

from skulens.core import limits
from skulens.web.admission import Quota
from skulens.web.unread import CountUnread
from tests.support.api import bearer, ok, problem
from tests.support.databases import on_sqlite

BODY = bytes(range(256)) * 10_000


def answer(unread, send):
    async def app(scope, receive, send):
        await send({"type": "http.response.body", "body": BODY})

    anyio.run(CountUnread(app, unread), {"type": "http", "state": {"caller": SimpleNamespace(key=7)}}, None, send)


def test_a_large_answer_is_sent_whole_in_pieces_and_counted_meanwhile():
    unread, sent = Quota("answers"), []

    async def send(message):
        sent.append((message["body"], message["more_body"], unread.held_by(7)))

    answer(unread, send)
    pieces, more, held = zip(*sent, strict=True)
    assert (b"".join(pieces), more.count(False), more[-1]) == (BODY, 1, False)
    assert (set(held), unread.held_by(7)) == ({len(BODY)}, 0)


def test_an_answer_that_is_never_read_is_dropped(monkeypatch):
    monkeypatch.setattr(limits, "SILENT_SECONDS", 0.01)
    with pytest.raises(TimeoutError):
        answer(unread := Quota("answers"), lambda _: anyio.sleep_forever())
    assert unread.held_by(7) == 0


@on_sqlite
def test_a_key_that_has_left_too_much_unread_is_refused_and_no_other(api):
    other = bearer(api.new_key("lookup")["key"])
    api.app.state.admission.unread.add(1, limits.UNREAD_BYTES)
    problem(api.get("/v1/skus"), 429, "busy")
    ok(api.get("/v1/skus", headers=other))
