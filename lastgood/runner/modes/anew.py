"""An appended file that is gone comes back from the archive, unless a person has dismissed its loss."""

import msgspec
from msgspec import Struct

from lastgood.runner.project import Project
from lastgood.series import Series
from lastgood.storage.ledger import history, memos
from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.rows import HistoryRow

_TOPIC = "anew"


class Start(Struct, frozen=True):
    after: int  # the last entry of the history before it
    output: str | None  # the one file that starts anew. None if no file of the job was left


def note(project: Project, db: Transaction, stood: list[HistoryRow]) -> None:
    """`stood` is a series' history, whose last file is gone."""
    last, config = stood[-1], project.config
    days = {config.date_of(last.job, entry.slot) for entry in stood}
    outputs = {project.output_of(last.series, day, db) for day in days}
    some_left = any(output and project.destination(output).size() is not None for output in outputs)
    start = Start(last.id, last.output if some_left else None)
    memos.put(db, last.job, _TOPIC, {last.series.member: msgspec.to_builtins(start)})


def start_of(db: Reader, series: Series) -> Start | None:
    stored = memos.get(db, series.job, _TOPIC, series.member)
    return msgspec.convert(stored, Start) if stored else None


def abandoned(db: Reader, series: Series, output: str | None) -> set[int]:
    """The versions that a file at this output is not made from. With no output, that no file is."""
    start = start_of(db, series)
    if start is None or start.output not in (None, output):
        return set()
    entries = history.stood(db, series)
    since = {entry.version for entry in entries if entry.id > start.after}
    return {entry.version for entry in entries} - since
