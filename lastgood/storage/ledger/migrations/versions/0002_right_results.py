"""Gaps, profiles, and the parts of appended files."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_MOST_PARTS = 500
_runs = sa.table(
    "runs",
    *(sa.column(name) for name in ("id", "job", "trigger", "status", "output", "note")),
    sa.column("slot", sa.DateTime()),
    sa.column("date", sa.Date()),
    sa.column("published", sa.Boolean()),
    sa.column("error", sa.JSON()),
)
_versions = sa.table(
    "versions",
    *(sa.column(name) for name in ("id", "job", "origin", "size", "run")),
    sa.column("slot", sa.DateTime()),
    sa.column("notes", sa.JSON()),
)


def upgrade() -> None:
    gaps = op.create_table(
        "gaps",
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("slot", sa.DateTime(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("output", sa.Text()),
        sa.Column("owed", sa.Boolean(), nullable=False),
        sa.Column("why", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("job", "slot", "kind"),
    )
    op.create_table(
        "profiles",
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("slot", sa.DateTime(), nullable=False),
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("approved", sa.Boolean(), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("job", "slot"),
    )
    op.add_column("runs", sa.Column("findings", sa.JSON(none_as_null=True)))
    op.add_column("notices", sa.Column("recipient", sa.Text()))
    op.create_index("destinations_by_output", "destinations", ["output"])
    with op.batch_alter_table("members") as members:
        members.drop_column("worker")
    db = op.get_bind()
    op.bulk_insert(gaps, _latest_failures(db))
    _describe_parts(db)


def _latest_failures(db: sa.Connection) -> list[dict[str, Any]]:
    """A job that was red stays so until its next success. Its older failures are let be."""
    found = []
    for job in db.scalars(sa.select(_runs.c.job).distinct()).all():
        nights = sa.select(_runs).where(_runs.c.job == job, _runs.c.trigger.not_in(("proposal", "restore")))
        run = db.execute(nights.order_by(_runs.c.slot.desc(), _runs.c.id.desc()).limit(1)).first()
        if run and run.status in ("failed", "missed"):
            why = run.error["message"] if run.error else run.note or ""
            about = {"job": job, "slot": run.slot, "date": run.date, "output": run.output}
            found.append({**about, "kind": run.status, "owed": False, "why": why})
    return found


def _describe_parts(db: sa.Connection) -> None:
    """Format 0001 knew only where a version's own part starts. Earlier nights are somewhere before that."""
    versions = db.execute(sa.select(_versions)).all()
    appended = {version.job for version in versions if "appended_at" in version.notes}
    dates = {}
    for job in appended:
        published = sa.select(_runs).where(
            _runs.c.job == job, _runs.c.published, _runs.c.trigger != "restore"
        )
        dates[job] = {run.slot: run.date for run in db.execute(published.order_by(_runs.c.slot))}
    for version in versions:
        notes = dict(version.notes)
        start = notes.pop("appended_at", None)
        if version.job not in appended or (start is None and version.origin != "found"):
            continue
        parts = {slot: _part(slot, day) for slot, day in dates[version.job].items() if slot <= version.slot}
        if start is not None:
            day = db.scalar(sa.select(_runs.c.date).where(_runs.c.id == version.run)) or version.slot.date()
            parts[version.slot] = _part(version.slot, day, start, version.size)
        listed = [parts[slot] for slot in sorted(parts)]
        notes["layout"] = {"parts": listed[-_MOST_PARTS:], "complete": len(listed) <= _MOST_PARTS}
        db.execute(sa.update(_versions).where(_versions.c.id == version.id).values(notes=notes))


def _part(slot: Any, day: Any, start: int | None = None, end: int | None = None) -> list[Any]:
    return [f"{slot.isoformat()}Z", day.isoformat(), None if start is None else [start, end]]
