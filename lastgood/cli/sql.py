"""ask and repair: the SQL loop, by hand."""

import math
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from lastgood.cli.base import App, command
from lastgood.errors import Refused, UsageError

if TYPE_CHECKING:
    from lastgood.clients.clickhouse.client import Result
    from lastgood.sql.check import Checker
    from lastgood.sql.repair import Repair
    from lastgood.sql.rules.draft import Dialect
    from lastgood.sql.writer import Writer

_SHOWN_ROWS = 50

_database = click.option("--clickhouse", metavar="NAME", default="default", help="Which [clickhouse.NAME].")
_other_database = click.option("--db", hidden=True)  # accepted only to be refused with the reason
_model = click.option("--llm", metavar="NAME", help="Which [llm.NAME].")
_date = click.option("--date", metavar="DAY", help="The day that {date:Date} is [today].")
_timeout = click.option(
    "--timeout", type=click.IntRange(1), default=300, metavar="SECONDS", help="For one query [300]."
)


@command("ask")
@click.argument("question", nargs=-1, required=True)
@_database
@_other_database
@_model
@_date
@_timeout
def ask(app: App, question: tuple[str, ...], llm: str | None, **source: Any) -> int:
    """Answer a question from the database, and show the query. Nothing is saved."""
    from lastgood.sql.header import header
    from lastgood.sql.loop import Loop

    goal = " ".join(question).strip()
    if not goal:
        raise UsageError("The question is empty.")
    checker = _checker(app, **source)
    with checker.clickhouse as clickhouse:
        writer = _writer(app, llm or "default", checker)
        if not checker.catalog.tables:
            raise Refused(f"The database {checker.catalog.database} has no tables to ask about.")
        loop = Loop(checker, lambda sql: clickhouse.query(sql, checker.parameters), writer, goal)
        final = loop.ask()
    sql = header(goal, writer, loop.attempts, datetime.now(app.config.zone())) + final.sql
    error = final.fault and str(loop.model_failure or final.fault.brief)
    if app.json:
        record: dict[str, Any] = {
            "question": goal,
            "status": "unanswered" if error else "answered",
            "sql": sql,
            "fixes": final.fixes,
            "assumptions": final.assumptions,
            "error": error,
        }
        if not error:
            record |= {"columns": loop.result.columns, "rows": _for_json(loop.result.rows)}
        app.emit(record)
    else:
        app.say(sql + "\n")
        if not error:
            _show(app, loop.result)
        for assumption in final.assumptions:
            app.say(f"Check this assumption: a rule {assumption}.")
    if error:
        raise Refused(f"No working query was found. {error}")
    return 0


@command("repair")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--no-model", is_flag=True, help="Use the rules only.")
@click.option("--goal", help="What the query is meant to answer, for the model.")
@click.option(
    "--dialect",
    type=click.Choice(["postgres", "mysql", "sqlite"]),
    help="Keep the meaning that the query has there.",
)
@_database
@_other_database
@_model
@_date
@_timeout
def repair(
    app: App,
    files: tuple[str, ...],
    no_model: bool,
    goal: str | None,
    dialect: "Dialect | None",
    llm: str | None,
    **source: Any,
) -> int:
    """Check each file's query, and print a repair if it needs one. No file is changed; - is stdin."""
    from lastgood.sql.repair import read_query, repair_query

    texts = [read_query(file) for file in files]
    model = None if no_model else _repair_model(app, llm)
    checker = _checker(app, **source)
    status = 0
    with checker.clickhouse:
        for file, text in zip(files, texts, strict=True):
            writer = _writer(app, model, checker) if model else None
            done = repair_query(text, checker, writer, goal, dialect)
            if app.json:
                app.emit({"file": file, **vars(done), "error": done.error and app.mask(done.error)})
            else:
                _show_repair(app, file, done)
            if done.error is not None:
                status = 1
    return status


def _repair_model(app: App, llm: str | None) -> str | None:
    """A default model that is set up wrongly is still chosen, so that its error is shown."""
    if llm:
        return llm
    if "default" in app.config.models or "llm.default" in app.config.unusable:
        return "default"
    return None


def _show_repair(app: App, file: str, done: "Repair") -> None:
    """All but the query is a comment, so that the output can be saved and run."""
    lines = [f"{file}: {done.status}", *(done.error or "").splitlines()]
    for fix in done.fixes:
        lines.append(f"ASSUMED: {fix}" if fix in done.assumptions else fix)
    if done.differences:
        lines.append("It may mean something else in the database that it was written for. With --dialect:")
        lines += done.differences
    app.say("-- " + "\n--   ".join(" ".join(line.split()) for line in lines))
    if done.sql and not done.error:
        app.say(done.sql.strip())


def _checker(app: App, clickhouse: str, db: str | None, date: str | None, timeout: int) -> "Checker":
    from lastgood.clients.clickhouse.client import ClickHouse
    from lastgood.clients.parameters import query_parameters
    from lastgood.days import parse_day
    from lastgood.resilience.retry import Policy, Retrier
    from lastgood.sql.check import Checker

    config = app.config
    is_configured = clickhouse in config.databases or f"clickhouse.{clickhouse}" in config.unusable
    if db is None and not is_configured:  # then the person probably means one of the other databases
        db = next((name for name in config.dbs if clickhouse in (name, "default")), None)
    if db is not None:
        raise UsageError(
            f"ask and repair work only on ClickHouse, not on [db.{db}]. "
            "Name a [clickhouse.NAME] with --clickhouse, or write the query in a report's sql."
        )
    zone = config.zone()
    day = datetime.now(zone).date()
    if date is not None:
        day = parse_day(date, today=day)
    retrier = Retrier(Policy(retries=0), config.errors)
    return Checker(ClickHouse(config, clickhouse, retrier, zone, timeout), query_parameters(day, zone))


def _writer(app: App, name: str, checker: "Checker") -> "Writer":
    from lastgood.clients.llm.client import LLM
    from lastgood.sql.writer import Writer

    return Writer(LLM.from_config(app.config, name), checker.catalog)


def _for_json(value: Any) -> Any:
    """NaN, such as the average of no rows, becomes null, and a map's keys become text."""
    if isinstance(value, list | tuple):
        return [_for_json(one) for one in value]
    if isinstance(value, dict):
        return {str(key): _for_json(one) for key, one in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _show(app: App, result: "Result") -> None:
    from lastgood.cli.show import table
    from lastgood.units import count

    rows = [["NULL" if value is None else value for value in row] for row in result.rows[:_SHOWN_ROWS]]
    # A table cuts its last column to fit, so an empty one goes there and every value stays whole.
    table(app, [*result.columns, ""], [[*row, ""] for row in rows])
    total = count(len(result.rows), "row")
    if len(result.rows) > _SHOWN_ROWS:
        total += f"; the first {_SHOWN_ROWS} are shown, and --json gives them all"
    app.say(total)
