"""ask and repair: the SQL loop, by hand."""

from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from lastgood.cli.base import App, command

if TYPE_CHECKING:
    from lastgood.clients.clickhouse.client import Result
    from lastgood.sql.check import Checker
    from lastgood.sql.writer import Writer

_SHOWN_ROWS = 50

_database = click.option("--clickhouse", metavar="NAME", default="default", help="Which [clickhouse.NAME].")
_model = click.option("--llm", metavar="NAME", help="Which [llm.NAME].")
_date = click.option("--date", type=click.DateTime(["%Y-%m-%d"]), help="The day that {date:Date} is [today].")
_timeout = click.option(
    "--timeout", type=click.IntRange(1), default=300, metavar="SECONDS", help="For one query [300]."
)


@command("ask")
@click.argument("question", nargs=-1, required=True)
@_database
@_model
@_date
@_timeout
def ask(app: App, question: tuple[str, ...], llm: str | None, **source: Any) -> int:
    """Answer a question from the database, and show the query. Nothing is saved."""
    from lastgood.errors import Refused, UsageError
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
        found = {} if error else {"columns": loop.result.columns, "rows": _finite(loop.result.rows)}
        status = "unanswered" if error else "answered"
        fixes = {"fixes": final.fixes, "assumptions": final.assumptions}
        app.emit({"question": goal, "status": status, "sql": sql, **fixes, "error": error, **found})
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
@_database
@_model
@_date
@_timeout
def repair(
    app: App, files: tuple[str, ...], no_model: bool, goal: str | None, llm: str | None, **source: Any
) -> int:
    """Check each file's query, and print a repair if it needs one. No file is changed; - is stdin."""
    from lastgood.sql.repair import read_query, repair_query

    texts = [read_query(file) for file in files]
    configured = "default" in app.config.models or "llm.default" in app.config.unusable
    model = None if no_model else llm or ("default" if configured else None)
    checker, failed = _checker(app, **source), False
    with checker.clickhouse:
        for file, text in zip(files, texts, strict=True):
            done = repair_query(text, checker, _writer(app, model, checker) if model else None, goal)
            failed |= done.error is not None
            if app.json:
                app.emit({"file": file, **vars(done), "error": done.error and app.mask(done.error)})
                continue
            # All but the query is a comment, so that the output can be saved and run.
            remarks = [f"{file}: {done.status}", *(done.error or "").splitlines()]
            remarks += [f"{'ASSUMED: ' * (fix in done.assumptions)}{fix}" for fix in done.fixes]
            app.say("-- " + "\n--   ".join(" ".join(one.split()) for one in remarks))
            if done.sql and not done.error:
                app.say(done.sql.strip())
    return int(failed)


def _checker(app: App, clickhouse: str, date: datetime | None, timeout: int) -> "Checker":
    from lastgood.clients.clickhouse.client import ClickHouse, date_parameters
    from lastgood.resilience.retry import Policy, Retrier
    from lastgood.sql.check import Checker

    config = app.config
    zone, retrier = config.zone(), Retrier(Policy(retries=0), config.errors)
    parameters = date_parameters((date or datetime.now(zone)).date(), zone)
    return Checker(ClickHouse(config, clickhouse, retrier, zone, timeout), parameters)


def _writer(app: App, name: str, checker: "Checker") -> "Writer":
    from lastgood.clients.llm.client import LLM
    from lastgood.sql.writer import Writer

    return Writer(LLM.from_config(app.config, name), checker.catalog)


def _finite(value: Any) -> Any:
    """JSON has no NaN, which is the average of no rows, and only text for keys."""
    import math

    if isinstance(value, list | tuple):
        return [_finite(one) for one in value]
    if isinstance(value, dict):
        return {str(key): _finite(one) for key, one in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _show(app: App, result: "Result") -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from lastgood.logs import printable
    from lastgood.units import count

    def cell(value: Any) -> Text:
        return Text(printable(app.mask("NULL" if value is None else str(value))))

    table = Table(box=None, pad_edge=False)
    for name, kind in zip(result.columns, result.types, strict=True):
        number = any(word in kind for word in ("Int", "Float", "Decimal"))
        table.add_column(cell(name), justify="right" if number else "left", overflow="fold")
    for row in result.rows[:_SHOWN_ROWS]:
        table.add_row(*map(cell, row))
    Console().print(table)
    total = len(result.rows)
    cut = f"; the first {_SHOWN_ROWS} are shown, and --json gives them all" if total > _SHOWN_ROWS else ""
    app.say(f"{count(total, 'row')}{cut}")
