"""Where the page is served, and the token that opens it. The daemon imports this, so it stays light."""

import json
import os
import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import urlsplit

from lastgood.errors import Refused, UsageError

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Address:
    port: int
    url: str | None = None  # of a proxy or a tunnel in front of it

    def __post_init__(self) -> None:
        with suppress(ValueError):
            parts = urlsplit(self.url or f"http://{LOOPBACK}")
            bare = not (parts.path.strip("/") or parts.query or parts.fragment or parts.username)
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and bare:
                return
        raise UsageError(
            f"--url {self.url} is not an address such as https://jobs.example.org, with no path."
        )

    @property
    def public_host(self) -> str | None:
        return urlsplit(self.url).hostname if self.url else None

    @property
    def origin(self) -> str:
        return (self.url or f"http://{LOOPBACK}:{self.port}").rstrip("/")

    def link(self, state: Path) -> str:
        return f"{self.origin}/?token={token(state)}"

    def remember(self, state: Path) -> None:
        (state / "web-address").write_text(json.dumps([self.port, self.url]))

    def listen(self) -> socket.socket:
        try:
            return socket.create_server((LOOPBACK, self.port))
        except OSError as error:
            cause = os.strerror(error.errno or 0).lower()
            raise Refused(
                f"Port {self.port} cannot be used: {cause}. Choose another with --port. "
                "If this page is being served already, `lastgood web --link` prints its link."
            ) from None


def served_at(state: Path) -> Address | None:
    """Where the page was last served, for `web --link`."""
    with suppress(OSError, ValueError):
        return Address(*json.loads((state / "web-address").read_text()))
    return None


def token(state: Path) -> str:
    """It is kept in the state folder, so that a link and a sign-in outlast a restart."""
    file = state / "web-token"
    if not file.exists():
        _write(file, replace=False)
    if len(found := file.read_text(errors="replace").strip()) < 32:
        raise Refused(f"{file} does not hold a token. Make a new one: lastgood web --new-token")
    return found


def renew_token(state: Path) -> None:
    """Signs everyone out, also of a page that is being served."""
    _write(state / "web-token", replace=True)


def _write(file: Path, replace: bool) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile("w", dir=file.parent, delete=False) as draft:  # readable by its owner only
        draft.write(secrets.token_hex(20) + "\n")
        draft.flush()
        os.fsync(draft.fileno())
    if replace or not file.exists():
        Path(draft.name).replace(file)
    else:
        Path(draft.name).unlink()
