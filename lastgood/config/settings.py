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
    min_rows: Count = 0
    columns: tuple[str, ...] = ()
    contains: str | tuple[str, ...] = ()
    schema: str | dict[str, Any] | None = None
    allow_empty: bool = False
    format: str | None = None
    max_shrink: Annotated[float, Meta(ge=0, le=1)] = 0.5
    unusual: Literal["hold", "tell", "allow"] = "hold"
    ignore: tuple[str, ...] = ()
    not_null: tuple[str, ...] = ()
    unique: tuple[str, ...] = ()
    max_change: dict[str, Annotated[float, Meta(ge=0)]] = field(default_factory=dict)
    command: str | None = None
    call: str | None = None
    judge: Gate | None = None


class Job(Struct, frozen=True, forbid_unknown_fields=True):
    # What it does: one of these.
    command: str | None = None
    call: str | None = None
    prompt: str | None = None
    sql: str | None = None
    sql_file: str | None = None
    ask: str | None = None
    queries: tuple[Query, ...] = ()
    judge: Judging | None = None
    description: str | None = None
    for_each: str | tuple[Any, ...] | Probe | None = None
    # When.
    schedule: str | None = None
    timezone: str | None = None
    after: tuple[str, ...] = ()
    catch_up: Literal["latest", "all", "none"] = "latest"
    date_offset: Annotated[int, Meta(ge=-3660, le=3660)] = 0
    wait_for: str | Probe | None = None
    wait_for_timeout: Duration = Duration(3600)
    skip_if: str | None = None
    lock: str | None = None
    once: bool = False
    queue: Annotated[str, Meta(pattern=QUEUE)] = "default"
    approval: Literal["run", "publish"] | None = None
    approval_timeout: Duration | None = None
    # How.
    env: dict[str, str | int | float] = field(default_factory=dict)
    params: dict[str, Any] = field(default_factory=dict)
    cwd: str = "."
    shell: str = "bash -e -o pipefail"
    stdin: str | None = None
    venv: str | None = None
    timeout: Duration = Duration(3600)
    max_memory: Size | None = None
    max_log: Size = Size(10_000_000)
    retries: Annotated[int, Meta(ge=0, le=1000)] = 2
    retry_delay: Duration = Duration(10)
    retry_backoff: Annotated[float, Meta(ge=1, le=100)] = 1
    retry_jitter: Duration = Duration(0)
    max_wait: Duration = Duration(3600)
    # Models and reports.
    llm: str = "default"
    clickhouse: str = "default"
    db: str | None = None
    period: Literal["day", "week", "month"] | None = None
    show_sql: bool | None = None
    system: str | None = None
    max_tokens_per_run: Positive | None = None
    max_cost: Annotated[float, Meta(gt=0)] | None = None
    title: str | None = None
    summary: str | None = None
    summary_llm: str | None = None
    template: str | None = None
    # The output.
    output: str | None = None
    append: bool = False
    in_place: bool = False
    validate: Validate = Validate()
    keep: Positive | Tiers = 30
    keep_size: Size | None = None
    keep_outputs: Positive | Tiers | None = None
    deliver: Deliver | None = None
    heartbeat: str | None = None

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
        """By their keys."""
        given = {
            "command": self.command,
            "wait_for": self.wait_for,
            "skip_if": self.skip_if,
            "validate.command": self.validate.command,
        }
        return {key: text for key, text in given.items() if text and isinstance(text, str)}

    @property
    def gated(self) -> bool:
        return bool(self.skip_if or (self.schedule and self.after))

    @property
    def size_limit(self) -> float:
        """Of its archive. Tiers are a promise, which only a limit that was stated too may cut short."""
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
    state_dir: str = ".lastgood"
    database: str | None = None
    workers: Annotated[int, Meta(ge=1, le=256)] = 4
    env_file: str | None = None
    include: tuple[str, ...] = ()
    grace: Duration = Duration(30)
    keep_logs: Duration = Duration(30 * DAY)
    keep_runs: Duration = Duration(400 * DAY)
