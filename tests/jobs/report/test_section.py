from decimal import Decimal

import pytest

from lastgood.clients.clickhouse.client import Result
from lastgood.jobs.report import changes
from lastgood.jobs.report.figures import Style, text_of
from lastgood.jobs.report.section import Section


def section(sql, names, rows):
    kinds = {int: "Int64", float: "Float64", str: "String", Decimal: "Decimal(18, 2)"}
    return Section.of("T", sql, Result(tuple(names.split()), tuple(kinds[type(v)] for v in rows[0]), rows))


@pytest.mark.parametrize(
    ("sql", "names", "expected"),
    [
        ("SELECT n, count(), avg(x) FROM t GROUP BY n", "n c a", "label sum measure"),
        (
            "SELECT n + 1, round(sum(x) / 1e6, 2), sum(x) / sum(y) FROM t GROUP BY 1",
            "n s r",
            "label sum measure",
        ),
        ("SELECT n, countIf(x), count(DISTINCT x) FROM t GROUP BY ALL", "n c d", "label sum measure"),
        (
            "SELECT n, sumIf(x, y), uniq(x) FROM t WHERE d = {date:Date} GROUP BY n",
            "n s u",
            "label sum measure",
        ),
        ("SELECT n, count() FROM t GROUP BY n WITH ROLLUP", "n c", "label measure"),
        ("SELECT * FROM t", "customerId http_status orders_per_day paid", "label label measure measure"),
        ("SELECT ((( what", "year amount", "label measure"),
    ],
)
def test_what_is_a_label_and_what_adds_up(sql, names, expected):
    columns = section(sql, names, [(1,) * len(names.split())]).columns
    assert " ".join("sum" if c.additive else "measure" if c.measure else "label" for c in columns) == expected


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ([1234.5, 2.0], ["1,234.5", "2.0"]),
        ([1234.0, -0.0], ["1,234", "0"]),
        ([1234.567891, 10 / 3], ["1,234.57", "3.33"]),
        ([1 / 300, 0.5], ["0.00333", "0.50000"]),
        ([1e-9, 1e30, float("nan"), None], ["1e-09", "1e+30", "nan", ""]),
        ([2**70, Decimal("1000.10")], ["1,180,591,620,717,411,303,424", "1,000.10"]),
    ],
)
def test_numbers_are_readable_and_none_is_shown_as_zero(values, shown):
    assert [Style.of(values, "Float64").show(value) for value in values] == shown


def compared(names, old, new):
    now = section("SELECT * FROM t", names, new)
    return changes.compared(
        now, changes.remembered("T", "then", None, [section("-- old\nSELECT * FROM t", names, old)])
    )


def test_a_change_is_a_percentage_only_where_that_means_something():
    now = compared(
        "big error_pct few zero loss same", [(200, 2.5, 3, 0, -50, 0.3)], [(100, 3.0, 2, 40, -25, 0.1 + 0.2)]
    )
    assert [changes.change(now, 0, column) for column in now.columns] == [
        "-50.0%",
        "+0.5",
        "-1",
        "+40",
        "+25",
        "no change",
    ]


def test_rows_that_labels_cannot_tell_apart_are_not_compared():
    assert compared("k n", [("a", 1), ("a", 2)], [("a", 3)]).since is None


def test_the_note_is_bounded_and_a_row_beyond_it_is_not_new():
    rows = [(f"{n}{'x' * 500}", n) for n in range(5000)]
    assert len(str(changes.remembered("T", "then", None, [section("", "k n", rows)]))) < 100_000
    now = compared("k n", rows, rows)
    assert now.since and not now.new and not now.gone


def test_an_exact_figure_changes_by_however_little():
    now = compared("d n", [(Decimal("10000000000.20"), 2**63)], [(Decimal("10000000000.21"), 2**63 + 1)])
    assert changes.largest(now) == ["d +0.01", "n +1"]


def test_empty_text_and_null_differ_in_an_array():
    assert text_of(["", None, "a, b", (1, True)]) == '["", null, "a, b", [1, true]]'
