"""One query's result, and what its columns mean to a reader."""

import hashlib
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any

from lastgood.jobs.report.figures import Style, text_of
from lastgood.jobs.report.roles import roles
from lastgood.jobs.sources import Result

Row = tuple[Any, ...]
_RATE = re.compile(r"(?i)(^|[\W_])(pct|percent|percentage|rate|ratio|share)($|[\W_])|%")
_COMMENT = re.compile(r"(?m)^\s*--.*$")
_PARAMETER = re.compile(r"\{\s*(\w+)\s*:")


@dataclass(frozen=True)
class Column:
    at: int  # its index in a row
    name: str
    type: str
    measure: bool  # an amount, as against a label that says what the row is about
    additive: bool  # its rows can be summed: counts and sums, but not averages
    style: Style

    @property
    def heading(self) -> str:
        return self.name.replace("_", " ") if self.name.isidentifier() else self.name

    @property
    def is_rate(self) -> bool:
        """A percentage of a percentage misleads, so a rate's change is given as a difference."""
        return bool(_RATE.search(self.name))


@dataclass(frozen=True)
class Section:
    title: str
    sql: str
    columns: list[Column]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    params: Mapping[str, Any] = field(default_factory=dict)  # the job's own
    period: str | None = None
    # From changes.compared():
    since: str | None = None  # the date of the version that it is compared with
    before: dict[tuple[int, int], Any] = field(default_factory=dict)  # (row, column) -> its value then
    new: set[int] = field(default_factory=set)  # the rows that were not there then
    gone: list[str] = field(default_factory=list)  # the labels of the rows that were there only then

    @classmethod
    def of(
        cls,
        title: str,
        sql: str,
        result: Result,
        notes: Sequence[str] = (),
        params: Mapping[str, Any] | None = None,
        dialect: str = "clickhouse",
    ) -> "Section":
        values = [[_tidy(row[at]) for row in result.rows] for at in range(len(result.types))]
        columns = []
        for at, (measure, additive) in enumerate(roles(sql, result, dialect)):
            kind = result.types[at]
            columns.append(
                Column(at, result.columns[at], kind, measure, additive, Style.of(values[at], kind))
            )
        return cls(title, sql, columns, list(zip(*values, strict=True)), list(notes), params or {})

    @cached_property
    def labels(self) -> list[Column]:
        return [column for column in self.columns if not column.measure]

    @cached_property
    def measures(self) -> list[Column]:
        return [column for column in self.columns if column.measure]

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        names = [column.name for column in self.columns]
        return [dict(zip(names, row, strict=True)) for row in self.rows]

    @property
    def identity(self) -> str:
        """Two nights' figures are compared only if this is equal.

        It covers the query, its params and the period, but not the query's comments or layout.
        """
        words = _COMMENT.sub("", self.sql).split()
        named = _PARAMETER.findall(" ".join(words))
        words += [repr(self.params[name]) for name in named if name in self.params]
        if self.period not in (None, "day"):
            words.append(self.period)
        return hashlib.sha256(repr((words, [c.name for c in self.columns])).encode()).hexdigest()[:16]

    def label(self, row: Row) -> str:
        return ", ".join(text_of(row[column.at]) or "(blank)" for column in self.labels)

    def shown(self, row: Row, grouped: bool = True) -> list[str]:
        return [column.style.show(row[column.at], grouped and column.measure) for column in self.columns]

    def amounts(self, column: Column) -> list[tuple[int, Any]]:
        """A measure's real values, each with the number of its row."""
        return [(n, row[column.at]) for n, row in enumerate(self.rows) if is_amount(row[column.at])]


def is_amount(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and math.isfinite(value)


def _tidy(value: Any) -> Any:
    if isinstance(value, bytes):  # FixedString
        return value.rstrip(b"\0").decode(errors="backslashreplace")
    return value
