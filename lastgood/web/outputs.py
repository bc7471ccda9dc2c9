"""Versions and rejected outputs: view, download, diff and restore. An address names a row, never a path."""

from pathlib import Path
from typing import Any

from flask import Blueprint, abort, g, request, url_for
from flask.typing import ResponseReturnValue

from lastgood import operations
from lastgood.review import offers, waits
from lastgood.review.diff import pairs
from lastgood.runner import archives
from lastgood.storage.ledger import attempts, versions
from lastgood.storage.ledger.rows import Version
from lastgood.web import diffs, files
from lastgood.web.background import ensure_runner
from lastgood.web.pages import WHO, can_start, done, project, render
from lastgood.web.preview import preview

views = Blueprint("outputs", __name__)
_DIFF_LINES, _DIFF_SECONDS = 1000, 30


@views.get("/versions/<int:version>", defaults={"how": "view"})
@views.get("/versions/<int:version>/<any(raw, download):how>")
def version(version: int, how: str) -> ResponseReturnValue:
    found = _version(version)
    listed = next(
        (one for one in versions.listing(project().ledger, found.series) if one.id == version), found
    )
    name = Path(found.output or f"{found.series.file_name}-{found.name}").name
    return _serve(archives.path(project(), found), name, how, job=str(found.series), version=listed)


@views.get("/runs/<int:run>/rejected/<int:attempt>", defaults={"how": "view"})
@views.get("/runs/<int:run>/rejected/<int:attempt>/<any(raw, download):how>")
def rejected(run: int, attempt: int, how: str) -> ResponseReturnValue:
    found = project().run(run)
    tried = next((one for one in attempts.of(project().ledger, [run]) if one.number == attempt), None)
    if not tried or not tried.rejected:
        abort(404, "That attempt left no rejected output.")
    path = project().config.state / tried.rejected
    return _serve(
        path,
        path.name,
        how,
        job=str(found.series),
        attempt=tried,
        trial=found.trigger == "trial" and not tried.error,
    )


@views.get("/versions/<int:version>/diff")
def diff(version: int) -> bytes:
    new = _version(version)
    wanted = request.args.get("old", type=int)
    old = archives.named(project(), new.series, wanted) if wanted else pairs.previous(project(), new)
    listing = versions.listing(project().ledger, new.series)
    return render(
        "diff.html",
        job=str(new.series),
        version=next((one for one in listing if one.id == version), new),
        diff=old and diffs.compare(old, new, _DIFF_LINES, _DIFF_SECONDS),
        others=[one for one in listing if one.id != version][:500],
    )


@views.post("/versions/<int:version>/restore")
def restore(version: int) -> ResponseReturnValue:
    series = _version(version).series
    made = operations.restore(project(), str(series), version, by=WHO, patience=2)
    undo = f" To undo it, restore version {made.replaced}." if made.replaced else ""
    config = project().config
    if (config.dependants[series.job] or config.waiters[series.job]) and can_start():
        ensure_runner(project())  # they may have been queued, to be rebuilt
    said = f"{made.output} now holds version {version}.{undo} {made.outdated or ''}".strip()
    return done(said, url_for("jobs.page", job=series), "warn" if made.outdated else "ok")


def in_place(version: Version) -> bool:
    """A page asks twice, and the answer may take reading the file."""
    known: dict[int, bool] = g.setdefault("in_place", {})
    if version.id not in known:
        known[version.id] = offers.in_place(project(), version)
    return known[version.id]


def restore_to(version: Version) -> str | None:
    """Where its Restore button would put it. None if there is to be no button."""
    if "running" not in g:  # a page shows the versions of one job
        g.running = any(run.status == "running" for run in waits.under_way(project(), version.series, 0))
    output = None if g.running else offers.restore_to(project(), version)
    return None if output == version.output and in_place(version) else output


def _version(version: int) -> Version:
    found = versions.get(project().ledger, version)
    if found is None:
        abort(404, f"There is no version {version}; it may be pruned.")
    return found


def _serve(output: Path, name: str, how: str, **facts: Any) -> ResponseReturnValue:
    inner = request.args.get("file", "")
    path = files.member(output, inner)
    if how == "raw":
        return files.sandboxed(path)
    if how == "download":
        return files.download(path, path.name if inner else name)

    def address(how: str = "view", file: str = inner, **more: Any) -> str:
        given: dict[str, Any] = {**(request.view_args or {}), "how": how, "file": file or None, **more}
        return url_for(request.endpoint or "", **given)

    as_text = "text" in request.args
    shown: dict[str, Any] = {"name": inner or name, "inner": inner, "address": address, "as_text": as_text}
    shown["size"] = path.stat().st_size if path.is_file() else None
    return render("output.html", preview=preview(path, as_text), **shown, **facts)
