"""The keys of lastgood.toml, with their types and defaults."""

import math
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct, field

from lastgood.config.channels import Deliver
from lastgood.config.cluster import QUEUE
from lastgood.config.judge import Gate, Judging
from lastgood.config.keep import Tiers
from lastgood.config.report import Probe, Query
from lastgood.units import Duration, Size

if TYPE_CHECKING:
    from lastgood.resilience.retry import Policy

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
DAY = 86400
_KEEP_SIZE = 10_000_000_000

# The keys that say what a job does, and the kind that each selects. jobs/kinds.py has how each kind runs.
KIND_OF_KEY = {
    "command": "command",
    "call": "call",
    "prompt": "prompt",
    "sql": "report",
    "sql_file": "report",
    "ask": "report",
    "queries": "report",
    "judge": "judge",
}
OWN_CODE = {"command", "call"}  # the kinds that run the user's program, and not one of lastgood's


class Validate(Struct, frozen=True, forbid_unknown_fields=True):
    min_bytes: Size = Size(0)
    """The least size on disk."""
    min_rows: Count = 0
    """The least number of records, or else of lines, keys or members."""
    columns: tuple[str, ...] = ()
    """Names that the header or first record must have, in any order and letter case."""
    contains: str | tuple[str, ...] = ()
    """Text that must occur, exactly. With a list, all of it."""
    schema: str | dict[str, Any] | None = None
    """A JSON Schema, as a table or the path of a file."""
    allow_empty: bool = False
    """Let an empty output pass, and do not hold one that has no rows."""
    format: str | None = None
    """Check it as another suffix. `"text"` and `"binary"` ask only that it is not blank."""
    max_shrink: Annotated[float, Meta(ge=0, le=1)] = 0.5
    """Hold an output that lost more than this share of its size. 1 turns that off."""
    unusual: Literal["hold", "tell", "allow"] = "hold"
    """An unusual night is held, published with a notice (`"tell"`), or only recorded."""
    ignore: tuple[str, ...] = ()
    """Columns, or files of a folder, that are not compared with history."""
    not_null: tuple[str, ...] = ()
    """Hold the night if one of these columns has an empty cell."""
    unique: tuple[str, ...] = ()
    """Hold the night if these columns, taken together, repeat. `diff` matches rows by them."""
    max_change: dict[str, Annotated[float, Meta(ge=0)]] = field(default_factory=dict)
    """For each column, the share by which its total may differ from the last good version's."""
    command: str | None = None
    """Shell text that gets the staged file as `$1`. Any exit status but 0 refuses it."""
    call: str | None = None
    """A `"module:function"` that gets its path, and refuses by raising or returning False or text."""
    judge: Gate | None = None
    """A model that scores the output, after the other checks."""


class Job(Struct, frozen=True, forbid_unknown_fields=True):
    # What it does: one of these.
    command: str | None = None
    """Shell text to run."""
    call: str | None = None
    """A Python function to run, as `"module:function"`."""
    prompt: str | None = None
    """A template to send to a model. The reply is the output."""
    sql: str | None = None
    """A report's query."""
    sql_file: str | None = None
    """A report's query in a UTF-8 file of up to 1 MB, read at each run."""
    ask: str | None = None
    """A question, from which a model writes the report's ClickHouse query."""
    queries: tuple[Query, ...] = ()
    """A report's several queries."""
    judge: Judging | None = None
    """A model's judgement of each item of an input."""
    description: str | None = None
    """What the job is for, in a line."""
    for_each: str | tuple[Any, ...] | Probe | None = None
    """Run once for each item of a list, a file or `{ sql = "..." }`."""
    # When.
    schedule: str | None = None
    """A cron line. With none, the job runs by hand or after its upstream."""
    timezone: str | None = None
    """The job's zone. By default its upstream's, or the project's."""
    after: tuple[str, ...] = ()
    """Jobs that must have succeeded first."""
    catch_up: Literal["latest", "all", "none"] = "latest"
    """Which slots run after downtime. `"all"` takes the newest 100."""
    date_offset: Annotated[int, Meta(ge=-3660, le=3660)] = 0
    """Days from the slot to the job's date: -1 is the day before. Dependants inherit it."""
    wait_for: str | Probe | None = None
    """A command or `{ sql = "..." }` that must succeed before the job starts."""
    wait_for_timeout: Duration = Duration(3600)
    """How long to wait for that, or for an upstream on another schedule."""
    skip_if: str | None = None
    """A command whose exit status 0 skips the slot."""
    lock: str | None = None
    """Jobs that name the same lock never run together."""
    once: bool = False
    """Never retry. A slot that has started runs again only by name, with `--force`."""
    queue: Annotated[str, Meta(pattern=QUEUE)] = "default"
    """Which workers of a cluster take the job."""
    approval: Literal["run", "publish"] | None = None
    """Ask a person before each run, or before each publish."""
    approval_timeout: Duration | None = None
    """Reject a decision that stays open this long."""
    # How.
    env: dict[str, str | int | float] = field(default_factory=dict)
    """Variables for the job, over the environment and the env file."""
    params: dict[str, Any] = field(default_factory=dict)
    """Values for the job's code, prompt or queries."""
    cwd: str = "."
    """The working folder."""
    shell: str = "bash -e -o pipefail"
    """What runs the command, with `-c`."""
    stdin: str | None = None
    """Text for the command's input."""
    venv: str | None = None
    """Your own Python environment. It runs a `call`, and goes first on a command's `PATH`."""
    timeout: Duration = Duration(3600)
    """The limit for one attempt, or `"none"`. Waits do not count."""
    max_memory: Size | None = None
    """Stop an attempt whose processes together use more."""
    max_log: Size = Size(10_000_000)
    """The limit for one attempt's log. Past it, the start and the last lines are kept."""
    retries: Annotated[int, Meta(ge=0, le=1000)] = 2
    """Further tries after the first. 0 means at most once, crashes included."""
    retry_delay: Duration = Duration(10)
    """The wait before each retry."""
    retry_backoff: Annotated[float, Meta(ge=1, le=100)] = 1
    """Multiplies that wait after each failure, up to `max_wait`."""
    retry_jitter: Duration = Duration(0)
    """Adds a random wait of up to this long."""
    max_wait: Duration = Duration(3600)
    """A server that asks for a longer wait counts as a fatal error."""
    # Models and reports.
    llm: str = "default"
    """Which `[llm.NAME]` the job uses."""
    clickhouse: str = "default"
    """Which `[clickhouse.NAME]` the job uses."""
    db: str | None = None
    """A `[db.NAME]` to use in place of ClickHouse."""
    period: Literal["day", "week", "month"] | None = None
    """What `{start}` and `{end}` span. By default a day. A week starts on Monday."""
    show_sql: bool | None = None
    """Whether a report shows its SQL. By default it does, unless it is delivered or is xlsx."""
    system: str | None = None
    """A system message for a prompt, or instructions for a summary."""
    max_tokens_per_run: Positive | None = None
    """A run's budget of tokens."""
    max_cost: Annotated[float, Meta(gt=0)] | None = None
    """A run's budget of money. Each model that it uses needs a `price`."""
    title: str | None = None
    """A report's heading. By default, the job's name."""
    summary: str | None = None
    """A question for a model to answer at the top of a report."""
    summary_llm: str | None = None
    """Another `[llm.NAME]` for the summary."""
    template: str | None = None
    """A Jinja file for a Markdown or HTML report."""
    # The output.
    output: str | None = None
    """A file, a `folder/` or an `s3://` object. It may hold `{date}` or `{date:%Y/%m}`."""
    append: bool = False
    """The job writes only its night's part, which is added to the file."""
    in_place: bool = False
    """The job writes to the destination itself, and a bad result is rolled back."""
    validate: Validate = Validate()
    """Your own rules for the output."""
    keep: Positive | Tiers = 30
    """How many versions the archive keeps: a number, or tiers."""
    keep_size: Size | None = None
    """Their total size, though two always stay. By default 10 GB, or no limit with tiers."""
    keep_outputs: Positive | Tiers | None = None
    """How many dated files stay at the destination. By default, all."""
    deliver: Deliver | None = None
    """Who is sent each accepted output."""
    heartbeat: str | None = None
    """A monitor's URL, to be told of each run."""

    @property
    def kind_keys(self) -> list[str]:
        """The keys of KIND_OF_KEY that are set. A checked job has exactly one."""
        return [key for key in KIND_OF_KEY if getattr(self, key)]

    @property
    def kind(self) -> str:
        return KIND_OF_KEY[self.kind_keys[0]]

    @property
    def own_code(self) -> bool:
        return self.kind in OWN_CODE

    @property
    def report_queries(self) -> tuple[Query, ...]:
        if self.sql or self.sql_file or self.ask:
            return (Query(sql=self.sql, sql_file=self.sql_file, ask=self.ask),)
        return self.queries

    def policy(self, retries: int | None = None) -> "Policy":
        """`retries` is a particular run's own number, if it has one."""
        from lastgood.resilience.retry import Policy

        retries = self.retries if retries is None else retries
        return Policy(retries, self.retry_delay, self.retry_backoff, self.retry_jitter, self.max_wait)

    @property
    def follows(self) -> tuple[str, ...]:
        """The upstreams whose slots it shares. With a schedule of its own, it only waits for them."""
        return () if self.schedule else self.after

    @property
    def shell_texts(self) -> dict[str, str]:
        """Each command that the job may run, by its key."""
        given = {
            "command": self.command,
            "wait_for": self.wait_for,
            "skip_if": self.skip_if,
            "validate.command": self.validate.command,
        }
        return {key: text for key, text in given.items() if text and isinstance(text, str)}

    @property
    def gated(self) -> bool:
        """Whether `skip_if`, or an upstream on another schedule, has a say before the job starts."""
        return bool(self.skip_if or (self.schedule and self.after))

    @property
    def size_limit(self) -> float:
        """The most bytes that its archive may take. With tiers, only a stated `keep_size` limits it."""
        if self.keep_size is not None:
            return self.keep_size
        return math.inf if isinstance(self.keep, Tiers) else _KEEP_SIZE

    @property
    def dated(self) -> bool:
        return "{date" in (self.output or "")

    @property
    def mode(self) -> str:
        if self.in_place:
            return "in_place"
        return "append" if self.append else "replace"

    @property
    def folder_output(self) -> bool:
        return bool(self.output and self.output.endswith("/"))


class Top(Struct, frozen=True, forbid_unknown_fields=True):
    """The keys above the first table."""

    timezone: str | None = None
    """An IANA zone for schedules and dates. By default, the host's."""
    state_dir: str = ".lastgood"
    """The folder of the ledger, the archive and the logs."""
    database: str | None = None
    """A `postgresql://` address for the ledger. By default it is SQLite, in `state_dir`."""
    workers: Annotated[int, Meta(ge=1, le=256)] = 4
    """How many attempts run at once. A waiting run takes no place."""
    env_file: str | None = None
    """A file of `NAME=value` lines. By default `.env`, if there is one."""
    include: tuple[str, ...] = ()
    """Files with more jobs, such as `"jobs/*.toml"`. A pattern must match something."""
    grace: Duration = Duration(30)
    """How long running attempts may go on after SIGTERM."""
    keep_logs: Duration = Duration(30 * DAY)
    """How long logs and rejected files are kept. A job keeps at most 10 rejected files."""
    keep_runs: Duration = Duration(400 * DAY)
    """How long outcomes are kept. A job's latest, and all of a `once` job's, stay for good."""
