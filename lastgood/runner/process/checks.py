"""Checks of an output. Most have a process of their own: they may run the user's code, grow large or hang."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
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
from lastgood.runner.process.profiling import Profiled, Subject, summarise
from lastgood.storage import content
from lastgood.storage.archive import Digests

_SLIGHT, _LARGE = 100_000, 10_000_000  # bytes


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
    contains = (wanted.contains,) if isinstance(wanted.contains, str) else wanted.contains
    assert not isinstance(schema, str)
    return Rules(
        wanted.min_bytes, wanted.min_rows, wanted.columns, contains, schema, wanted.allow_empty, wanted.format
    )


def check(run: Run, records: int | None, subject: Subject | None) -> Measured:
    """The built-in checks, then the user's function. `records` is the job's own count, if it gave one."""
    wanted = run.settings.validate
    built_in = rules(run.config, wanted)
    if (
        built_in.schema
        and run.results
        and run.results.exists()
        and meaning(run.output).format is not Format.JSON
    ):
        _check_results(run.results, built_in)
        built_in = replace(built_in, schema=None)
    with _hashing(run) as digests:
        records = validate(run.output, built_in, records).records
        if wanted.call:
            _ask_function(run, wanted.call)
        profiled = summarise(run, subject) if subject else None
    return Measured(records, digests, profiled)


def _check_results(file: Path, built_in: Rules) -> None:
    """Hold each row of a report's queries to the schema, as it would be in a JSON Lines file."""
    from lastgood.jobs.report import results

    encoder = msgspec.json.Encoder(decimal_format="number")
    for heading, rows in results.read(file):
        with (records := file.with_name("rows.jsonl")).open("wb") as lines:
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


@contextmanager
def _hashing(run: Run) -> Iterator[Digests]:
    """Flush and hash a large file for the archive meanwhile, unless a user's check may yet rewrite it."""
    wanted, path = run.settings.validate, run.output
    digests: Digests = {}
    if wanted.call or wanted.command or not path.is_file() or path.stat().st_size < _LARGE:
        yield digests
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(2) as pool:
        signature = content.signature(path) or ""
        flushed, hashed = pool.submit(content.sync, path), pool.submit(content.digest, path)
        yield digests
        flushed.result()
        digests[signature] = hashed.result()


def gate(run: Run) -> None:
    from lastgood.jobs.judge import gate

    gate.check(run)
