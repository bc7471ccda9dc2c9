"""Validate an output: the built-in checks, then the job's own. What they refuse is kept for a look."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from lastgood.jobs.context import Run
from lastgood.masking import Masker
from lastgood.resilience.checks.validate import Invalid
from lastgood.resilience.errors.verdict import Failure, Verdict
from lastgood.runner.claim import Claim
from lastgood.runner.process import checks
from lastgood.runner.process.attempt import Attempt, context
from lastgood.runner.process.profiling import Profiled, Subject
from lastgood.storage import content
from lastgood.storage.archive import Digests
from lastgood.storage.ledger.rows import Notes

KEEP_REJECTED = 10
# Failures that say nothing of the output. To keep it after the last would keep the disk full.
_NOT_THE_OUTPUT = ("cancelled", "interrupted", "disk_full")
_NOT_THE_FILE = ("cancelled", "interrupted", "storage", "config")


class Checked(Struct, frozen=True):
    notes: Notes
    digests: Digests
    profiled: Profiled | None = None


class Rejected(Failure):
    """A check's failure, with where the output is kept, relative to the state folder."""

    def __init__(self, verdict: Verdict, kept: str) -> None:
        super().__init__(verdict)
        self.kept = kept


def validate(claim: Claim, run: Run, notes: Notes, made: Path | None, subject: Subject) -> Checked:
    """Raise unless `run.output` passes every check. `made` is the job's own file, if it was staged."""
    with keeping_rejected(claim, made):
        checked = _check(claim, run, notes, subject)
        if claim.job.validate.judge:
            gate = Attempt(claim, replace(run, output=made or run.output))
            return structs.replace(checked, notes=checked.notes | gate.python(checks.gate).notes)
        return checked


def masked(notes: Notes, mask: Masker) -> Notes:
    """Memos are left whole: they are a job's own data, and are shown nowhere as they are."""
    words = msgspec.to_builtins(structs.replace(notes, memos=(), layout=None, summary=None))
    shown = {name: mask.deep(value) for name, value in words.items()}
    return structs.replace(
        msgspec.convert(shown, Notes), memos=notes.memos, layout=notes.layout, summary=notes.summary
    )


def examine(claim: Claim, path: Path, tries: int = 2) -> Checked | Verdict:
    """Validate a file that this attempt did not make. A verdict says what is wrong with it."""
    try:
        return _check(claim, context(claim, path), Notes(), None)
    except Failure as failure:
        if failure.verdict.reason in _NOT_THE_FILE:
            raise
        if failure.verdict.reason == "killed" and tries > 1:  # once says nothing about the file
            return examine(claim, path, tries - 1)
        return failure.verdict


def _check(claim: Claim, run: Run, notes: Notes, subject: Subject | None) -> Checked:
    attempt = Attempt(claim, run)
    if checks.slight(run):
        measured = checks.check(run, notes.records, subject)
    else:
        ended = attempt.python(partial(checks.check, records=notes.records, subject=subject))
        measured = msgspec.convert(ended.result, checks.Measured)
    if command := claim.job.validate.command:
        _ask(attempt, command)
    return Checked(structs.replace(notes, records=measured.records), measured.digests, measured.profiled)


def _ask(attempt: Attempt, command: str) -> None:
    status = attempt.shell(command, "validate", str(attempt.run.output)).status
    if status:
        said = attempt.log.tail("stderr").strip() or attempt.log.tail("stdout").strip()
        text = f"validate.command refused it (exit {status})"
        raise Invalid(f"{text}: {said[-1000:]}" if said else text)


@contextmanager
def keeping_rejected(claim: Claim, made: Path | None) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        if made is None or failure.verdict.reason in _NOT_THE_OUTPUT or not _has_content(made):
            raise
        try:
            kept = keep(claim, made)
        except OSError:
            raise failure from None
        raise Rejected(failure.verdict, kept) from failure


def _has_content(made: Path) -> bool:
    return any(made.iterdir()) if made.is_dir() else made.exists()


def keep(claim: Claim, made: Path) -> str:
    run, state = claim.run, claim.project.config.state
    folder = state / "rejected" / run.series.file_name
    folder.mkdir(parents=True, exist_ok=True)
    kept = made.rename(folder / f"{run.id}.{run.attempts}-{made.name[-200:]}")
    for old in sorted(folder.iterdir(), key=lambda path: path.lstat().st_ctime_ns)[:-KEEP_REJECTED]:
        content.remove(old)
    return str(kept.relative_to(state))
