"""What a CSV file has outside its named columns: lines above the header, and cells to the right of it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from lastgood.resilience.checks import tabular
from lastgood.resilience.checks.source import Source
from lastgood.resilience.checks.tables import Table, column_names
from lastgood.review.diff import lines
from lastgood.review.diff.parts import Budget, Part

_SEPARATOR_HINT = re.compile(r'(?i)"?sep=."?')  # Excel's way to name the separator, so no content


def with_unnamed_columns(path: Path, table: Table, budget: Budget) -> Table:
    """The table, widened to the last columns that have values but no name."""
    source = Source(path).detected()
    separator = source.meaning.format.separator
    with source.text() as text:
        found = tabular.Table(text, separator)
        rows = found.rows()
        header = next(rows, [])
        width = len(table.columns)
        if len(header) <= width:  # no separator follows the last name, so the file need not be read
            return table
        for row in rows:
            budget.check()
            while not tabular.blank(row[width:]):
                width += 1
    if width == len(table.columns):
        return table

    def whole_rows() -> Iterator[tuple[str, ...]]:
        with source.text() as text:
            below = tabular.Table(text, separator)
            for row in chain([header] if found.layout.headless else [], below):
                yield (*row[:width], *[""] * (width - len(row)))

    unnamed = [""] * (width - len(table.columns))
    return Table(table.name, column_names([*table.columns, *unnamed]), whole_rows, text=True)


def above_header(old: Path, new: Path, budget: Budget) -> Iterator[Part]:
    """A title, or a warning that the job printed into its file."""
    before, after = _preamble(old), _preamble(new)
    if before != after:
        for part in lines.compare(before, after, budget):
            yield replace(part, table="above the header")


def _preamble(path: Path) -> list[str]:
    source = Source(path).detected()
    with source.text(None) as text:
        skip = tabular.Table(text, source.meaning.format.separator).layout.skip
    with source.text(None) as text:
        return [
            line
            for line in islice(text, skip)
            if line.strip() and not _SEPARATOR_HINT.fullmatch(line.strip())
        ]
