"""Pings in the healthchecks.io convention: URL/start, URL, URL/fail. Uptime Kuma has its own."""

import re
import urllib.request
from base64 import b64encode
from urllib.error import HTTPError, URLError
from urllib.parse import SplitResult, parse_qsl, unquote, urlencode, urlsplit

from lastgood import __version__
from lastgood.errors import UsageError
from lastgood.notify.message import Unsent
from lastgood.storage.ledger.notices import Kind

_ENDINGS: dict[Kind, str] = {"started": "/start", "failed": "/fail"}
_IGNORED = (b"OK (not found)", b"OK (rate limited)")  # from healthchecks.io, under HTTP 200


def parse(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise UsageError("expected a URL that starts with https:// or http://")


def is_kuma(parts: SplitResult) -> bool:
    return bool(re.search(r"/api/push/[^/]+/?$", parts.path))


def _address(parts: SplitResult, kind: Kind) -> SplitResult | None:
    """None if the monitor has no such signal."""
    if kind not in _ENDINGS:
        return parts
    if not is_kuma(parts):
        return parts._replace(path=parts.path.rstrip("/") + _ENDINGS[kind])
    # Kuma answers any other path with its web page and HTTP 200, and takes any push for an outcome.
    if kind == "started":
        return None
    query = dict(parse_qsl(parts.query)) | {"status": "down", "msg": "failed"}
    return parts._replace(query=urlencode(query))


def ping(url: str, kind: Kind) -> None:
    parts = _address(parse(url), kind)
    if parts is None:
        return
    login, _, host = parts.netloc.rpartition("@")
    address = parts._replace(netloc=host).geturl()
    request = urllib.request.Request(address, headers={"User-Agent": f"lastgood/{__version__}"})
    if login:
        request.add_unredirected_header(
            "Authorization", f"Basic {b64encode(unquote(login).encode()).decode()}"
        )
    try:
        with urllib.request.urlopen(request, timeout=10) as response:
            answer = response.read(100).strip()
    except HTTPError as error:
        error.close()
        raise Unsent(f"the monitor answered HTTP {error.code}") from None
    except URLError as error:
        raise Unsent(f"the monitor cannot be reached: {error.reason}") from None
    if answer in _IGNORED:
        raise Unsent(f"the monitor ignored the ping: it answered {answer.decode()!r}")
