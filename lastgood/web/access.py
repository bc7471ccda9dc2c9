"""Who may ask, and from where: the token, the signed cookie, and the checks against cross-site requests."""

import hashlib
import hmac
import secrets
from datetime import timedelta
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

from flask import Flask, Request, Response, abort, g, redirect, request, session
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from flask.typing import ResponseReturnValue

from lastgood.web.address import LOOPBACK, Address, token
from lastgood.web.pages import own_address, render

_OPEN_TO_ALL = ("static", "monitoring.health")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class _Sessions(SecureCookieSessionInterface):
    """Signed with the token as it is now: a restart keeps a sign-in, and a new token ends it."""

    def __init__(self, state: Path, address: Address) -> None:
        self.state, self.address = state, address

    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        app.secret_key = token(self.state)
        return super().open_session(app, request)

    def get_cookie_secure(self, app: Flask) -> bool:
        return self.address.origin.lower() == f"https://{request.headers.get('Host', '').lower()}"


def protect(app: Flask, state: Path, address: Address) -> None:
    app.session_interface = _Sessions(state, address)
    app.config.update(
        # Cookies ignore the port, so each project names its own.
        SESSION_COOKIE_NAME=f"lastgood-{hashlib.sha256(bytes(state)).hexdigest()[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=timedelta(days=90),
    )

    @app.before_request
    def admit() -> ResponseReturnValue | None:
        bearer = request.authorization.token if request.authorization else None
        has_token = bool(bearer and _same(bearer, token(state)))
        # No browser adds the token by itself, so Prometheus may use any name, such as a container's.
        if not has_token and not address.answers_to(request.headers.get("Host", LOOPBACK)):
            return "This host name is not the page's. Behind a proxy, start it with --url.\n", 400
        if request.endpoint in _OPEN_TO_ALL:
            return None
        reading = request.method in ("GET", "HEAD")
        if not reading and _cross_site(address):
            abort(403, "That request came from another site, so nothing was done.")
        if (offered := request.values.get("token")) is not None:
            return _sign_in(offered.rpartition("token=")[2].strip(), token(state))
        if "csrf" not in session and not (reading and has_token):
            return _ask_for_token()
        if not reading and not _same(request.form.get("csrf", ""), session["csrf"]):
            abort(403, "That form is not from this sign-in, so nothing was done. Reload the page.")
        g.admitted = True
        return None

    @app.after_request
    def harden(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response


def _same(offered: str, wanted: str) -> bool:
    return hmac.compare_digest(offered.encode(), wanted.encode())


def _cross_site(address: Address) -> bool:
    """Another port of this host counts as another site, though SameSite lets it send the cookie."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site != "same-origin"
    origin = request.headers.get("Origin")
    return origin is not None and origin != address.origin and urlsplit(origin).netloc != request.host


def _sign_in(offered: str, wanted: str) -> ResponseReturnValue:
    if _same(offered, wanted):
        session.permanent = True
        session["csrf"] = session.get("csrf") or secrets.token_hex(16)
    elif "csrf" not in session:
        return _ask_for_token(wrong=True)
    # On to the same page, with the token out of the address bar.
    rest = urlencode([pair for pair in request.args.items() if pair[0] != "token"])
    return redirect(_here(rest), 303)


def _here(query: str = "") -> str:
    path = quote(own_address(request.path))
    return own_address(path, query)


def _ask_for_token(wrong: bool = False) -> ResponseReturnValue:
    back = _here() if request.method == "GET" or wrong else "/"
    return render("sign_in.html", wrong=wrong, back=back), 401, {"WWW-Authenticate": "Bearer"}
