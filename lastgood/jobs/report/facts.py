"""The figures that a summary may use, each under a name. Code computes every one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date

from lastgood.jobs.report.changes import change, was
from lastgood.jobs.report.figures import percent
from lastgood.jobs.report.section import Section
from lastgood.logs import one_line

MAX_CELLS = 300  # over all tables. With their changes and shares, that is about 8,000 tokens.
MAX_ROWS, MAX_TEXT = 50, 200


@dataclass
class Facts:
    values: dict[str, str] = field(default_factory=dict)
    subjects: dict[str, str] = field(default_factory=dict)  # a figure's name -> the label of its row
    listing: list[str] = field(default_factory=list)  # for the prompt
    cuts: list[str] = field(default_factory=list)  # what the model did not see, for the reader

    def add(self, name: str, value: str, subject: str) -> None:
        unique, n = name, 1
        while unique in self.values:
            n += 1
            unique = f"{name}_{n}"
        value = one_line(value)
        self.values[unique] = value if len(value) <= MAX_TEXT else f"{value[:MAX_TEXT]}…"
        if subject:
            self.subjects[unique] = subject
        self.listing.append(f"{{{unique}}} = {self.values[unique]}")


def facts_of(sections: Sequence[Section], day: date) -> Facts:
    facts = Facts()
    facts.add("date", str(day), "")
    for section in sections:
        table = f"{_slug(section.title)}." if len(sections) > 1 else ""
        total = len(section.rows)
        seen = min(total, MAX_ROWS, max(1, MAX_CELLS // len(sections) // len(section.columns)))
        facts.listing.append(f"\nTable: {section.title}")
        if section.since:
            facts.listing.append("A name that ends in .change or .before compares with the last report.")
        if seen < total:
            facts.listing.append("Only the first rows are listed. Totals and extremes cover all the rows.")
            facts.cuts.append(f"the first {seen:,} of the {total:,} rows of “{section.title}”")
        for name, value in _overall(section):
            facts.add(table + name, value, "")
        for n, name, value in _cells(section, seen):
            subject = section.label(section.rows[n]) if len(section.labels) == 1 else ""
            facts.add(table + name, value, subject)
    return facts


def _overall(section: Section) -> Iterator[tuple[str, str]]:
    if len(section.rows) == 1:
        return
    yield "row_count", f"{len(section.rows):,}"
    for column in section.measures:
        if not (amounts := section.amounts(column)):
            continue
        name = _slug(column.name)
        if column.additive:
            yield f"{name}.total_of_rows", column.style.show(sum(value for _, value in amounts))
        for word, pick in (("highest", max), ("lowest", min)):
            value = pick(value for _, value in amounts)
            yield f"{name}.{word}", column.style.show(value)
            if section.labels:
                tied = [section.label(section.rows[n]) for n, one in amounts if one == value]
                yield f"{name}.{word}_is", _in_words(tied)


def _in_words(tied: list[str]) -> str:
    if len(tied) < 4:
        return " and ".join(tied)
    return f"{len(tied):,} rows, tied"


def _totals(section: Section) -> dict[int, float]:
    """The sum of each column in which a row has a share of the whole."""
    totals = {}
    for column in section.measures:
        values = [value for _, value in section.amounts(column)]
        if column.additive and len(values) > 1 and min(values) >= 0 and sum(values):
            totals[column.at] = float(sum(values))
    return totals


def _cells(section: Section, seen: int) -> Iterator[tuple[int, str, str]]:
    totals = _totals(section)
    for n, row in enumerate(section.rows[:seen]):
        label = _row_name(section, n)
        for column, shown in zip(section.columns, section.shown(row), strict=True):
            name = f"{label}.{_slug(column.name)}".lstrip(".")
            # A label that is one plain word needs no fact, as the names of the row's figures hold it.
            if not (shown == label and shown.isalpha() and section.measures):
                yield n, name, shown or "none"
            if column.at in totals and row[column.at] is not None:
                yield n, f"{name}.share", percent(float(row[column.at]) / totals[column.at])
            if moved := change(section, n, column):
                yield n, f"{name}.before", was(section, n, column)
                yield n, f"{name}.change", moved


def _row_name(section: Section, n: int) -> str:
    if section.labels:
        return _slug(section.label(section.rows[n]))
    return f"row{n + 1}" if len(section.rows) > 1 else ""


def _slug(text: str) -> str:
    return re.sub(r"\W+", "_", text.lower()).strip("_")[:40] or "blank"
