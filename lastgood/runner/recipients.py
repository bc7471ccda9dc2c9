"""Who is sent a run's output. Nobody is sent the same night's bytes twice."""

from hashlib import sha256

from msgspec import Struct, structs

from lastgood.config import fields
from lastgood.config.channels import Deliver
from lastgood.config.config import Config
from lastgood.runner import nights
from lastgood.storage.ledger import runs, versions
from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.rows import RunRow

EVERYONE = ""  # the recipients that the job names itself, as opposed to a member's own
_DIGEST = 16  # characters


class Delivery(Struct, frozen=True):
    to: str
    corrects: bool  # they have had other bytes for this night


def of(config: Config, db: Transaction, run: RunRow) -> list[Delivery]:
    """For a run that has just succeeded. It is noted in the run that they get it."""
    found = due(config, db, run)
    if found and (version := versions.get(db, run.version)):
        sent = {_mark(one.to): version.sha256[:_DIGEST] for one in found}
        runs.change(db, run.id, options=structs.replace(run.options, sent=sent))
    return found


def due(config: Config, db: Reader, run: RunRow) -> list[Delivery]:
    job = config.jobs.get(run.job)
    if job is None or job.deliver is None or not is_delivered(job.deliver, run):
        return []
    if job.for_each and not run.series.member:
        return []
    everyone = _everyone(job.deliver.recipients, job.params | run.options.params, bool(job.for_each))
    version = versions.get(db, run.version)
    if version is None:
        return [Delivery(to, corrects=False) for to in everyone]
    had = _sent_before(config, db, run)
    digest = version.sha256[:_DIGEST]
    return [Delivery(to, corrects=_mark(to) in had) for to in everyone if had.get(_mark(to)) != digest]


def is_delivered(deliver: Deliver, run: RunRow) -> bool:
    if not run.counts:
        return False
    if run.options.deliver is not None:
        return run.options.deliver
    shelved = run.version and not run.published
    return deliver.backfills or not (run.trigger == "backfill" or shelved)


def _everyone(entries: tuple[str, ...], params: dict[str, object], has_items: bool) -> list[str]:
    found = []
    for entry in entries:
        if not (has_items and fields.is_personal(entry)):
            found.append(EVERYONE)
            continue
        try:
            found += fields.addresses(entry, params)
        except fields.BadField:  # `deliver` was edited after the list was read
            continue
    return list(dict.fromkeys(found))


def _sent_before(config: Config, db: Reader, run: RunRow) -> dict[str, str]:
    by_date = not config.schedule(run.job) or nights.is_daily(config, run.job, run.slot)
    had: dict[str, str] = {}
    for earlier in runs.of_date(db, run) if by_date else runs.at(db, run.series, run.slot):
        had |= earlier.options.sent
    return had


def _mark(to: str) -> str:
    return sha256(to.casefold().encode()).hexdigest()[:12]
