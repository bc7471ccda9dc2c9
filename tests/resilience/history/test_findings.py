from datetime import UTC, datetime, timedelta
from random import Random
from types import SimpleNamespace

import pytest

from lastgood.resilience.history.charts import figures
from lastgood.resilience.history.findings import NIGHTS, worth_reading
from lastgood.resilience.history.profile import profile, profile_results
from lastgood.resilience.history.structs import Rules

SHOPS = ["north", "south", "east", "airport"]


def orders(day, count=120, price=1):
    chance = Random(day.toordinal())
    count = round(count * chance.gauss(1, 0.04))
    return [
        {
            "id": day.toordinal() * 10_000 + n,
            "at": f"{day} {8 + n * 12 // count:02}:{chance.randrange(60):02}",
            "shop": chance.choice(SHOPS),
            "item": chance.choice(["green tea, loose", "coffee beans, dark", "rye bread, sliced"]),
            "amount": round(chance.uniform(5, 50) * price, 2),
        }
        for n in range(count)
    ]


def report(columns, rows, identity="q", name=""):
    result = SimpleNamespace(name=name, identity=identity, columns=columns, rows=rows)
    return profile_results([result], Rules())


def one_row(rows):
    return report(["orders", "revenue"], [(len(rows), sum(row["amount"] for row in rows))])


def by_shop(rows):
    sold = [(shop, [row["amount"] for row in rows if row["shop"] == shop]) for shop in SHOPS]
    return report(
        ["shop", "orders", "revenue"], [(shop, len(each), sum(each)) for shop, each in sold if each]
    )


def changed(name, change):
    return lambda rows: [{**row, name: change(row[name], n)} for n, row in enumerate(rows)]


def checks(found):
    return [(one.check, one.column) for one in found]


def ordinary(job, nights, shape=list, **sizes):
    for _ in range(nights):
        assert job.run(shape(orders(job.date, **sizes))) == []


FAULTS = [
    (lambda rows: [], "no_rows", None),
    (lambda rows: rows[::2], "rows", None),
    (lambda rows: rows + rows[::10], "duplicates", None),
    (lambda rows: [{k: v for k, v in row.items() if k != "item"} for row in rows], "columns", "item"),
    (changed("shop", lambda old, n: None), "empty", "shop"),
    (changed("shop", lambda old, n: "undefined"), "empty", "shop"),
    (changed("shop", lambda old, n: old if n % 4 else ""), "empty", "shop"),
    (changed("shop", lambda old, n: "north"), "constant", "shop"),
    (changed("shop", lambda old, n: old.replace("east", "north")), "group", "shop"),
    (changed("item", lambda old, n: old[:5]), "length", "item"),
    (changed("item", lambda old, n: n), "type", "item"),
    (changed("amount", lambda old, n: old if n % 3 else "#REF!"), "type", "amount"),
    (changed("amount", lambda old, n: 0), "constant", "amount"),
    (changed("amount", lambda old, n: old * 100), "level", "amount"),
    (changed("amount", lambda old, n: old / 100), "level", "amount"),
    (changed("amount", lambda old, n: -old), "sign", "amount"),
    (changed("amount", lambda old, n: old if n else 99_999), "largest", "amount"),
    (changed("at", lambda old, n: f"{old[:11]}{8 + n % 4:02}{old[13:]}"), "coverage", "at"),
]


def test_each_kind_of_fault_is_named(job):
    ordinary(job, 16)
    for damage, check, column in FAULTS:
        assert checks(job.tried(damage(orders(job.date)))) == [(check, column)]
    assert checks(job.tried(orders(job.date - timedelta(1))[::-1])) == [("repeat", None)]


def test_one_earlier_night_shows_a_wrong_unit_and_the_finding_has_its_evidence(job):
    job.run([{"revenue": 85_000.5}])
    (found,) = job.tried([{"revenue": 8_324_940}])
    assert found.message == "revenue is 98 times its usual size: 8,324,940, against 85,000 the time before"
    assert found.points == ((job.accepted[0].date, 85_000.5),)
    assert found.low < 85_000 < found.high < found.value
    assert found.cause == job.tried([{"revenue": 9e6}])[0].cause != job.tried([{"revenue": 0}])[0].cause


@pytest.mark.parametrize("shape", [list, by_shop, one_row])
def test_a_half_loaded_wednesday_is_held_and_no_weekend_is(job, shape):
    for night in range(24):
        rows = orders(job.date, 90 if job.date.weekday() >= 5 else 300)
        if job.date.weekday() == 2 and night > 7:
            assert job.tried(shape(rows[:150]))
            assert job.tried(shape(rows[:90]))
        assert job.run(shape(rows)) == []


@pytest.mark.parametrize("shape", [list, one_row])
@pytest.mark.parametrize("start", [16, 19])
def test_a_new_level_is_asked_about_once(job, shape, start):
    held = []
    for night in range(start + 10):
        count = (30 if job.date.weekday() >= 5 else 100) * (3 if night >= start else 1)
        held += [night] * bool(job.run(shape(orders(job.date, count))))
    assert held == [start]


def test_a_new_shape_is_asked_about_once_and_then_guarded(job):
    def renamed(rows):
        return [{key.replace("item", "product"): value for key, value in row.items()} for row in rows]

    ordinary(job, 8)
    assert [one.message for one in job.run(renamed(orders(job.date)))] == [
        "the column item is gone; new: product"
    ]
    ordinary(job, 3, renamed)
    assert checks(job.tried(orders(job.date))) == [("columns", "product")]


@pytest.mark.parametrize("odd", [[], [{"note": "to follow"}], "three rows"])
@pytest.mark.parametrize("before", [0, 7])
def test_one_odd_night_does_not_disarm_the_check(job, odd, before):
    ordinary(job, before)
    odd = orders(job.date)[:3] if odd == "three rows" else odd
    assert bool(job.run(odd)) == bool(before)
    ordinary(job, 2)
    assert job.tried(odd)
    assert job.tried(orders(job.date)[:30])


def test_a_month_end_is_asked_about_once(job):
    held = []
    for _ in range(64):
        day = job.date
        held += [str(day)] * bool(
            job.run(one_row(orders(day, 400 if (day + timedelta(1)).day == 1 else 100)))
        )
    assert held == ["2026-03-31"]


def test_steady_growth_passes_also_after_a_gap_and_a_step_back_does_not(job):
    for night in [*range(20), 35]:
        job.date += timedelta(15 * (night == 35))
        assert job.run([{"n": n} for n in range(500 + 20 * night)]) == []
    assert checks(job.tried([{"n": n} for n in range(610)])) == [("rows", None)]


def test_a_table_that_seldom_changes_may_repeat(job):
    for night in range(20):
        assert job.run([{"code": f"K{n}", "rate": n + night // 6} for n in range(20 + night // 9)]) == []


def test_the_first_line_of_a_list_of_names_is_no_lost_column(job):
    job.run("ann\nbob\ncyd\n", "a.csv")
    assert job.tried("bob\ncyd\ndee\n", "a.csv") == []


def test_a_header_in_another_letter_case_keeps_its_history(job):
    job.run([{"revenue": 5000}])
    assert job.tried([{"Revenue": 5100}]) == []
    assert checks(job.tried([{"Revenue": 500_000}])) == [("level", "Revenue")]


def test_editing_a_query_starts_its_history_anew_and_a_new_title_does_not(job):
    job.run(report(["n"], [(5000,)], name="Monday"))
    assert job.tried(report(["n"], [(5_000_000,)], name="Tuesday"))
    assert job.tried(report(["n"], [(5_000_000,)], identity="edited")) == []


def test_an_empty_table_is_held_although_a_count_still_has_its_row(job):
    def both(rows):
        table = SimpleNamespace(name="By shop", identity="a", columns=["shop"], rows=rows)
        count = SimpleNamespace(name="All", identity="b", columns=["n"], rows=[(len(rows),)])
        return profile_results([table, count], Rules())

    job.run(both([("north",), ("south",)]))
    (found,) = job.tried(both([]))
    assert found.message == "By shop: the output has no records, and had at least 2 the time before"
    assert job.tried(both([]), allow_empty=True) == []


def test_an_error_body_is_unlike_a_list_and_unlike_an_envelope(job):
    job.run(orders(job.date))
    assert job.tried({"error": "unauthorized"})
    job.accepted.clear()
    job.run({"result": {"items": orders(job.date)}})
    assert checks(job.tried({"error": "unauthorized"})) == [("missing", None)]
    assert checks(job.tried({"result": {"items": orders(job.date)[:9]}})) == [("rows", None)]


def test_a_file_that_is_no_table_may_not_shrink_except_at_weekends(job):
    assert job.run("placeholder", "a.txt") == []
    for _ in range(15):
        assert job.run("x" * (3000 if job.date.weekday() >= 5 else 10_000), "a.txt") == []
    (found,) = job.tried("x" * 3000, "a.txt")
    assert found.message.startswith("the output shrank to 3 kB, against 10 kB on ")
    assert job.tried("x" * 3000, "a.txt", max_shrink=0.8) == job.tried("x", "a.txt", max_shrink=1) == []


def test_dated_files_of_a_folder_line_up(job, tmp_path):
    def folder(**tables):
        (path := tmp_path / f"{job.date}-{len(list(tmp_path.iterdir()))}").mkdir()
        for name, count in tables.items():
            (path / f"{name}-{job.date:%Y%m%d}.csv").write_text("n\n" + "\n".join(map(str, range(count))))
        return profile(path, Rules())

    job.run(folder(sales=500, stock=500))
    assert job.tried(folder(sales=510, stock=490)) == []
    assert {one.table for one in job.tried(folder(sales=500, stock=20))} == {"stock-{date}.csv"}
    assert "lacks stock-{date}.csv" in job.tried(folder(sales=500))[0].message


def test_rules_hold_from_the_first_night(job):
    text = "Id,Shop,Amount\n1,a,5\n1,b,\n1,b,7\n"
    found = job.tried(text, "a.csv", not_null=("amount", "id"), unique=("id", "shop"))
    assert [(one.message, one.stated) for one in found] == [
        ("Amount is empty in 1 of 3 rows, and not_null forbids that", True),
        ("Id, Shop repeats an earlier value in 1 of 3 rows, and unique forbids that", True),
    ]


def test_max_change_compares_the_total_with_the_last_good_one(job):
    job.run([{"amount": 60}, {"amount": 40}])
    assert job.tried([{"amount": 60}, {"amount": 50}], max_change={"amount": 0.1}) == []
    (found,) = job.tried([{"amount": 60}, {"amount": 29}], max_change={"amount": 0.1})
    assert found.message == "the total of amount fell by 11%, from 100 to 89, and max_change allows 10%"


@pytest.mark.parametrize("rule", ["not_null", "unique", "ignore", "max_change"])
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_a_rule_for_a_column_that_is_not_there_is_a_finding(job, rule, name):
    names = {"amuont": 0.5} if rule == "max_change" else ("amuont",)
    assert checks(job.tried("amount\n1\n", name, **{rule: names})) == [(rule, "amuont")]


def test_an_ignored_column_may_change_or_go(job):
    job.run(orders(job.date), ignore=("Amount",))
    assert job.tried(orders(job.date, price=100), ignore=("Amount",)) == []
    without = [{key: row[key] for key in row if key != "amount"} for row in orders(job.date)]
    assert job.tried(without, ignore=("Amount",)) == []


def test_an_hourly_job_reads_the_same_hour_of_earlier_days():
    slots = [datetime(2026, 3, 2, tzinfo=UTC) + timedelta(hours=n) for n in range(400)]
    chosen = worth_reading(slots[-1], slots[:-1])
    assert len(chosen) == NIGHTS
    assert {398, 399 - 24 * 7, 399 - 24 * 14} <= set(chosen)
    assert worth_reading(slots[-1] + timedelta(1), slots[15::24]) == list(range(17))


def test_figures_for_a_page_are_rows_and_totals(job):
    job.run([{"id": 1, "amount": 2}, {"id": 2, "amount": 3}])
    job.run([{"id": 3, "amount": 4}])
    drawn = {one.name: [value for _, value in one.points] for one in figures(job.accepted)}
    assert drawn == {"rows": [2, 1], "amount": [5, 4]}
