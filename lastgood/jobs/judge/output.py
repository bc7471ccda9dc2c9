"""Writes the judged rows, or the report on them."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

from lastgood.config.judge import plain
from lastgood.jobs.formulas import guarded
from lastgood.jobs.judge.agreement import sentence
from lastgood.jobs.judge.exact import dumps

Rows = Iterable[tuple[Any, dict[str, Any]]]  # each input row, and its outcome
OUTCOME = (
    "status",
    "reasoning",
    "verdict",
    "score",
    "confidence",
    "notes",
    "judged_by",
    "model_verdict",
    "error",
)
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?%?", re.IGNORECASE)


def write_rows(file: TextIO, rows: Rows, columns: Iterable[str], added: Sequence[str], as_csv: bool) -> None:
    names = _renamed(list(columns), added)
    if not as_csv:
        for row, outcome in rows:
            record = {names[name]: value for name, value in row.items()} | outcome
            file.write(dumps(record) + "\n")
        return
    writer = csv.writer(file)
    writer.writerow(map(_cell, [*names.values(), *added]))
    for row, outcome in rows:
        writer.writerow(map(_cell, [*map(row.get, names), *map(outcome.get, added)]))


def _renamed(columns: list[str], added: Sequence[str]) -> dict[str, str]:
    """An input's own `score` or `status` is kept, as `input_score` or `input_status`."""
    names, taken = {}, {*map(plain, columns), *added}
    for column in columns:
        name = column
        while plain(column) in added and plain(name) in taken:
            name = f"input_{name}"
        names[column] = name
    return names


def _cell(value: Any) -> str:
    text = _text(value)
    if _NUMBER.fullmatch(text):
        return text
    return guarded(text)


def _text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    return dumps(value)


def write_report(file: TextIO, **values: Any) -> None:
    import jinja2

    here = Path(__file__).parent
    loader = jinja2.FileSystemLoader([here, here.parent / "report" / "templates"])
    pages = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    pages.filters |= {"text": _text, "number": "{:,}".format, "percent": "{:.0%}".format}
    file.writelines(pages.get_template("judge.html").generate(values, sentence=sentence))
