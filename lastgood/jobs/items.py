"""Read the list of `for_each`."""

import json
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any

from lastgood.config.config import Config
from lastgood.config.fields import normal
from lastgood.config.report import Probe
from lastgood.jobs.context import Run
from lastgood.resilience.checks.tables import tables_in
from lastgood.resilience.checks.tabular import Malformed
from lastgood.resilience.checks.validate import Invalid, Rules, validate
from lastgood.resilience.errors.verdict import Fatal, Transient
from lastgood.resilience.suffixes import meaning

MAX_ITEMS = 20_000
Item = dict[str, Any]


def read(run: Run) -> list[Item]:
    """listed(), in the form that the runner can call in a process of its own."""
    return listed(run.config, run.job, run.date)


def listed(config: Config, job: str, day: date) -> list[Item]:
    source = config.jobs[job].for_each
    assert source is not None
    if isinstance(source, Probe):
        from lastgood.jobs.sources import select

        result = select(config, job, source.sql, day)
        items = _records(result.columns, result.rows)
    elif isinstance(source, str):
        items = _of_file(config.path(source.format(date=day)))
    else:
        items = [item if isinstance(item, dict) else {"item": item} for item in source[: MAX_ITEMS + 1]]
    if len(items) > MAX_ITEMS:
        raise Fatal(f"for_each has more than the limit of {MAX_ITEMS:,} items", reason="items")
    plain: list[Item] = json.loads(json.dumps(items, default=str))
    return plain


def _of_file(path: Path) -> list[Item]:
    """A fault in the file is transient, since another program may be half way through writing it."""
    called = f"the list {path.name}"
    try:
        validate(path, Rules(allow_empty=True), called=called)
        table = next(tables_in(path), None)
        if table:
            return _records(table.columns, table.rows())
        return _bare_values(path)
    except Invalid as error:
        raise Transient(str(error), reason="items") from None
    except (Malformed, ValueError) as error:
        raise Transient(f"{called} cannot be read: {error}", reason="items") from None


def _bare_values(path: Path) -> list[Item]:
    """JSON Lines with one value on each line."""
    if meaning(path).format.separator:
        return []
    lines = islice(filter(str.strip, path.read_text("utf-8-sig").splitlines()), MAX_ITEMS + 1)
    return [{"item": json.loads(line)} for line in lines]


def _records(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> list[Item]:
    names = [normal(column) for column in columns]
    if twice := [name for name in names if names.count(name) > 1]:
        raise Fatal(f"for_each has two columns that are both the field {twice[0]!r}", reason="items")
    return [dict(zip(names, map(_stripped, row), strict=False)) for row in islice(rows, MAX_ITEMS + 1)]


def _stripped(cell: Any) -> Any:
    return cell.strip() if isinstance(cell, str) else cell
