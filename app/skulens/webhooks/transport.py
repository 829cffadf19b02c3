"""One POST to a receiver, within a deadline, and only to an address that is allowed.

The host is resolved once, and the connection is made to the address that was checked, so a name that changes its
address in between gains nothing. The request goes straight to httpx's transport, which follows no redirect, keeps no
cookie and uses no proxy.
"""

import os
import socket
import ssl
import time
from collections.abc import Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, partial
from ipaddress import ip_address

import anyio
import httpx

from skulens.core import limits
from skulens.core.database import now
from skulens.core.networks import Address, Networks, unmapped
from skulens.core.text import printable
from skulens.web.errors import Cause
from skulens.webhooks.backoff import parse_retry_after
from skulens.webhooks.urls import literal_address, not_allowed

_CONNECT_SECONDS = 5  # for each address but the last, so that one which never answers leaves time for the next

_tls_context = cache(httpx.create_ssl_context)


@dataclass(kw_only=True)
class Outcome:
    """What came of a request. It has no `error` if the receiver accepted it."""

    seconds: float = 0.0
    status: int | None = None
    error: Cause | None = None
    response: str | None = None  # the start of a refusal's body
    retry_after: timedelta | None = None

    def fail(self, code: str, detail: str) -> None:
        """Note an error, unless the receiver has given its status. What goes wrong after that changes nothing."""
        if self.status is None:
            self.error = Cause(code=code, detail=printable(detail[: limits.EVENT_DETAIL_LENGTH]))


def post(url: str, headers: Mapping[str, str], body: bytes, networks: Networks) -> Outcome:
    """Send a request and return its outcome. This blocks for at most `limits.WEBHOOK_SECONDS`."""
    outcome, started = Outcome(), time.monotonic()
    request = httpx.Request("POST", url, headers={**headers, "Connection": "close"}, content=body)
    try:
        anyio.run(_exchange, request, networks, outcome)
    except TimeoutError:
        outcome.fail("timeout", f"No answer came within {limits.WEBHOOK_SECONDS:g} seconds.")
    except socket.gaierror as error:
        outcome.fail("name_not_resolved", f"The host's name could not be resolved ({error.strerror}).")
    except httpx.ConnectError as error:
        outcome.fail("connection_failed", f"No connection could be made ({_reason(error)}).")
    except (httpx.TransportError, ssl.SSLError) as error:
        outcome.fail("no_response", f"The connection ended without a valid answer ({_reason(error)}).")
    outcome.seconds = round(time.monotonic() - started, 3)
    return outcome


async def _exchange(request: httpx.Request, networks: Networks, outcome: Outcome) -> None:
    """Send a request and fill in its `outcome`. It is asynchronous because only so can one deadline cover it all."""
    with anyio.fail_after(limits.WEBHOOK_SECONDS):
        addresses = await _resolve(request.url)
        allowed = [address for address in addresses if address in networks]
        if not allowed:
            outcome.fail("address_not_allowed", not_allowed(str(addresses[0])))
            return
        async with httpx.AsyncHTTPTransport(verify=_tls_context()) as transport:
            for address in allowed[:-1]:
                with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                    response = await transport.handle_async_request(_pinned(request, address, _CONNECT_SECONDS))
                    break
            else:
                response = await transport.handle_async_request(_pinned(request, allowed[-1], None))
            async with aclosing(response):
                await _read(response, outcome)


async def _resolve(url: httpx.URL) -> list[Address]:
    """Return the addresses of a URL's host, the preferred one first."""
    if address := literal_address(url):
        return [unmapped(address)]
    look_up = partial(socket.getaddrinfo, url.raw_host, None, type=socket.SOCK_STREAM)
    found = await anyio.to_thread.run_sync(look_up, abandon_on_cancel=True)
    return list(dict.fromkeys(unmapped(ip_address(socket_address[0])) for *_, socket_address in found))


def _pinned(request: httpx.Request, address: Address, connect_seconds: float | None) -> httpx.Request:
    """Return a request that goes to `address`. Its Host header and the certificate's check still use the name."""
    extensions = {"sni_hostname": request.url.raw_host.decode().rstrip("."), "timeout": {"connect": connect_seconds}}
    url = request.url.copy_with(host=str(address))
    return httpx.Request("POST", url, headers=request.headers, content=request.content, extensions=extensions)


async def _read(response: httpx.Response, outcome: Outcome) -> None:
    """Note a response's status, and the start of its body if it is a refusal. Nothing is decompressed."""
    outcome.status = status = response.status_code
    if response.is_success:
        return
    if response.is_redirect:
        detail = f"The receiver answered {status}. Redirects are not followed, so give the webhook its final URL."
        outcome.error = Cause(code="redirected", detail=detail)
    else:
        outcome.error = Cause(code="refused", detail=f"The receiver answered {status}.")
    outcome.retry_after = parse_retry_after(response.headers.get("retry-after", ""), now())
    body = b""
    async for chunk in response.aiter_raw():
        body = (body + chunk)[: limits.WEBHOOK_RESPONSE_BYTES]
        outcome.response = printable(" ".join(body.decode(errors="replace").split()))
        if len(body) == limits.WEBHOOK_RESPONSE_BYTES:
            break


def _reason(error: BaseException) -> str:
    """Return the system's words for the fault behind an error, such as "Connection refused", or else its own."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, OSError) and cause.errno and not isinstance(cause, ssl.SSLError):
            return os.strerror(cause.errno)
        cause = cause.__cause__ or cause.__context__
    return str(error).rstrip(".") or type(error).__name__
