"""The loop for a query that a person hands in."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import click

from lastgood.errors import UsageError
from lastgood.sql.check import Checker
from lastgood.sql.loop import Loop
from lastgood.sql.rules.draft import Dialect, Fix
from lastgood.sql.rules.mend import differences
from lastgood.sql.rules.text import respell
from lastgood.sql.tokens import MAX_LENGTH
from lastgood.sql.writer import Writer


@dataclass(frozen=True)
class Repair:
    status: Literal["valid", "repaired", "unrepaired", "refused"]
    sql: str | None  # as given if it is valid or unrepaired; nothing if it is refused
    fixes: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    error: str | None = None
    differences: tuple[str, ...] = ()  # what stating a dialect would change


def _run_once(checker: Checker, sql: str) -> None:
    """To a file, where max_rows does not apply: a long result is no fault in a query."""
    with tempfile.NamedTemporaryFile(prefix="lastgood-") as rows:
        checker.clickhouse.stream(sql, checker.parameters, Path(rows.name))


def repair_query(
    sql: str,
    checker: Checker,
    writer: Writer | None = None,
    goal: str | None = None,
    dialect: Dialect | None = None,
) -> Repair:
    """Runs the result once, as only that finds a fault on the data, and throws its rows away."""
    loop = Loop(checker, lambda text: _run_once(checker, text), writer, goal, dialect=dialect)
    spellings = respell(sql, dialect) if dialect and len(sql) <= MAX_LENGTH else []
    final = loop.repair(Fix("", [edit for fix in spellings for edit in fix.edits]).apply(sql))
    if final.fault and final.fault.refusal:
        return Repair("refused", None, error=final.fault.message)
    if final.fault:
        model = f"\nThe model did not help: {loop.model_failure}" if loop.model_failure else ""
        return Repair("unrepaired", sql, error=final.fault.brief + model)
    places = () if dialect or final.by_model else differences(final.sql, checker)
    if final.sql == sql:
        return Repair("valid", sql, differences=places)
    fixes = [*dict.fromkeys(fix.what for fix in spellings), *final.fixes]
    if writer and final.by_model:
        fixes = [f"the model {writer.model} rewrote the query", *final.fixes]
    return Repair("repaired", final.sql, tuple(fixes), final.assumptions, differences=places)


def read_query(file: str) -> str:
    try:
        with click.open_file(file, "rb") as source:
            data: bytes = source.read(4 * MAX_LENGTH + 4)
        if len(data) > 4 * MAX_LENGTH:
            raise UsageError(f"{file} is too long for a query: the limit is {MAX_LENGTH:,} characters.")
        # The engine ends a -- comment only at LF, so with bare CRs it would swallow the lines below.
        return re.sub(r"\r(?!\n)", "\n", data.decode("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{file} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
