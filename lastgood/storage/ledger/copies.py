"""What the ledger knows of the off-site copy. It is kept among the project's own memos."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct, structs
from sqlalchemy import func, select

from lastgood.storage.ledger import memos, reading, schema
from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.rows import OPEN, Version
from lastgood.storage.ledger.schema import decisions, gaps, history, jobs, runs, versions

_MIRROR, _COPIES, _PRUNED = "offsite", "offsite-copies", "offsite-pruned"


class Mirror(Struct, frozen=True):
    """This state folder's own folder in the store, and how the last pass went."""

    folder: str = ""
    writer: str = ""  # who made it, and for which keys: no other writes there
    head: str = ""  # the key of the newest copy of the ledger
    head_sha256: str = ""
    next_head: str = ""  # one that may or may not have arrived
    continues: tuple[str, ...] = ()  # the heads of the folders that this history came from
    url: str = ""
    apart: bool = False  # that was on another disk
    mark: str = ""  # of all that the last whole pass covered
    copied_at: datetime | None = None
    fault: str | None = None
    recovered: int = 0  # versions up to this one are fetched as they are needed
    identity: str | None = None  # the path of the file that decrypts them


class Copy(Struct, frozen=True):
    """One version in the store."""

    key: str
    size: int  # of the object, as is the hash
    sha256: str
    mode: int
    is_folder: bool
    recipients: tuple[str, ...]
    results: str | None  # the key of the data that it was rendered from


def name_of(version: Version) -> str:
    """Its path below the archive."""
    return f"{version.series.file_name}/{version.name}"


def mirror(db: Reader) -> Mirror:
    return msgspec.convert(memos.get(db, "", _MIRROR, "mirror") or {}, Mirror)


def change(db: Transaction, **values: Any) -> Mirror:
    changed = structs.replace(mirror(db), **values)
    memos.put(db, "", _MIRROR, {"mirror": msgspec.to_builtins(changed)})
    return changed


def of(db: Reader, version: Version) -> Copy | None:
    found = memos.get(db, "", _COPIES, name_of(version))
    return msgspec.convert(found, Copy) if found else None


def every(db: Reader) -> dict[str, Copy]:
    """By name_of()."""
    return msgspec.convert(_topic(db, _COPIES), dict[str, Copy])


def put(db: Transaction, version: Version, copy: Copy) -> None:
    memos.put(db, "", _COPIES, {name_of(version): msgspec.to_builtins(copy)})


def distrust(db: Transaction, version: Version) -> None:
    """Have the next pass send it again."""
    memos.forget(db, "", _COPIES, name_of(version))
    change(db, mark="")


def note_pruned(db: Transaction, gone: Collection[Version]) -> None:
    """Nothing else ever has a version deleted from the store."""
    memos.put(db, "", _PRUNED, {name_of(version): True for version in gone})


def pruned(db: Reader) -> list[str]:
    return list(_topic(db, _PRUNED))


def forget(db: Transaction, names: Collection[str]) -> None:
    for name in names:
        memos.forget(db, "", _COPIES, name)
        memos.forget(db, "", _PRUNED, name)


def all_versions(db: Reader) -> list[Version]:
    """Newest first."""
    return reading.every(db, Version, reading.select_rows(Version, versions).order_by(versions.c.id.desc()))


def progress(db: Reader) -> str:
    """Changes whenever something has happened that the copy should have. It reads only indexes and ends."""
    is_open = runs.c.status.in_(OPEN)
    figures = (
        select(func.max(runs.c.id)),
        select(func.count()).where(is_open),
        select(func.sum(runs.c.attempts)).where(is_open),
        select(func.max(versions.c.id)),
        select(func.max(history.c.id)),
        select(func.max(decisions.c.id)),
        select(func.count()).where(decisions.c.outcome.is_(None)),
        select(func.count()).select_from(gaps),
        select(func.count()).where(jobs.c.paused),
    )
    [row] = reading.raw(db, select(*(figure.scalar_subquery() for figure in figures)))
    return " ".join(str(figure or 0) for figure in row)


def _topic(db: Reader, topic: str) -> dict[str, Any]:
    column = schema.memos.c
    query = select(column.key, column.value).where(column.job == "", column.topic == topic)
    return {row.key: row.value for row in reading.raw(db, query)}
