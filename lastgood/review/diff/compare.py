"""Compare two archived versions: by a report's query results if both have them, or else by their files."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from lastgood.errors import Refused
from lastgood.jobs.report import results
from lastgood.resilience.checks.tables import Table, column_names
from lastgood.review.diff import files, rows
from lastgood.review.diff.parts import Budget, Part
from lastgood.runner import archives
from lastgood.runner.project import Project
from lastgood.storage.ledger.rows import Version


def compare(project: Project, old: Version, new: Version, budget: Budget | None = None) -> Iterator[Part]:
    """At least one part. Raises TooLong past the budget."""
    budget = budget or Budget()
    before, after = sources(project, old, new)
    if missing := [path for path in (before, after) if not path.exists()]:
        raise Refused(f"{missing[0]} is missing from the archive.")
    key = _declared_key(project, new)
    if before != archives.path(project, old):
        return files.or_same(_by_results(before, after, key, budget), "the same rows")
    if old.sha256 == new.sha256:
        return iter([Part("same", "the two are the same")])
    return files.compare(before, after, key, budget)


def sources(project: Project, old: Version, new: Version) -> tuple[Path, Path]:
    """What is read to compare the two."""
    before, after = archives.results_path(project, old), archives.results_path(project, new)
    if before.exists() and after.exists():
        return before, after
    return archives.path(project, old), archives.path(project, new)


def _declared_key(project: Project, version: Version) -> tuple[str, ...]:
    job = project.config.jobs.get(version.job)
    return job.validate.unique if job else ()


def _by_results(old: Path, new: Path, key: Sequence[str], budget: Budget) -> Iterator[Part]:
    try:
        yield from rows.compare_all(_results(old), _results(new), key, budget)
    except msgspec.DecodeError as error:
        raise Refused(f"The query results in {old} or {new} are damaged: {error}") from None


def _results(path: Path) -> list[Table]:
    def rows_of(number: int) -> Iterator[tuple[Any, ...]]:
        for _, found in islice(results.read(path), number, number + 1):
            yield from map(tuple, found)

    headings = [heading for heading, _ in results.read(path)]
    return [
        Table(_title(heading, len(headings)), column_names(heading.columns), partial(rows_of, number))
        for number, heading in enumerate(headings)
    ]


def _title(heading: results.Heading, among: int) -> str:
    """A query with no title has only its number."""
    if not heading.table.isdigit():
        return heading.table
    return f"query {heading.table}" if among > 1 else ""
