"""Pings in the healthchecks.io convention: URL/start, URL, URL/fail."""

import urllib.request
from base64 import b64encode
from urllib.error import HTTPError, URLError
from urllib.parse import SplitResult, unquote, urlsplit

from lastgood import __version__
from lastgood.errors import UsageError
from lastgood.notify.message import Unsent
from lastgood.storage.ledger.notices import Kind

_ENDINGS: dict[Kind, str] = {"started": "/start", "failed": "/fail"}


def parse(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise UsageError("expected a URL that starts with https:// or http://")


def ping(url: str, kind: Kind) -> None:
    parts = parse(url)
    login, _, host = parts.netloc.rpartition("@")
    path = parts.path.rstrip("/") + _ENDINGS[kind] if kind in _ENDINGS else parts.path
    address = parts._replace(netloc=host, path=path).geturl()
    request = urllib.request.Request(address, headers={"User-Agent": f"lastgood/{__version__}"})
    if login:
        request.add_unredirected_header(
            "Authorization", f"Basic {b64encode(unquote(login).encode()).decode()}"
        )
    try:
        urllib.request.urlopen(request, timeout=10).close()
    except HTTPError as error:
        error.close()
        raise Unsent(f"the monitor answered HTTP {error.code}") from None
    except URLError as error:
        raise Unsent(f"the monitor cannot be reached: {error.reason}") from None
