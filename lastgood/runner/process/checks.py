"""Checks of an output. Most have a process of their own: they may run the user's code, grow large or hang."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct

from lastgood.config.config import Config
from lastgood.config.settings import Validate
from lastgood.errors import UsageError
from lastgood.jobs import call
from lastgood.jobs.context import Run
from lastgood.resilience.checks.signatures import has_signature
from lastgood.resilience.checks.validate import Invalid, Rules, validate
from lastgood.resilience.errors.verdict import Failure
from lastgood.resilience.suffixes import Format, meaning
from lastgood.runner.process import overlap, processes
from lastgood.runner.process.profiling import Profiled, Subject, summarise
from lastgood.storage import content
from lastgood.storage.archive import Digests

_SLIGHT = 100_000  # bytes, up to which a check may do without a process
_LARGE = 10_000_000  # bytes, from which an output is hashed and profiled while it is validated


class Measured(Struct, frozen=True):
    records: int | None
    digests: Digests
    profiled: Profiled | None


def slight(run: Run) -> bool:
    """Whether check() is sure to be quick and to run nobody's code, so that it needs no process."""
    wanted, path = run.settings.validate, run.output
    if wanted.call or wanted.schema or wanted.format or not _is_small(path) or has_signature(path):
        return False
    if run.results and run.results.exists():  # a report's own markup holds no surprise
        return _is_small(run.results) and not run.settings.template
    return meaning(path).quick


def _is_small(path: Path) -> bool:
    return path.is_file() and path.stat().st_size <= _SLIGHT


def rules(config: Config, wanted: Validate) -> Rules:
    schema = wanted.schema
    if isinstance(schema, str):
        try:
            schema = json.loads(config.path(schema).read_bytes())
        except (OSError, ValueError) as error:
            raise UsageError(f"validate.schema: {wanted.schema} cannot be read as JSON: {error}") from None
    assert not isinstance(schema, str)
    return Rules(
        min_bytes=wanted.min_bytes,
        min_rows=wanted.min_rows,
        columns=wanted.columns,
        contains=wanted.contains,
        schema=schema,
        allow_empty=wanted.allow_empty,
        format=wanted.format,
    )


def check(run: Run, records: int | None, subject: Subject | None) -> Measured:
    """The built-in checks, then the user's function. `records` is the job's own count, if it gave one."""
    wanted = run.settings.validate
    built_in = _rules_left_for_output(run, rules(run.config, wanted))
    digests: Digests = {}
    profile: Callable[[], Profiled | None] = partial(_profile, run, subject)
    with ExitStack() as meanwhile:
        if not wanted.call and _is_large(run.output):  # the user's function may yet rewrite it
            # A second process would count against max_memory. It is forked before there are threads.
            if subject and not run.settings.max_memory and processes.can_fork():
                profile = meanwhile.enter_context(overlap.forked(profile))
            if not wanted.command:
                digests = meanwhile.enter_context(overlap.hashing(run.output))
        records = validate(run.output, built_in, records).records
        if wanted.call:
            _ask_function(run, wanted.call)
        profiled = profile()
    return Measured(records, digests, profiled)


def _is_large(output: Path) -> bool:
    return output.exists() and sum(file.stat().st_size for file in content.files(output)) >= _LARGE


def _profile(run: Run, subject: Subject | None) -> Profiled | None:
    return summarise(run, subject) if subject else None


def _rules_left_for_output(run: Run, built_in: Rules) -> Rules:
    """A report that is not JSON has no documents for a schema, so its queries' rows are checked here."""
    if not built_in.schema or meaning(run.output).format is Format.JSON:
        return built_in
    if not (run.results and run.results.exists()):
        return built_in
    _check_results(run.results, built_in)
    return replace(built_in, schema=None)


def _check_results(file: Path, built_in: Rules) -> None:
    """Hold each row of a report's queries to the schema, as it would be in a JSON Lines file."""
    from lastgood.jobs.report import results

    encoder = msgspec.json.Encoder(decimal_format="number")
    records = file.with_name("rows.jsonl")
    for heading, rows in results.read(file):
        with records.open("wb") as lines:
            for row in rows:
                lines.write(encoder.encode(dict(zip(heading.columns, row, strict=True))) + b"\n")
        validate(
            records,
            Rules(schema=built_in.schema, allow_empty=True),
            called=f"the result of query {heading.table}",
        )


def _ask_function(run: Run, reference: str) -> None:
    function = call.find(reference, run.config.root)
    try:
        complaint = call.call(function, run.output)
    except Failure:
        raise
    except Exception as error:
        raise Invalid(f"{reference} refused it: {str(error) or type(error).__name__}") from error
    if complaint is False:
        raise Invalid(f"{reference} refused it")
    if complaint and isinstance(complaint, str):
        raise Invalid(f"{reference} refused it: {complaint}")


def gate(run: Run) -> None:
    """Have the model of `validate.judge` score the output. Its libraries load in the check's own process."""
    from lastgood.jobs.judge import gate

    gate.check(run)
