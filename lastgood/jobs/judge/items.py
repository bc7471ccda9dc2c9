"""A judge job's input, read and checked in full before the first request is paid for."""

import csv
import hashlib
import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import Any

import msgspec

from lastgood.clients.parameters import run_parameters
from lastgood.config.judge import Judging, plain
from lastgood.jobs.context import Run
from lastgood.jobs.judge.exact import dumps, loads
from lastgood.resilience.checks.tabular import MAX_CELL, Malformed, blank, encoding_of, open_table
from lastgood.resilience.checks.validate import Invalid, Rules, validate
from lastgood.resilience.errors.verdict import Fatal, Transient
from lastgood.resilience.suffixes import Format, meaning

Row = dict[str, Any]
_INPUTS = (Format.CSV, Format.TSV, Format.JSON_LINES, Format.JSON)
_MAX_COLUMNS = 10_000


class Items:
    """A private copy on disk: it can be read twice, does not change meanwhile, and takes no memory."""

    def __init__(self, rows: Iterable[Row], sample: int | None = None, seed: int = 0) -> None:
        self._db = sqlite3.connect("")  # a temporary file, which no kill can leave behind
        self._db.execute("CREATE TABLE items (row TEXT)")
        self.columns: dict[str, None] = {}
        self._db.executemany("INSERT INTO items VALUES (?)", map(self._noted, rows))
        self.available = self.count = int(self._db.execute("SELECT count(*) FROM items").fetchone()[0])
        if sample and sample < self.count:
            self._sample(sample, seed)

    def __iter__(self) -> Iterator[Row]:
        return (loads(row) for (row,) in self._db.execute("SELECT row FROM items ORDER BY rowid"))

    def close(self) -> None:
        self._db.close()

    def _noted(self, row: Row) -> tuple[str]:
        self.columns.update(dict.fromkeys(row))
        if len(self.columns) > _MAX_COLUMNS:
            raise Fatal(f"the judge's input has over {_MAX_COLUMNS:,} different columns", reason="bad_input")
        return (dumps(row, ensure_ascii=True),)

    def _sample(self, size: int, seed: int) -> None:
        """Each row draws a lot from its content, so a reordered or longer input keeps most of its sample.

        Equal rows are numbered, or they would all be drawn together.
        """

        def lot(*parts: object) -> bytes:
            return hashlib.sha256(repr((seed, parts)).encode()).digest()[:12]

        self._db.create_function("lot", -1, lot, deterministic=True)
        self._db.execute("CREATE TABLE lots AS SELECT rowid AS n, lot(row) AS content FROM items")
        drawn = "SELECT n, lot(content, row_number() OVER (PARTITION BY content ORDER BY n)) AS lot FROM lots"
        kept = f"SELECT n FROM ({drawn}) ORDER BY lot LIMIT ?"
        self._db.execute(f"DELETE FROM items WHERE rowid NOT IN ({kept})", (size,))
        self.count = size


def read(run: Run, settings: Judging) -> Iterator[Row]:
    if settings.sql and run.settings.db:
        return _db_query(run, settings.sql)
    if settings.sql:
        return _clickhouse_query(run, settings.sql)
    name = str(settings.input).format(date=run.date)
    path = run.config.path(name)
    # A backfill judges what the job before it made for that slot, not what is at its destination now.
    for job, version in run.inputs.items():
        if run.config.path(run.config.destination(job, run.date) or "") == path:
            return file_rows(version, name, settings.encoding)
    return file_rows(path, name, settings.encoding)


def file_rows(path: Path, name: str, encoding: str | None = None) -> Iterator[Row]:
    given = meaning(name).plain
    if given not in _INPUTS:
        raise Fatal(f"judge.input: {name} should end in .csv, .tsv, .jsonl, .ndjson, .json.", reason="config")
    if not path.is_file():
        raise Transient(f"the judge's input {name} does not exist", reason="missing_file")
    called = f"the judge's input {name}"
    try:
        if validate(path, Rules(allow_empty=True, format=given.suffixes[0]), called=called).records == 0:
            return
        if given.separator:
            yield from _table(path, encoding)
        else:
            yield from _json(path, encoding, given)
    except Invalid as error:
        raise Fatal(str(error), reason="bad_input") from None
    except Malformed as error:
        raise Fatal(f"{called} {error}", reason="bad_input") from None


def _table(path: Path, encoding: str | None) -> Iterator[Row]:
    with open_table(path, encoding) as table:
        if table.layout.headless:
            raise Malformed(
                f"needs a header: its first row looks like data ({', '.join(table.header)[:100]})"
            )
        names = [name or f"column_{number}" for number, name in enumerate(table.header, 1)]
        if doubled := [name for name, count in Counter(map(plain, names)).items() if count > 1]:
            raise Malformed(f"has two columns named {doubled[0]!r}")
        for row in table:
            if not blank(row[len(names) :]):
                raise Malformed(
                    f"has {len(row)} cells on line {table.line:,}, and {len(names)} in its header"
                )
            yield dict.fromkeys(names, "") | dict(zip(names, map(str.strip, row), strict=False))


def _json(path: Path, encoding: str | None, given: Format) -> Iterator[Row]:
    if encoding is None:
        with path.open("rb") as file:
            encoding = encoding_of(file)
    try:
        with path.open(encoding=encoding) as text:
            listed = given is Format.JSON and text.read(1000).lstrip().startswith("[")
            text.seek(0)
            values = loads(text.read()) if listed else map(loads, filter(str.strip, text))
            for value in values:
                yield value if isinstance(value, dict) else {"text": value}
    except UnicodeError:
        raise Malformed(f"is not {encoding} text throughout; save it as UTF-8") from None
    except json.JSONDecodeError:
        raise Malformed("should be a list of items, or have one item on each line") from None


def _db_query(run: Run, sql: str) -> Iterator[Row]:
    """The rows go to a file first, since a retry of the query starts again from the first row."""
    encoder = msgspec.json.Encoder(decimal_format="number")
    with TemporaryFile(dir=run.output.parent) as scratch:

        def keep(columns: list[str], rows: Iterator[tuple[Any, ...]]) -> None:
            scratch.seek(0)
            scratch.truncate()
            for row in rows:
                scratch.write(encoder.encode(dict(zip(columns, row, strict=True))) + b"\n")

        run.db.stream(sql, run_parameters(run), keep)
        scratch.seek(0)
        yield from (loads(line.decode()) for line in scratch)


def _clickhouse_query(run: Run, sql: str) -> Iterator[Row]:
    parameters = run_parameters(run)
    csv.field_size_limit(max(MAX_CELL, csv.field_size_limit()))
    with NamedTemporaryFile(dir=run.output.parent, prefix=".items-") as scratch:
        with run.clickhouse as clickhouse:
            # Streamed, so that there is no limit on rows, and as JSON, so that values keep their types.
            rows = f"SELECT formatRowNoNewline('JSONEachRow', *) FROM (\n{clickhouse.check_syntax(sql)}\n)"
            clickhouse.stream(rows, parameters, Path(scratch.name))
        with Path(scratch.name).open(encoding="utf-8", errors="replace", newline="") as text:
            yield from (loads(row) for (row,) in csv.reader(text))
