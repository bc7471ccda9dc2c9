"""The figures in docs/evidence.md.

python benchmarks/sql_check.py              time to guard and check a query; what the rules mend
python benchmarks/sql_check.py --model 360M right answers from the local model
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from lastgood.clients.clickhouse.client import ClickHouse
from lastgood.config.clickhouse import Database
from lastgood.config.config import Config
from lastgood.sql.check import Checker
from lastgood.sql.guard import inspect
from tests.sql.scoring import HERE, cases, engine, outcome, try_question
from tests.support.local_model import LocalModel

QUESTIONS = 20
SUBQUERIES = [
    "SELECT count() / (SELECT uniqExact(span_id) FROM traces) FROM traces",
    "SELECT count() FROM traces WHERE span_id IN (SELECT parent_span_id FROM traces)",
]


def timed(action, *arguments) -> float:
    """Milliseconds of CPU, in all threads: the engine is in this process, and other load matters less."""
    started = time.process_time()
    action(*arguments)
    return (time.process_time() - started) * 1000


def speed() -> None:
    queries = [case["gold"] for case in cases("corpus") if case["expect"] != "refuse"]
    for rows in (30_000, 3_000_000):
        with tempfile.TemporaryDirectory() as folder:
            setup = Path(folder, "schema.sql")
            schema = (HERE / "corpus" / "schema.sql").read_text("utf-8")
            setup.write_text(schema.replace("numbers(30000)", f"numbers({rows})"), "utf-8")
            config = Config(Path(folder, "lastgood.toml"), databases={"default": Database(setup=str(setup))})
            with ClickHouse.from_config(config) as clickhouse:
                clickhouse.ping()
                checker = Checker(clickhouse, {})
                reading = timed(getattr, checker, "catalog")
                guard = [timed(inspect, sql, checker.catalog) for sql in queries]
                checker.check("SELECT 1")
                # Each query once: the client remembers what it has parsed.
                check = sorted(timed(checker.check, sql) for sql in dict.fromkeys(queries))
                nested = max(timed(checker.check, sql) for sql in SUBQUERIES)
        print(
            f"{rows:>9,} rows: guard {statistics.median(guard):.2f} ms; guard and check, median "
            f"{statistics.median(check):.1f} ms, slowest {check[-1]:.1f} ms, subquery {nested:.1f} ms; "
            f"reading the catalog, once, {reading:.0f} ms"
        )


def rules() -> None:
    for corpus, file in (
        ("corpus", "cases.jsonl"),
        ("corpus", "more.jsonl"),
        ("corpus", "typical.jsonl"),
        ("corpus", "varied.jsonl"),
        ("second_corpus", "cases.jsonl"),
    ):
        with engine(corpus) as clickhouse:
            checker = Checker(clickhouse, {})
            tally = Counter(f"{case['expect']} {outcome(case, checker)}" for case in cases(corpus, file))
        print(f"{corpus}/{file}: {dict(sorted(tally.items()))}")


def model(size: str) -> None:
    """The plainest questions, going by the length of their gold queries."""
    answerable = [case for case in cases("corpus") if case["expect"] != "refuse"]
    answerable.sort(key=lambda case: len(case["gold"]))
    tally: Counter[str] = Counter()
    with LocalModel(size) as server, engine("corpus") as clickhouse:
        checker = Checker(clickhouse, {})
        for case in answerable[:QUESTIONS]:
            ending, loop = try_question(case, checker, server)
            tally[ending] += 1
            last = loop.attempts[-1].candidate.sql if loop.attempts else ""
            print(
                f"{ending} ({loop.writer.requests} requests): {case['goal']}\n    {' '.join(last.split())}",
                flush=True,
            )
    print(dict(tally))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", choices=["135M", "360M", "1.7B"])
    if size := parser.parse_args().model:
        model(size)
    else:
        speed()
        rules()
