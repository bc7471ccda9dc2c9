from decimal import Decimal
from hashlib import sha256

from lastgood.jobs.report import results

EXACT = "SELECT 18446744073709551615 AS n, toDecimal128('1234567890123456789.12', 2) AS d, {date:Date} AS day"


def test_each_querys_rows_are_handed_over_exactly(report, tmp_path):
    queries = f"""queries = [
        {{ sql = "{EXACT}" }},
        {{ title = "None", sql = "SELECT 1 AS n WHERE 0" }},
        {{ sql = "SELECT NULL AS a, '{{' AS b" }},
    ]"""
    report(".html", None, queries)
    found = [(heading, list(rows)) for heading, rows in results.read(tmp_path / "results.jsonl")]
    assert found[0][0] == results.Heading("1", sha256(EXACT.encode()).hexdigest(), ("n", "d", "day"))
    assert [(heading.table, rows) for heading, rows in found] == [
        ("1", [[2**64 - 1, Decimal("1234567890123456789.12"), "2027-03-02"]]),
        ("None", []),
        ("3", [[None, "{"]]),
    ]
    assert [heading.table for heading, _ in results.read(tmp_path / "results.jsonl")] == ["1", "None", "3"]
