"""Where the page is served, and the token that opens it. The daemon imports this, so it stays light."""

import errno
import json
import os
import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import urlsplit

from lastgood.errors import Refused, UsageError

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Address:
    port: int
    url: str | None = None  # of a proxy or a tunnel in front of it
    host: str = LOOPBACK  # what it listens on

    def __post_init__(self) -> None:
        if not _is_ip_address(self.host):
            raise UsageError(f"--host {self.host} is not an IP address. In a container, give 0.0.0.0.")
        with suppress(ValueError):
            parts = urlsplit(self.url or f"http://{LOOPBACK}")
            bare = not (parts.path.strip("/") or parts.query or parts.fragment or parts.username)
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and bare:
                return
        raise UsageError(
            f"--url {self.url} is not an address such as https://jobs.example.org, with no path."
        )

    def answers_to(self, host_header: str) -> bool:
        """Another site can point a name of its own at this host. It cannot do that with an IP address."""
        try:
            name = urlsplit(f"//{host_header}").hostname or ""
        except ValueError:
            return False
        return name in ("localhost", urlsplit(self.url or "").hostname) or _is_ip_address(name)

    @property
    def exposed(self) -> bool:
        return not ip_address(self.host).is_loopback

    @property
    def origin(self) -> str:
        if self.url:
            return self.url.rstrip("/")
        if ip_address(self.host).is_unspecified:
            return f"http://{LOOPBACK}:{self.port}"
        if ":" in self.host:
            return f"http://[{self.host}]:{self.port}"
        return f"http://{self.host}:{self.port}"

    def link(self, state: Path) -> str:
        return f"{self.origin}/?token={token(state)}"

    def remember(self, state: Path) -> None:
        (state / "web-address").write_text(json.dumps([self.port, self.url, self.host]))

    def listen(self) -> socket.socket:
        where = (self.host, self.port)
        try:
            if ":" in self.host:
                both = ip_address(self.host).is_unspecified and socket.has_dualstack_ipv6()
                return socket.create_server(where, family=socket.AF_INET6, dualstack_ipv6=both)
            return socket.create_server(where)
        except OSError as error:
            if error.errno in (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT):
                raise Refused(f"--host {self.host} is not an address of this machine.") from None
            cause = os.strerror(error.errno or 0).lower()
            raise Refused(
                f"Port {self.port} cannot be used: {cause}. Choose another with --port. "
                "If this page is being served already, `lastgood web --link` prints its link."
            ) from None


def _is_ip_address(text: str) -> bool:
    try:
        ip_address(text)
    except ValueError:
        return False
    return True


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
