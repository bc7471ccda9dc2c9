"""What every view needs: the request's project, rendering, and the way back after an action."""

from typing import Any
from urllib.parse import urlsplit

from flask import flash, g, redirect, render_template, request
from werkzeug import Response

from lastgood.errors import Refused
from lastgood.logs import printable
from lastgood.runner.project import Project

WHO = "the web page"  # as decisions and restores record it


def project() -> Project:
    found: Project = g.grid.project
    return found


def shown(text: object) -> str:
    """Text from a job, its data or a model, with no secret and no control code in it."""
    return printable(project().mask("" if text is None else str(text)))


def render(template: str, **values: Any) -> bytes:
    return render_template(template, **values).encode(errors="replace")


def done(message: str, to: str | None = None, kind: str = "ok") -> Response:
    """End an action: say what happened, on the page that it came from or on another."""
    flash(shown(message)[:600], kind)  # it travels in the cookie
    came = urlsplit(request.referrer or "")
    return redirect(to or own_address(came.path, came.query), 303)


def own_address(path: str, query: str = "") -> str:
    """An address on this site. One that began with two slashes would name another."""
    path = "/" + path.lstrip("/\\")
    return f"{path}?{query}" if query else path


def asked_start() -> int:
    """How many entries of a long list the request wants skipped."""
    return max(0, request.args.get("start", 0, type=int))


def can_start() -> bool:
    """With no daemon, a run is carried out by a new process, which has to read the configuration."""
    return not g.config_fault or bool(project().daemons())


def require_runner() -> None:
    if not can_start():
        raise Refused("Nothing was started: mend the configuration first.")
