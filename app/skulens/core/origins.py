"""Web origins, as a setting lists them."""

import re
from collections.abc import Sequence

from skulens.core import limits

_ORIGIN = re.compile(r"([a-z][a-z0-9+.-]*)://([a-z0-9_.-]+|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?/?")
_DEFAULT_PORTS = {"http": 80, "https": 443}


def parse_origins(given: str | Sequence[str]) -> tuple[str, ...]:
    """Return origins that are separated by commas or spaces, each as a browser writes it in the `Origin` header."""
    origins = given.replace(",", " ").split() if isinstance(given, str) else given
    if len(origins) > limits.CORS_ORIGINS:
        raise ValueError(f"names {len(origins):,} origins, and the limit is {limits.CORS_ORIGINS}")
    return tuple(map(_normalise, origins))


def _normalise(origin: str) -> str:
    found = _ORIGIN.fullmatch(origin.lower())
    if not found or int(found[3] or 0) > 65_535:
        example = "such as https://app.example.com or http://localhost:5173"
        raise ValueError(f"{origin[:100]!r} is not an origin, {example}. Write each in ASCII, with no path or wildcard")
    scheme, host, port = found.groups()
    is_default = port is None or int(port) == _DEFAULT_PORTS.get(scheme)
    return f"{scheme}://{host}" if is_default else f"{scheme}://{host}:{int(port)}"
