"""Public queries of other databases through `repair`, against the rows that those databases gave.

python benchmarks/sql_public.py FOLDER [--as dialect|no-dialect|model] [--part tuning|held-out] [--verbose]

FOLDER holds schema.sql (a `-- database: NAME` line before each database's statements), cases.jsonl (id, db,
dialect, sql, rows) and compare.py (`rows` and `matches`).
"""

import argparse
import json
import re
import runpy
import sys
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from zoneinfo import ZoneInfo

sys.path.insert(0, str(Path(__file__).parents[1]))

from lastgood.clients.clickhouse.client import ClickHouse
from lastgood.clients.clickhouse.errors import QueryError
from lastgood.config.clickhouse import Database
from lastgood.config.config import Config
from lastgood.sql.check import Checker
from lastgood.sql.repair import repair_query
from tests.sql.scoring import mended_as_a_models


def part(case: dict) -> str:
    """A third of the questions is held out, each in all its dialects."""
    question = case["id"].partition("/")[2]
    return "held-out" if zlib.crc32(question.encode()) % 3 == 0 else "tuning"


def at_recording_time(sql: str) -> str:
    sql = re.sub(r"(?i)\b(current_date\b(\(\))?|today\(\)|curdate\(\))", "toDate('2025-06-18')", sql)
    return re.sub(r"(?i)\b(current_timestamp\b(\(\))?|now\(\))", "toDateTime('2025-06-18 12:00:00')", sql)


def databases(folder: Path) -> Iterator[tuple[str, Checker]]:
    pieces = re.split(r"(?m)^-- database: (\w+)\n", (folder / "schema.sql").read_text("utf-8"))
    for name, statements in zip(pieces[1::2], pieces[2::2], strict=True):
        with tempfile.TemporaryDirectory() as scratch:
            setup = Path(scratch, "schema.sql")
            setup.write_text(statements, "utf-8")
            config = Config(Path(scratch, "lastgood.toml"), databases={"default": Database(setup=str(setup))})
            with ClickHouse.from_config(config, zone=ZoneInfo("UTC")) as clickhouse:
                yield name, Checker(clickhouse, {})


def outcome(case: dict, checker: Checker, path: str, compare: dict) -> tuple[str, str]:
    """Right, wrong or unrepaired, and the details."""
    if path == "model":
        done = mended_as_a_models(case["sql"], checker)
        error = done.fault and done.fault.brief
    else:
        done = repair_query(case["sql"], checker, dialect=case["dialect"] if path == "dialect" else None)
        error = done.error
    if error:
        return "unrepaired", error
    try:
        rows = compare["rows"](checker.clickhouse.query(at_recording_time(done.sql)).rows)
    except QueryError as failure:
        return "wrong", f"{done.sql}\n  {failure}"
    if compare["matches"](case, rows):
        return "right", ""
    return "wrong", f"{done.sql}\n  gave {rows[:4]}\n  not  {case['rows'][:4]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--as", dest="path", choices=["dialect", "no-dialect", "model"], default="dialect")
    parser.add_argument("--part", choices=["tuning", "held-out"])
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    compare = runpy.run_path(str(options.folder / "compare.py"))
    cases = [json.loads(line) for line in (options.folder / "cases.jsonl").read_text("utf-8").splitlines()]
    tally: Counter[str] = Counter()
    for name, checker in databases(options.folder):
        for case in cases:
            if case["db"] != name or options.part not in (None, part(case)):
                continue
            verdict, details = outcome(case, checker, options.path, compare)
            tally[f"{part(case)} {verdict}"] += 1
            if options.verbose and verdict != "right":
                print(f"{verdict} {case['id']}\n  {case['sql']}\n  {details}", flush=True)
    print(dict(sorted(tally.items())))


if __name__ == "__main__":
    main()
