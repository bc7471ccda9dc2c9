import gzip
import json

import msgspec
import pytest

from lastgood.resilience.checks import validate
from lastgood.resilience.history import counting, sampling
from lastgood.resilience.history import profile as profiling
from lastgood.resilience.history.columns import number
from lastgood.resilience.history.profile import profile, undated
from lastgood.resilience.history.structs import Breach, Part, Rules

RECORDS = [{"shop": ["north", "south"][n % 2], "amount": n + 1} for n in range(6000)]


def write(path, records):
    if path.suffix == ".parquet":
        arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
        parquet.write_table(arrow.Table.from_pylist(records), path)
        return path
    lines = [",".join(records[0]), *(",".join(map(str, one.values())) for one in records)]
    if ".json" in path.name:
        lines = [json.dumps(one, indent=2 if path.suffix == ".json" else None) for one in records]
    data = "\n".join([*lines, ""]).encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


@pytest.mark.parametrize("name", ["a.csv.gz", "a.jsonl", "a.json", "a.parquet"])
def test_a_table_has_one_profile_in_any_format_and_order(tmp_path, name):
    plain = profile(write(tmp_path / "a.csv", RECORDS[:50]), Rules())
    assert profile(write(tmp_path / name, RECORDS[49::-1]), Rules()).parts == plain.parts
    shop, amount = plain.parts[0].columns
    assert (shop.groups, amount.total, amount.largest) == ({"north": 0.5, "south": 0.5}, 1275, 50)


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.jsonl", "a.parquet"])
def test_a_large_file_is_sampled_and_its_rules_are_exact(tmp_path, monkeypatch, name):
    monkeypatch.setattr(profiling, "_LARGE", 1000)
    monkeypatch.setattr(sampling, "_CELLS", 1000)
    monkeypatch.setattr(counting, "_IN_MEMORY", 1000)
    path = write(tmp_path / name, [*RECORDS, RECORDS[0]])
    (part,) = profile(path, Rules(unique=("amount",), max_change={"amount": 1}), tmp_path).parts
    assert part.rows == 6001
    assert part.columns[0].groups["north"] == pytest.approx(0.5, abs=0.1)
    assert part.columns[1].total == 6000 * 6001 / 2 + 1
    assert part.breaches == (Breach("unique", ("amount",), 1),)


def test_duplicates_are_measured_among_a_share_of_the_hashes(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "_HASHES", 2000)
    (part,) = profile(write(tmp_path / "a.csv", RECORDS + RECORDS[:2000]), Rules()).parts
    assert part.duplicates == pytest.approx(0.25, abs=0.03)


def test_no_secret_address_or_free_text_is_kept(tmp_path):
    records = [
        {
            "user": user,
            "value": value,
            "password": "swordfish" + user,
            "mail": f"{user}@x.org",
            "k": "sk-a81f",
        }
        for user, value in [("ann", "opensesame"), ("bob", "letmein")]
    ]
    stored = msgspec.json.encode(profile(write(tmp_path / "a.csv", records * 3), Rules())).decode()
    assert not any(word in stored for word in ("swordfish", "x.org", "a81f"))
    stored = msgspec.json.encode(profile(write(tmp_path / "a.csv", records), Rules())).decode()
    assert "ann" in stored
    assert "opensesame" not in stored


def test_an_object_is_a_row_of_figures_beside_its_lists(tmp_path):
    document = {"totals": {"revenue": 5}, "ids": [1, 2], "rows": [{"address": {"city": "Oslo"}}]}
    (path := tmp_path / "a.json").write_text(json.dumps(document))
    parts = [
        (part.name, part.rows, [one.name for one in part.columns]) for part in profile(path, Rules()).parts
    ]
    assert parts == [("", 1, ["totals.revenue"]), ("ids", 2, ["value"]), ("rows", 1, ["address.city"])]


def test_a_file_that_cannot_be_read_as_a_table_has_only_its_size(tmp_path):
    (path := tmp_path / "a.xlsx").write_text("no sheet")
    assert profile(path, Rules()).parts == (Part("", size=8),)


def test_a_folder_is_bounded_and_rules_reach_all_its_files(tmp_path):
    for n in range(40):
        (tmp_path / f"{n:02}.csv").write_text("a,b\n1,\n" if n == 39 else "a,b\n1,2\n")
    assert len(profile(tmp_path, Rules()).parts) == profiling.MAX_PARTS
    last = profile(tmp_path, Rules(not_null=("b",))).parts[-1]
    assert (last.name, last.breaches) == ("39.csv", (Breach("not_null", ("b",), 1),))


@pytest.mark.parametrize("stamp", ["2026-03-02", "20260302", "2026/03/02", "2026-03-02T02-00-07", "2026-03"])
def test_a_date_in_a_name_is_left_out(stamp):
    assert undated(f"sales_{stamp}.csv") == "sales_{date}.csv"


@pytest.mark.parametrize("text", ["1234.5", "1,234.50", "1.234,50", "1234,5", "$1,234.5", "1 234,5 €"])
def test_numbers_are_read_as_spreadsheets_show_them(text):
    assert number(text) == 1234.5


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", 'id\tsize\n1\tbig\n2\t"wide\n3\tsmall\n'),
        ("a.tsv", 'id\tsize\n1\tbig\n2\t"very\nwide"\n3\tsmall\n'),
        ("a.json", '{"id": 1}\n\n{"id": 2}\n\n{"id": 3}\n'),
        ("a.json", '{"id": 1} \n{"id": 2} \n{"id": 3} \n'),
    ],
)
def test_a_schema_and_the_profile_read_the_rows_that_validation_counts(tmp_path, name, text):
    (path := tmp_path / name).write_text(text)
    assert validate.validate(path, validate.Rules(schema={"required": ["id"]})).records == 3
    (part,) = profile(path, Rules()).parts
    assert (part.rows, part.columns[0].total) == (3, 6)
