"""The judge's review queue: the items that it was unsure of, for a person's verdict."""

from flask import Blueprint, g, request, url_for
from flask.typing import ResponseReturnValue

from lastgood.errors import UsageError
from lastgood.jobs.judge import reviews
from lastgood.storage.ledger.memos import Memos
from lastgood.web.pages import WHO, done, project, render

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


def _memos(job: str) -> Memos:
    if not project().config.job(job).judge:
        raise UsageError(f"{job} is not a judge job, so it has nothing to review.")
    return Memos(project().ledger, job)


@views.get("")
def page(job: str) -> bytes:
    memos = _memos(job)
    # The last verdict stays in view, so that a slip of the finger can be put right.
    last = memos.get(reviews.REVIEWED, key := request.args.get("last", ""))
    return render(
        "review.html",
        job=job,
        entries=reviews.waiting(memos, _AT_ONCE),
        total=queues().get(job, 0),
        last=last and {"id": key, **last},
    )


@views.post("")
def record(job: str) -> ResponseReturnValue:
    form = request.form
    notes = project().mask(form.get("notes", "").strip())
    kept = reviews.record(_memos(job), form["item"], form["verdict"], WHO, notes)
    return done(
        f"Kept: {kept['verdict']}. It counts from the next run of {job}.",
        url_for(".page", job=job, last=kept["id"]),
    )
