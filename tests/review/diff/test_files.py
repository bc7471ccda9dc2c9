import bz2
import gzip
import json
import random
from collections import Counter
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lastgood.masking import Masker
from lastgood.review.diff import files, lines, wording
from lastgood.review.diff.parts import Budget, TooLong

ORDERS = [(number, f"customer {number % 7}", f"{number * 3}.50") for number in range(1, 101)]


def csv(rows, header="id,name,amount"):
    return "".join(f"{line}\n" for line in [header, *(",".join(map(str, row)) for row in rows)])


def shuffled(rows):
    return random.Random(1).sample(rows, len(rows))


def read(old, new, key=(), seconds=60):
    """Each part, with its changes or lines."""
    return [(part, [*part.changes, *part.lines]) for part in files.compare(old, new, key, Budget(seconds))]


@pytest.fixture
def compare(tmp_path):
    def compare(old, new, suffix=".csv", **options):
        paths = [tmp_path / f"old{suffix}", tmp_path / f"new{suffix}"]
        for path, content in zip(paths, (old, new), strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(*paths, **options)

    return compare


def summaries(found):
    return [part.summary for part, _ in found]


def test_four_changes_in_a_shuffled_table_are_four(compare):
    new = [(5, "customer 5", "0.00"), (6, "renamed", "18.50"), (200, "new", "1.00"), *ORDERS[:4], *ORDERS[7:]]
    [(part, changes)] = compare(csv(ORDERS), csv([(*row, 0) for row in shuffled(new)], "id,name,amount,tax"))
    assert part.summary == "2 changed, 1 added, 1 removed; column `tax` is new"
    assert part.key == ("id",) and part.touched == {"name": 1, "amount": 1}
    assert {((one.new or one.old)["id"], one.kind, one.cells) for one in changes} == {
        ("5", "changed", ("amount",)),
        ("6", "changed", ("name",)),
        ("7", "removed", ()),
        ("200", "added", ()),
    }
    assert all(("tax" in one.new) for one in changes if one.new)


@pytest.mark.parametrize(
    ("new", "summary"),
    [
        (csv(shuffled(ORDERS)), "the same rows in another order"),
        (
            csv([row[::-1] for row in ORDERS], "amount,name,id"),
            "the same rows; the columns are in another order",
        ),
        (csv([row[:1] for row in ORDERS], "id"), "the same rows; columns `name`, `amount` are gone"),
        (csv(ORDERS + ORDERS[:3]), "3 added"),
        (csv([]), "100 removed"),
        (
            csv(ORDERS, "ID, Name ,AMOUNT").replace(",", ";").replace("\n", "\r\n\r\n"),
            "the same rows, saved differently",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_a_tables_summary(compare, new, summary):
    assert summaries(compare(csv(ORDERS), new)) == [summary]


def test_tables_with_no_column_in_common_are_replaced_whole(compare):
    assert summaries(compare("a,b\n1,2\n", "c,d\n1,2\n3,4\n")) == ["2 added", "1 removed"]


@pytest.mark.parametrize(
    ("header", "old", "new", "key"),
    [
        # Two columns, though a measure happens to be unique.
        ("day,region,n", ["mon,N,1", "mon,S,2", "tue,N,3", "tue,S,4"],
         ["mon,N,1", "mon,S,9", "tue,N,3", "tue,S,4"], "day region"),
        # Not a row number, which another order changes.
        ("rank,name,city", ["1,ann,Oslo", "2,bob,Rome"], ["1,bob,Rome", "2,ann,Oslo"], "name"),
        # Not the time of the export.
        ("at,name,n", ["t1,ann,1", "t2,bob,2"], ["t3,ann,3", "t4,bob,4"], "name"),
        # Although the new side repeats it.
        ("id,name,n", ["1,ann,1", "2,ann,1"], ["1,ann,1", "1,ann,2", "2,ann,5"], "id"),
        ("name,share", ["ann,0.5", "ann,0.6"], ["ann,0.5", "ann,0.7"], ""),
    ],
)  # fmt: skip
def test_the_key_that_is_found(compare, header, old, new, key):
    [(part, _)] = compare("\n".join([header, *old]), "\n".join([header, *new]))
    assert part.key == tuple(key.split())


def test_a_column_that_is_unique_only_in_the_first_rows_is_no_key(compare):
    def days(*numbers):
        return csv([(f"d{day}", f"c{n}", 1) for day in numbers for n in range(5000)], "day,customer,n")

    [(part, _)] = compare(days(1, 2), days(2, 3))
    assert (part.key, part.summary) == (("day", "customer"), "5,000 added, 5,000 removed")


def test_rows_that_moved_far_are_no_change_either(compare):
    old = [(number, "name", 1) for number in range(12_000)]
    new = [*old[:0:-1], (0, "name", 2), old[5]]
    assert summaries(compare(csv(old), csv(new))) == ["1 changed, 1 added"]


def test_a_declared_key_is_used_in_any_letter_case(compare):
    [(part, [change])] = compare("id,mail\n1,a@x\n", "id,mail\n2,a@x\n", key=["MAIL"])
    assert (part.key, change.cells) == (("mail",), ("id",))


ROWS = st.lists(
    st.tuples(st.integers(0, 5), st.sampled_from("ab"), st.sampled_from([None, 1, True, "1"])), max_size=9
)


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(ROWS.filter(len), ROWS.filter(len), st.sampled_from([(), ("k",), ("k", "a")]))
def test_the_changes_turn_the_old_rows_into_the_new(compare, old, new, key):
    old, new = ([json.dumps(dict(zip("kab", row, strict=True))) for row in side] for side in (old, new))
    [(part, changes)] = compare("\n".join(old), "\n".join(new), ".jsonl", key=key)
    assert Counter(json.dumps(one.old) for one in changes if one.old) == Counter(old) - Counter(new)
    assert Counter(json.dumps(one.new) for one in changes if one.new) == Counter(new) - Counter(old)
    for one in changes:
        assert bool(one.cells) == (one.kind == "changed") and not set(one.cells) & set(part.key)


SAVED = {
    "cp1252": ("", lambda text: text.encode("cp1252")),
    "utf-16": ("", lambda text: text.replace("\n", "\r\n").encode("utf-16")),
    "bom": ("", lambda text: text.encode("utf-8-sig")),
    "bz2": (".bz2", lambda text: bz2.compress(text.encode())),
    "gzip": (".gz", lambda text: gzip.compress(text.encode())),
}


@pytest.mark.parametrize("how", SAVED)
def test_what_the_preview_reads_is_compared(compare, how):
    packing, save = SAVED[how]
    old, new = (save(f"city,sum\nMünchen,1\nKöln,{n}\n") for n in (5, 6))
    [(_, [change])] = compare(old, new, f".csv{packing}")
    assert change.new == {"city": "Köln", "sum": "6"}
    [(part, found)] = compare(old, new, f".txt{packing}")
    assert part.summary == "1 line added, 1 removed"
    assert found[-2:] == [("removed", 3, "-Köln,5"), ("added", 3, "+Köln,6")]


def test_a_warning_above_the_header_is_a_change(compare):
    [(part, found)] = compare(csv(ORDERS), "WARNING: the replica is stale\n" + csv(ORDERS))
    assert part.table == "above the header" and found[-1].text == "+WARNING: the replica is stale"


def test_a_line_that_names_the_separator_is_no_change(compare):
    assert summaries(compare(csv(ORDERS), "sep=,\n" + csv(ORDERS))) == ["the same rows, saved differently"]


@pytest.mark.parametrize("header", ["id,name,", "0,Al,"])
def test_a_last_column_with_no_name_is_compared(compare, header):
    [(_, [change])] = compare(f"{header}\n1,Ann,\n2,Bob,paid\n", f"{header}\n1,Ann,\n2,Bob,late\n")
    assert change.cells == ("column 3",) and change.new["column 3"] == "late"


def test_a_separator_at_the_end_of_each_line_makes_no_column(compare):
    found = compare(csv(ORDERS), csv(ORDERS).replace("\n", ",\n"))
    assert summaries(found) == ["the same rows, saved differently"]


@pytest.mark.parametrize("declared", [(), ("id",)])
@pytest.mark.parametrize("spell", [str, float, " {} ".format])
def test_a_key_that_is_spelt_in_another_way_still_pairs_its_rows(compare, spell, declared):
    old, new = ([{"id": form(n), "name": name} for n, name, _ in ORDERS] for form in (int, spell))
    for sides in ((old, new), (new, old)):
        [(part, _)] = compare(*map(json.dumps, sides), ".json", key=declared)
        assert (part.summary, part.key, part.touched) == ("100 changed", ("id",), {"id": 100})


def test_accents_that_only_look_alike_are_shown_as_escapes(compare):
    [(part, [change])] = compare("id,city\n1,Krak\u00f3w\n", "id,city\n1,Krako\u0301w\n")
    assert wording.cells(part, change, Masker(()))[1] == (r'"Krako\u0301w"', r'"Krak\u00f3w"')


def test_parquet_and_each_sheet_of_a_workbook(tmp_path):
    import pyarrow.parquet
    import xlsxwriter

    for name, amount in (("old", "1.10"), ("new", "12345678901234567890.01")):
        table = pyarrow.table({"id": [1, 2], "amount": [Decimal("5.00"), Decimal(amount)]})
        pyarrow.parquet.write_table(table, tmp_path / f"{name}.parquet")
        with xlsxwriter.Workbook(tmp_path / f"{name}.xlsx") as book:
            for title, cell in (("Same", "x"), ("Other", name)):
                sheet = book.add_worksheet(title)
                sheet.write_row(0, 0, ["id", "word"])
                sheet.write_row(1, 0, [1, cell])
    [(_, [change])] = read(tmp_path / "old.parquet", tmp_path / "new.parquet")
    assert change.new == {"id": 2, "amount": Decimal("12345678901234567890.01")}
    [(part, [change])] = read(tmp_path / "old.xlsx", tmp_path / "new.xlsx")
    assert (part.table, change.cells) == ("Other", ("word",))


def by_path(changes):
    return {
        (one.new or one.old)["path"]: (one.old and one.old["value"], one.new and one.new["value"])
        for one in changes
    }


def test_other_json_is_compared_by_path(compare):
    old = '{"a": {"b": [1, 2], "c d": 0, "n": "NaN"}, "gone": {}, "flag": 1}'
    new = '{"flag": true, "a": {"n": "NaN", "c d": NaN, "b": [1, 3, [4]]}}'
    [(part, changes)] = compare(old, new, ".json")
    assert part.summary == "3 values changed, 1 added, 1 removed"
    assert by_path(changes) == {
        "$.a.b[1]": (2, 3),
        "$.a.b[2][0]": (None, 4),
        '$.a["c d"]': (0, "NaN"),
        "$.gone": ({}, None),
        "$.flag": (1, True),
    }


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('{"at": 1, "rows": [{"id": 1}]}', '{"at": 2, "rows": [{"id": 2}, {"id": 1}]}',
         ["1 added", "1 value changed"]),
        ('{"rows": [{"id": 1}]}', '{"rows": []}', ["1 removed"]),
        ('[{"id": 1}]', "[]", ["1 removed"]),
        ('[{"id": 1}]', "[7]", ["1 value added, 1 removed"]),
        ('[{"id": 1}]', '{"error": "no"}', ["1 value added, 1 removed"]),
        ('[{"id": 1, "a": 1}, {"id": 2}]', '[{"id": 1, "a": 1}, {"id": 2, "a": null}]', ["1 value added"]),
        ('{"a": 1, "b": 2}', '{\n "b": 2,\n "a": 1\n}', ["the same values, saved differently"]),
        ('{"a": 1}', '{"a": ', ["1 line added, 1 removed"]),
        ("[]", "[" * 5000 + "]" * 5000, ["1 line added, 1 removed"]),
    ],
    ids=lambda value: str(value)[:30],
)  # fmt: skip
def test_records_in_json_are_tables_and_nothing_beside_them_is_missed(compare, old, new, said):
    assert summaries(compare(old, new, ".json")) == said


def test_of_html_only_the_visible_text_counts(compare):
    page = (
        "<html><head><style>p {{color: {0}}}</style></head><body><h1>Sales &amp; more</h1>"
        "<svg><text>{0}</text></svg>"
        "<table><tr><td>North</td>\n<td><b>{1}</b> kg</td></tr></table></body></html>"
    )
    [(_, found)] = compare(page.format("red", 1), page.format("blue", 2), ".html")
    assert [line.text for line in found[1:]] == [" Sales & more", "-North | 1 kg", "+North | 2 kg"]
    assert (
        "the same visible text"
        in summaries(compare(page.format("red", 1), page.format("blue", 1), ".html"))[0]
    )


@pytest.mark.parametrize(
    ("content", "suffix", "why"),
    [
        (bytes(range(99)), "", "it is not text"),
        (b"x" * 99, ".csv.gz", "it cannot be read"),
        (b"x" * 99, ".txt", "it is too large"),
    ],
)
def test_what_has_no_lines_is_told_by_its_size(compare, monkeypatch, content, suffix, why):
    monkeypatch.setattr(lines, "MAX_TEXT", 50)
    assert summaries(compare(content, content * 2, suffix))[0].startswith(
        f"the bytes differ (99 B → 198 B); {why}"
    )


def test_a_folder_lists_its_files_and_then_compares_those_that_changed(tmp_path):
    (tmp_path / "private.txt").write_text("not an output")
    for side, amount in (("old", 1), ("new", 2)):
        (tmp_path / side / "sub").mkdir(parents=True)
        (tmp_path / side / "same.txt").write_text("same")
        (tmp_path / side / f"only-{side}.txt").write_text("x")
        (tmp_path / side / "sub/orders.csv").write_text(f"id,amount\n1,{amount}\n")
    (tmp_path / "old/link").write_text("a file")
    (tmp_path / "new/link").symlink_to(tmp_path / "private.txt")
    (listing, listed), (inner, _) = read(tmp_path / "old", tmp_path / "new")
    assert listing.summary == "2 files changed, 1 added, 1 removed"
    assert [(one.kind, (one.new or one.old)["file"]) for one in listed] == [
        ("changed", "link"),
        ("added", "only-new.txt"),
        ("removed", "only-old.txt"),
        ("changed", "sub/orders.csv"),
    ]
    assert (inner.file, inner.summary) == ("sub/orders.csv", "1 changed")


@pytest.mark.parametrize("suffix", [".csv", ".txt"])
def test_a_comparison_stops_when_its_time_is_up(compare, suffix):
    with pytest.raises(TooLong):
        compare(csv(ORDERS), csv(ORDERS[1:]), suffix, seconds=0)
