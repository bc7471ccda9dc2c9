"""Sum up a valid output, for comparing it with other nights. This runs beside its checks."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct, structs

from lastgood.config.settings import Validate
from lastgood.jobs.context import Run
from lastgood.resilience.history.structs import Finding, Profile, Rules
from lastgood.storage.ledger.profiles import Summary

if TYPE_CHECKING:
    from lastgood.jobs.report.results import Heading

_PATIENCE = 60  # seconds that one run spends on the files of earlier nights


class Subject(Struct, frozen=True):
    news: Path  # tonight's data: the output, or an appended part
    replaces: Path | None = None  # the file of notes that the job has rewritten
    earlier_kept: Sequence[float] = ()


class Profiled(Struct, frozen=True):
    summary: Summary
    likeness: str = ""  # the sentence for `summary.looks_like`
    findings: Sequence[Finding] = ()  # against the file that it replaces


class _Result:
    """One query's rows, which can be read more than once."""

    def __init__(self, file: Path, number: int, heading: "Heading") -> None:
        self._file, self._number = file, number
        self.name, self.identity, self.columns = heading.table, heading.identity, heading.columns

    @property
    def rows(self) -> "_Result":
        return self

    def __iter__(self) -> Any:
        from lastgood.jobs.report import results

        for number, (_, rows) in enumerate(results.read(self._file)):
            if number == self._number:
                yield from rows
                return


def rules(wanted: Validate) -> Rules:
    return Rules(**{name: getattr(wanted, name) for name in Rules.__struct_fields__})


def summarise(run: Run, subject: Subject) -> Profiled:
    from lastgood.resilience.checks.impostors import likeness

    if run.results and run.results.exists():
        return Profiled(Summary(_of_results(run, run.results)))
    summary, findings = Summary(_of_file(run, subject.news)), list[Finding]()
    if subject.replaces and all(part.rows is None for part in summary.profile.parts):
        from lastgood.resilience.history import notes

        findings, kept = notes.findings(subject.replaces, subject.news, subject.earlier_kept)
        summary = structs.replace(summary, kept=kept)
    if run.settings.validate.format not in ("text", "binary") and (found := likeness(subject.news)):
        return Profiled(structs.replace(summary, looks_like=found.kind), found.sentence, findings)
    return Profiled(summary, "", findings)


def summarise_earlier(run: Run, files: Sequence[Path]) -> list[Summary | None]:
    """Of files that lastgood has no summary of, newest first. None for one that is not whole."""
    from lastgood.resilience.checks.validate import Invalid, validate
    from lastgood.resilience.checks.validate import Rules as Wholeness

    deadline = time.monotonic() + min(_PATIENCE, run.settings.timeout / 2)
    found: list[Summary | None] = []
    for file in files:
        if time.monotonic() > deadline:
            break
        try:
            validate(file, Wholeness(format=run.settings.validate.format))
            found.append(summarise(run, Subject(file)).summary)
        except (Invalid, OSError):
            found.append(None)
    return found


def _of_results(run: Run, file: Path) -> Profile:
    from lastgood.jobs.report import results
    from lastgood.resilience.history.profile import profile_results

    tables = [_Result(file, number, heading) for number, (heading, _) in enumerate(results.read(file))]
    return profile_results(tables, rules(run.settings.validate))


def _of_file(run: Run, file: Path) -> Profile:
    from lastgood.resilience.history.profile import profile

    found = profile(file, rules(run.settings.validate), run.output.parent.parent)
    if not run.settings.report_queries:
        return found
    from lastgood.jobs.report import results

    # A report that is streamed to its file has one query. Editing that starts its history anew.
    query = run.settings.report_queries[0]
    text = (
        run.config.path(query.sql_file).read_text("utf-8-sig") if query.sql_file else query.ask or query.sql
    )
    parts = [structs.replace(part, identity=results.identity(text or "")) for part in found.parts]
    return structs.replace(found, parts=tuple(parts))
