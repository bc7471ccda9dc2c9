"""The judge's review queue: the items that it was unsure of, for a person's verdict."""

from flask import Blueprint, g, request, url_for
from flask.typing import ResponseReturnValue

from lastgood.config.judge import Rubric
from lastgood.errors import UsageError
from lastgood.jobs.judge import reviews
from lastgood.runner import holds
from lastgood.storage.ledger.memos import Memos
from lastgood.web.pages import WHO, asked_start, done, project, render

views = Blueprint("reviews", __name__, url_prefix="/jobs/<job>/review")
_AT_ONCE = 20


def queues() -> dict[str, int]:
    """How many items wait, for each judge job that has some."""
    if "queues" not in g:
        judges = [name for name, job in project().config.jobs.items() if job.judge]
        counts = {name: reviews.count_waiting(Memos(project().ledger, name)) for name in judges}
        g.queues = {name: number for name, number in counts.items() if number}
    found: dict[str, int] = g.queues
    return found


def _rubric(job: str) -> Rubric:
    if rubric := project().config.job(job).judge:
        return rubric
    raise UsageError(f"{job} is not a judge job, so it has nothing to review.")


def _memos(job: str) -> Memos:
    _rubric(job)
    return Memos(project().ledger, job)


@views.get("")
def page(job: str) -> bytes:
    entries = reviews.waiting(_memos(job), _AT_ONCE + 1)
    return _list(job, entries, url_for(".page", job=job), judged=False)


@views.get("/given")
def given(job: str) -> bytes:
    start = asked_start()
    entries = reviews.given(_memos(job), start + _AT_ONCE + 1)[start:]
    return _list(job, entries, url_for(".given", job=job, start=start + _AT_ONCE), judged=True)


def _list(job: str, entries: list[reviews.Entry], more: str, judged: bool) -> bytes:
    return render(
        "review.html",
        job=job,
        judged=judged,
        question=reviews.question(_rubric(job)),
        counts=_counts(job),
        entries=entries[:_AT_ONCE],
        more=more if entries[_AT_ONCE:] else None,
        fields=reviews.fields,
    )


def _counts(job: str) -> dict[str, str]:
    counts = {
        "waiting": queues().get(job, 0),
        "given": reviews.count_given(_memos(job)),
        "all": len(holds.waiting(project())) + sum(queues().values()),  # as in the bar at the top
    }
    return {name: f"{number:,}" for name, number in counts.items()}


@views.post("")
def record(job: str) -> ResponseReturnValue:
    """The page's script asks for JSON, and gets the one card anew."""
    form, refusal = request.form, None
    notes = form.get("notes", "").strip()
    # A note that was not touched stays as it is now, which may not be as this tab shows it.
    typed = None if notes == form.get("seen_notes", "") else project().mask(notes)
    try:
        entry = reviews.record(
            _memos(job), form["item"], form["verdict"], WHO, typed, seen=form.get("seen") or None
        )
    except reviews.AlreadyJudged as conflict:
        entry, refusal = conflict.review, str(conflict)
    if request.accept_mimetypes.best == "application/json":
        card = render("entry.html", job=job, entry=entry, refusal=refusal, typed=typed, fields=reviews.fields)
        return {"html": card.decode(), "counts": _counts(job)}
    if refusal:
        return done(refusal, kind="bad")
    return done(f"Kept: {entry['verdict']}. It counts from the next run of {job}.")
