"""The ledger's tables. rows.py says what the columns mean. A change here needs a migration and a REVISION."""

from datetime import UTC, datetime
from typing import Any

import msgspec
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Float,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    text,
)

from lastgood.resilience.history.structs import Finding
from lastgood.series import Series, named
from lastgood.storage.ledger.rows import Fault, Notes, Options, Usage

REVISION = "0002"
EVENTFUL = "(status != 'succeeded' OR attempts > 1)"  # a query must say just this to use `eventful_runs`


class Instant(TypeDecorator[datetime]):
    """Stored as naive UTC: SQLite would drop an offset without converting."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class SeriesName(TypeDecorator[Series]):
    """The `job` column holds a series, by the name that people know it by."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Series | None, dialect: Any) -> str | None:
        return None if value is None else str(value)

    def process_result_value(self, value: str | None, dialect: Any) -> Series | None:
        return None if value is None else named(value)


Data = JSON(none_as_null=True)


class Typed(TypeDecorator[Any]):
    """JSON that is read back as one kind of value."""

    impl = JSON
    cache_ok = True

    def __init__(self, kind: type[Any]) -> None:
        super().__init__(none_as_null=True)
        self.kind = kind

    def process_bind_param(self, value: Any, dialect: Any) -> Any:
        return msgspec.to_builtins(value)

    def process_result_value(self, value: Any, dialect: Any) -> Any:
        return None if value is None else msgspec.convert(value, self.kind)


metadata = MetaData()

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("job", SeriesName, nullable=False),
    Column("slot", Instant, nullable=False),
    Column("date", Date, nullable=False),
    Column("trigger", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("attempts", Integer, nullable=False, default=0),
    Column("failures", Integer, nullable=False, default=0),
    Column("created_at", Instant, nullable=False),
    Column("started_at", Instant),
    Column("finished_at", Instant),
    Column("not_before", Instant),
    Column("output", Text),
    Column("version", Integer),
    Column("published", Boolean, nullable=False, default=False),
    Column("error", Typed(Fault)),
    Column("note", Text),
    Column("options", Typed(Options), nullable=False, default=Options()),
    Column("owner", Text),
    Column("claim", Text),
    Column("lock", Text),
    Column("dirty", Boolean, nullable=False, default=False),
    Column("seen", Integer),
    Column("cancel", Boolean, nullable=False, default=False),
    Column("findings", Typed(tuple[Finding, ...])),
    Index("runs_by_job", "job", "slot", "id"),
    Index("runs_by_job_and_id", "job", "id"),
    Index("runs_by_status", "status", "job"),
    Index("runs_by_outcome", "job", "status", "slot", "trigger"),
    Index("eventful_runs", "job", "slot", info={"only": text(EVENTFUL)}),
    sqlite_autoincrement=True,
)
for _name, _columns, _only in (
    ("one_run_a_slot", ("job", "slot"), "\"trigger\" = 'schedule'"),
    ("one_attempt_a_job", ("job",), "status = 'running'"),
    ("one_holder_a_lock", ("lock",), "status = 'running'"),
):
    # Added by name: `postgresql_where=` would import that whole dialect into every command.
    runs.append_constraint(Index(_name, *_columns, unique=True, info={"only": text(_only)}))

attempts = Table(
    "attempts",
    metadata,
    Column("run", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("host", Text, nullable=False),
    Column("started_at", Instant, nullable=False),
    Column("finished_at", Instant),
    Column("error", Typed(Fault)),
    Column("wait", Float),
    Column("log", Text, nullable=False),
    Column("rejected", Text),
    Column("usage", Typed(Usage)),
    Index("failed_attempts", "finished_at", info={"only": text("error IS NOT NULL")}),
)

jobs = Table(
    "jobs",
    metadata,
    Column("name", Text, primary_key=True),
    Column("schedule", Text),
    Column("cursor", Instant),
    Column("paused", Boolean, nullable=False, default=False),
)

versions = Table(
    "versions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("job", SeriesName, nullable=False),
    Column("name", Text, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("records", BigInteger),
    Column("origin", Text, nullable=False),
    Column("valid", Boolean, nullable=False),
    Column("slot", Instant, nullable=False),
    Column("output", Text),
    Column("run", Integer),
    Column("notes", Typed(Notes), nullable=False, default=Notes()),
    Column("created_at", Instant, nullable=False),
    Index("versions_by_name", "job", "name", unique=True),
    sqlite_autoincrement=True,
)

history = Table(
    "history",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("job", SeriesName, nullable=False),
    Column("version", Integer, nullable=False),
    Column("event", Text, nullable=False),
    Column("slot", Instant, nullable=False),
    Column("output", Text, nullable=False),
    Column("back_to", Integer),
    Index("history_by_job", "job", "slot", "id"),
    sqlite_autoincrement=True,
)

destinations = Table(
    "destinations",
    metadata,
    Column("job", SeriesName, primary_key=True),
    Column("output", Text, primary_key=True),
    Column("version", Integer, nullable=False),
    Column("slot", Instant, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("signature", Text),
    Column("since", Instant, nullable=False),
    Index("destinations_by_slot", "job", "slot"),
    Index("destinations_by_output", "output"),
)

gaps = Table(
    "gaps",
    metadata,
    Column("job", SeriesName, primary_key=True),
    Column("slot", Instant, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("date", Date, nullable=False),
    Column("output", Text),
    Column("owed", Boolean, nullable=False),
    Column("why", Text, nullable=False),
)

profiles = Table(
    "profiles",
    metadata,
    Column("job", SeriesName, primary_key=True),
    Column("slot", Instant, primary_key=True),
    Column("date", Date, nullable=False),
    Column("approved", Boolean, nullable=False),
    Column("summary", Text, nullable=False),
)

decisions = Table(
    "decisions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("job", SeriesName, nullable=False),
    Column("run", Integer, nullable=False),
    Column("kind", Text, nullable=False),
    Column("why", Text, nullable=False),
    Column("version", Integer),
    Column("created_at", Instant, nullable=False),
    Column("expires_at", Instant),
    Column("outcome", Text),
    Column("decided_by", Text),
    Column("decided_at", Instant),
    Index("decisions_by_outcome", "outcome", "job"),
    Index("decisions_by_run", "run"),
    sqlite_autoincrement=True,
)

# The outbox. A notice stays until every channel of its audience has had it.
notices = Table(
    "notices",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("audience", Text, nullable=False),  # people, cards, recipients, heartbeat
    Column("kind", Text, nullable=False),
    Column("job", Text),
    Column("run", Integer),
    Column("decision", Integer),
    Column("text", Text, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("recipient", Text),  # a member's own; else it is for those that the configuration names
    sqlite_autoincrement=True,
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("notice", Integer, primary_key=True),
    Column("channel", Text, primary_key=True),
    Column("tries", Integer, nullable=False),
    Column("sent", Boolean, nullable=False),
    Column("parts", Data),  # digests of the recipients or pieces that have gone, while others have not
)

# How each channel's last round went.
channels = Table(
    "channels",
    metadata,
    Column("key", Text, primary_key=True),  # a digest: the URL is a secret
    Column("seen", Integer, nullable=False),  # the newest notice at the time
    Column("failures", Integer, nullable=False),  # rounds in a row
    Column("retry_at", Instant),
    Column("stated", Boolean, nullable=False),  # the service itself asked for this wait
    Column("error", Text),
)

# What has gone wrong and was told, so that repeats are folded and recovery is noticed.
troubles = Table(
    "troubles",
    metadata,
    Column("job", Text, primary_key=True),  # empty for the project's own
    Column("kind", Text, primary_key=True),
    Column("times", Integer, nullable=False),
    Column("folded", Integer, nullable=False),  # since the last notice
    Column("since", Instant, nullable=False),
    Column("slot", Instant, nullable=False),
    Column("told", Data, nullable=False),  # when, for each way of failing
)

# Telegram messages that have buttons. A button carries only its card's token and its own number.
cards = Table(
    "cards",
    metadata,
    Column("token", Text, primary_key=True),
    Column("chat", BigInteger, nullable=False),
    Column("message", BigInteger),  # unknown until Telegram answers
    Column("decision", Integer),
    Column("actions", Data, nullable=False),
    Column("used", Boolean, nullable=False, default=False),
    Column("expires_at", Instant),
)

# The processes of a cluster.
members = Table(
    "members",
    metadata,
    Column("key", Text, primary_key=True),  # the start of its leases' tokens
    Column("facts", Data, nullable=False),  # role, queues, host, pid, version, digest, started_at, machine
    Column("steady_since", Float, nullable=False),  # it reported with no break between these two,
    Column("steady_until", Float, nullable=False),  # in seconds on the database's clock
)

memos = Table(
    "memos",
    metadata,
    Column("job", Text, primary_key=True),
    Column("topic", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", JSON, nullable=False),
    Column("written_at", Instant, nullable=False),
)
