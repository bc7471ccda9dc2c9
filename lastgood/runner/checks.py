"""Validation. It mostly has a process of its own, since it may run the user's code, grow large or hang."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from lastgood.config.config import Config
from lastgood.config.settings import Validate
from lastgood.errors import UsageError
from lastgood.jobs import call
from lastgood.jobs.context import Run
from lastgood.resilience.checks.validate import Invalid, Rules, validate
from lastgood.resilience.errors.verdict import Failure
from lastgood.storage import content

_PLAIN = ("", ".txt", ".md", ".csv", ".tsv", ".json", ".jsonl")
_SLIGHT, _LARGE = 100_000, 10_000_000  # bytes


def slight(run: Run) -> bool:
    """Whether check() is sure to be quick and to run nobody's code, so that it needs no process."""
    wanted, path = run.settings.validate, run.output
    plain = path.suffix in _PLAIN and not (wanted.call or wanted.schema or wanted.format)
    return plain and path.is_file() and path.stat().st_size <= _SLIGHT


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


def check(run: Run, records: int | None = None) -> None:
    """The built-in checks, then the user's function."""
    with _hashing(run):
        run.note("records", validate(run.output, rules(run.config, run.settings.validate), records).records)
    if reference := run.settings.validate.call:
        function = call.find(reference, run.config.root)
        try:
            complaint = call.call(function, run.output)
        except Failure:
            raise
        except Exception as error:
            raise Invalid(f"{reference} refused it: {str(error) or type(error).__name__}") from error
        if complaint is False or (complaint and isinstance(complaint, str)):
            raise Invalid(f"{reference} refused it" + (f": {complaint}" if complaint else ""))


@contextmanager
def _hashing(run: Run) -> Iterator[None]:
    """Flush and hash a large file for the archive meanwhile, unless a user's check may yet rewrite it."""
    wanted, path = run.settings.validate, run.output
    if wanted.call or wanted.command or not path.is_file() or path.stat().st_size < _LARGE:
        yield
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(2) as pool:
        signature = content.signature(path)
        flushed, hashed = pool.submit(content.sync, path), pool.submit(content.digest, path)
        yield
        flushed.result()
        run.note("digests", {signature: hashed.result()})


def gate(run: Run) -> None:
    from lastgood.jobs.judge import gate

    gate.check(run)


def join(run: Run, piece: Path) -> None:
    """`append`: write the previous version and then this night's piece to the output, and check the whole."""
    if not run.settings.validate.allow_empty:
        validate(
            piece.rename(bare := piece.with_name("output")), Rules(format="binary")
        )  # there, and not blank
        bare.rename(piece)
    with run.output.open("w+b") as whole:
        header = b""
        if run.previous:
            with run.previous.open("rb") as old:
                header = old.readline(1_000_000)
                whole.write(header)
                shutil.copyfileobj(old, whole)
        if whole.tell() and run.output.suffix not in (".gz", ".bz2", ".xz", ".zst", ".bin"):
            whole.seek(-1, 2)
            whole.write(b"" if whole.read(1) == b"\n" else b"\n")
        run.note("appended_at", whole.tell())
        with piece.open("rb") as new:
            repeated = _bare(new.readline(1_000_000)) == _bare(header)
            if not (repeated and run.output.suffix.lower() in (".csv", ".tsv")):
                new.seek(0)
            shutil.copyfileobj(new, whole)
    check(replace(run, previous=None))


def _bare(line: bytes) -> bytes:
    return line.removeprefix(b"\xef\xbb\xbf").strip()
