"""A report's `ask`: run the pinned query, or have one written, and pin it if the report is published."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Generic, TypeVar

from lastgood.clients.clickhouse.errors import QueryError
from lastgood.clients.parameters import run_parameters
from lastgood.config.report import Query
from lastgood.resilience.errors.verdict import Fatal
from lastgood.sql.check import Checker
from lastgood.sql.fault import Fault, engine_fault
from lastgood.sql.guard import inspect
from lastgood.sql.pins import PINS, Pin, learn, lessons, pin_key, pinned

if TYPE_CHECKING:
    from lastgood.jobs.context import Run
    from lastgood.sql.loop import Attempt

T = TypeVar("T")


@dataclass(frozen=True)
class Answer(Generic[T]):
    sql: str  # under its comment header
    result: T
    notes: list[str] = field(default_factory=list)  # for the report's reader


def answer(run: "Run", query: Query, execute: Callable[[str], T]) -> Answer[T]:
    """`execute` is the one real run. It raises QueryError for a fault in the SQL."""
    assert query.ask is not None
    job = run.settings
    checker = Checker(run.clickhouse, run_parameters(run))
    key = pin_key(query.ask, job.clickhouse, job.date_offset)
    pin = pinned(run.memos, key)
    if pin is None:
        return _generate(run, query, checker, execute, key)
    if pin.withdrawn:
        why = "on request"
    else:
        outcome = _run_pin(pin, checker, execute)
        if isinstance(outcome, Answer):
            run.log.info("sql_attempt", by="pin", goal=query.ask, sql=pin.sql, error=None, fixes=[])
            _pin(run, key, pin.header, pin.sql, checker, unless=pin)
            return outcome
        run.log.info("sql_attempt", by="pin", goal=query.ask, sql=pin.sql, error=outcome.message, fixes=[])
        if pin.schema == checker.catalog.fingerprint(pin.tables):
            raise Fatal(
                f"The saved query for {query.ask!r} failed, though its tables are the same: {outcome.brief}\n"
                f"To have it written anew: lastgood run {run.job} --regenerate",
                reason="sql",
            )
        why = f"because a change of schema broke the last one ({outcome.brief})"
    found = _generate(run, query, checker, execute, key)
    note = f"This query was written anew {why}. Its figures may not compare with earlier ones."
    return replace(found, notes=[note, *found.notes])


def _run_pin(pin: Pin, checker: Checker, execute: Callable[[str], T]) -> Answer[T] | Fault:
    if fault := checker.check(pin.sql):
        return fault
    try:
        return Answer(pin.header + pin.sql, execute(pin.sql))
    except QueryError as error:
        return engine_fault("run", error)


def _generate(run: "Run", query: Query, checker: Checker, execute: Callable[[str], T], key: str) -> Answer[T]:
    # sqlglot and the model's client load only on a night that needs them.
    from lastgood.sql.header import header
    from lastgood.sql.loop import Loop
    from lastgood.sql.writer import Writer

    goal, job = query.ask or "", run.settings
    if not checker.catalog.tables:
        raise Fatal(f"The database {checker.catalog.database} has no tables to ask about.", reason="config")
    llm = run.llm.using(query.llm) if query.llm else run.llm
    writer = Writer(llm, checker.catalog, lessons(run.memos), job.date_offset)
    loop = Loop(checker, execute, writer, goal, lambda attempt: _log(run, goal, attempt))
    try:
        final = loop.ask()
    finally:
        learn(run.memos, _lessons(loop.attempts, checker))
    if final.fault:
        raise loop.model_failure or Fatal(
            f"No working query for {goal!r} after {writer.requests} requests to the model. "
            f"The last one failed: {final.fault.brief}",
            reason="sql",
        )
    sql = inspect(final.sql, checker.catalog).body
    comment = header(goal, writer, loop.attempts, datetime.now(run.slot.tzinfo))
    _pin(run, key, comment, sql, checker)
    notes = []
    if final.assumptions:
        notes.append(f"A repair made an assumption: it {'; '.join(final.assumptions)}.")
        run.hold(
            f"The query for {goal!r} works only on an assumption: a rule {'; '.join(final.assumptions)}."
        )
    return Answer(comment + sql, loop.result, notes)


def _pin(run: "Run", key: str, header: str, sql: str, checker: Checker, unless: Pin | None = None) -> None:
    """Pin the query with today's schema, so that a later failure is not blamed on a change it survived."""
    tables = sorted({use.name for use in inspect(sql, checker.catalog).tables})
    pin = Pin(header, sql, tables, checker.catalog.fingerprint(tables))
    if pin != unless:
        run.remember_if_published(PINS, key, asdict(pin))


def _log(run: "Run", goal: str, attempt: "Attempt") -> None:
    found, fault = attempt.candidate, attempt.candidate.fault
    run.log.info(
        "sql_attempt",
        by=attempt.by,
        goal=goal,
        sql=found.sql[:20_000],
        error=fault and fault.message,
        stage=fault and fault.stage,
        fixes=list(found.fixes),
    )


def _lessons(attempts: "list[Attempt]", checker: Checker) -> Iterator[str]:
    """Safe fixes, and errors with their hints. An assumption teaches nothing: it may yet be rejected."""
    from lastgood.sql.coach import hint

    for attempt in attempts:
        found = attempt.candidate
        if not found.assumptions:
            yield from (f"A rule {fix}." for fix in found.fixes if fix not in found.kept)
            if found.fault and not (attempt.by == "model" and _mended_at_once(attempts, attempt)):
                yield f"{found.fault.brief[:150]} - {hint(found.fault, checker.catalog, found.sql)}"


def _mended_at_once(attempts: "list[Attempt]", attempt: "Attempt") -> bool:
    after = attempts[attempts.index(attempt) + 1 :]
    return bool(after and after[0].by == "rules" and not after[0].candidate.assumptions)
