import bz2
import gzip
import io
import json
import lzma
import os
import sqlite3
import subprocess
import sys
import tarfile
import zipfile
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lastgood.errors import UsageError
from lastgood.resilience import suffixes
from lastgood.resilience.checks import markup, records, source
from lastgood.resilience.checks.validate import Checked, Invalid, Rules, validate

TABLE = b"id,name,total\n1,Ann,3\n2,Bob,4\n"
DUMP = (
    b"--\n-- PostgreSQL database dump\n--\nCREATE TABLE t ();\n--\n-- PostgreSQL database dump complete\n--\n"
)


def brief(value):
    """A test id without the bytes, which hold the time: parallel runs must agree on the ids."""
    return "" if isinstance(value, bytes) else repr(value)[:40]


def zipped():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", TABLE)
    return buffer.getvalue()


def tarred():
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name in "ab":
            member = tarfile.TarInfo(name)
            member.size = len(TABLE)
            archive.addfile(member, io.BytesIO(TABLE))
    return buffer.getvalue()


def parquet():
    pyarrow = pytest.importorskip("pyarrow")
    pytest.importorskip("pyarrow.parquet").write_table(pyarrow.table({"id": [1, 2]}), buffer := io.BytesIO())
    return buffer.getvalue()


ORDINARY = [
    ("a.csv", TABLE, 2),
    ("A.CSV", TABLE.rstrip(), 2),
    ("a.csv", TABLE.decode().replace("\n", "\r\n").encode("utf-16"), 2),
    ("a.csv", "Umsätze\n\nid;größe\n1;2,5\n".encode("cp1252"), 1),
    ("a.csv", "id,名前\n1,表ソ\n".encode("cp932"), 1),
    ("a.csv", b'id,text\n1,"' + b"x\n" * 200_000 + b'"\n', 1),
    ("a.csv", b'id,size\n1,5" disk\n2,"a" b\n', 2),
    ("a.csv", b"id,name,total\n", 0),
    ("a.csv", b"Sales\n\nid,name,total\n,,\n", 0),
    ("a.csv", b"region,2026,2027\n", 0),
    ("a.csv", b"2027-01-01,17,ok\n", 1),
    ("a.csv", TABLE + b"(2 rows)\n", 2),
    ("a.csv", TABLE + b"Total,7", 2),
    ("a.csv", TABLE + b"\nEnd of report", 2),
    ("a.csv", TABLE + b"All amounts in euros\n", 2),
    ("a.csv", TABLE + b"\nregion,share,rank,note\nnorth,1,1,x\n", 3),
    ("a.csv", b"id,name,note\n1,Ann\n2,Bob,x\n3,Cy\n", 3),
    ("a.csv", b"id,name\n1,Ann,\n2,Bob,\n", 2),
    ("a.csv", b"name\nAnn\nSmith, Bob\nCy", 3),
    ("a.csv", b'"x","y"\n"1",2,3\n"2",4,5\n', 2),
    ("a.csv", b"error\ntimeout\n", 1),
    ("a.tsv", b'id\ttext\n1\t"open\n2\tfine\n', 2),
    ("a.json", b'\xef\xbb\xbf[{"a": NaN}, 2]', 2),
    ("a.json", '{"a": "é"}'.encode("utf-16"), None),
    ("a.json", '["é"]'.encode("cp1252"), 1),
    ("a.json", b"[]", 0),
    ("a.json", b"{}", 0),
    ("a.json", b"null", 0),
    ("a.json", b'{"data": [], "page": 1}', 0),
    ("a.json", b'{"errors": [], "total": 1}', None),
    ("a.json", b'{"a": 1}\n{"a": 2}\n', 2),
    ("a.jsonl", b'\xef\xbb\xbf{"a": 1}\r\n\r\n{"a": NaN, "b": "\\ud800 \xe2\x80\xa8"}', 2),
    ("a.yaml", b"a: !Ref b\nc: &x [1]\nd: *x\n", None),
    ("a.yml", b"- 1\n- {a: 2}\n", 2),
    ("a.yaml", b"a: 1\n---\na: 2\n", 2),
    ("a.toml", b"\xef\xbb\xbfday = 2027-01-01\r\nat = 10:00:00\r\nx = inf\r\n", None),
    ("a.xml", '<?xml version="1.0" encoding="Shift_JIS"?><表>ソ</表>'.encode("cp932"), None),
    ("a.xml", '<?xml version="1.0" encoding="UTF-16"?><a><b/></a>'.encode("utf-16"), None),
    ("a.xml", b"<rows>\n</rows>", 0),
    ("a.xml", b'<status ok="true"/>', None),
    ("a.html", b"<p>A fragment", None),
    ("a.html", b"<!doctype html>\n<html><title>A</title>\n<ul><li>One<li>Two</ul>\n<p>Three<br>\n", None),
    ("a.html", b"<!doctype html><html lang=en><title>A</title><p>Minified", None),
    ("a.toml", b'at = 10:00\nshop = {\n  name = "\\e",\n}\n', None),
    ("a.json", b'{\n  "a": {\n    "b": 1\n  }\n}\n' * 3, 3),
    ("a.json", b'{\r\n  "a": 1\r\n}\r\n{\r\n  "a": NaN\r\n}', 2),
    ("a.csv.gz", gzip.compress(TABLE[:14]) + gzip.compress(TABLE[14:]), 2),
    ("a.sql.gz", gzip.compress(DUMP), None),
    ("a.sql", b"SELECT 1", None),
    ("a.img", bytes(1000), None),
    ("a.tgz", gzip.compress(tarred()), None),
    ("a.md", DUMP[:40], None),
]


@pytest.mark.parametrize(("name", "content", "count"), ORDINARY, ids=brief)
def test_an_ordinary_file_passes_and_its_records_are_counted(check, name, content, count):
    assert check(name, content) == Checked(len(content), count)


BROKEN = [
    ("a.txt", b"", "is empty"),
    ("a.bin", b" \r\n\t", "is blank"),
    ("a.md", "\r\n".encode("utf-16"), "is blank"),
    ("a.csv", bytes(4096), "is blank"),
    ("a.sql.gz", gzip.compress(b""), "is empty once unpacked"),
    ("a.csv", TABLE + b"3,C", "line 4 has 2 of 3 cells"),
    ("a.csv", TABLE + b"3,Cy\n", "line 4 has 2 of 3 cells"),
    ("a.csv", TABLE + b"#1003,C", "cut short"),
    ("a.png", b"\x89PNG\r\n\xff\xd9", "end is missing"),
    ("a.csv", TABLE + b"3\n", "line 4 has 1 of 3 cells"),
    ("a.csv", TABLE + b"curl: (18) transfer closed\n", "error message"),
    ("a.csv", TABLE + b"3", "line 4 has 1 of 3 cells"),
    ("a.csv", TABLE + b"\n3,C", "line 5 has 2 of 3 cells"),
    ("a.csv", b"id,name,total\n1,A", "line 2 has 2 of 3 cells"),
    ("a.csv", b"id,name,total\n1", "line 2 has 1 of 3 cells"),
    ("a.csv", b"id,name,total\nx,A", "line 2 has 2 of 3 cells"),
    ("a.csv", TABLE + b'3,Cy,"1\n', "inside a quoted cell"),
    ("a.csv", TABLE + b"3,C4,Di,5\n5,Ed,6\n", "4 cells on line 4"),
    ("a.csv", TABLE + bytes(100), "cut short"),
    ("a.csv", TABLE + b"Code: 241. DB::Exception: Memory limit\n", "error message on line 4"),
    ("a.csv", TABLE + b"Traceback (most recent call last):\n  x\nKeyError: 'a'\n", "error message"),
    ("a.csv", b"ERROR: permission denied\n", "error message"),
    ("a.csv", b"<!DOCTYPE html><title>502</title>", "not a table"),
    ("a.csv", b'{"error": "expired"}', "not a table"),
    ("a.tsv", b"a\tb\n1\t2\n3", "cut short"),
    ("a.tsv", b'a\tb\n1\t"x"\n2\t"two\nlin', "cut short"),
    ("a.json", b'[{"a": 1},', "not whole JSON: line 1"),
    ("a.json", b"[1]\n[2]", "Extra data"),
    ("a.json", b"[" * 100_000, "not whole JSON"),
    ("a.jsonl", b'{"a": 1}\n{"a": \n{"a": 3}\n', "line 2"),
    ("a.yaml", b'a: "cut', "not whole YAML"),
    ("a.toml", b"a = [1,", "not whole TOML"),
    ("a.xml", b"<a><b/>", "not whole XML"),
    ("a.html", b"<!doctype html>\n<html><body><p>cut", "never closes"),
    ("a.html", b"<html><body><table><tr><td>1</td></tr>\n", "opens <table> and never closes"),
    ("a.html", b"<html><body><p>Words<img src='a", "never closes"),
    ("a.html", b"<html><head><title>A</title></head>\n", "never closes"),
    ("a.json", b'{\n  "a": 1\n}\n{\n  "a": 2\n', "line 6"),
    ("a.json", b'{\n  "a": 1\n}\n{\n  "a": 2\n}\njq: error (at <stdin>:3)\n', "line 7"),
    ("a.yaml", b"- " * 100_000, "nested over 1,000 levels|nesting depth"),
    ("a.xml", b"<a>" * 1001 + b"</a>" * 1001, "nested over 1,000 levels"),
    ("a.json", b"[" * 2_000_001, "nested over 1,000 levels"),
    ("a.gz", b"plain text", "Not a gzipped file"),
    ("a.json.gz", gzip.compress(b"[1,"), "not whole JSON in .gz"),
    ("a.sql.gz", gzip.compress(DUMP[:50]), "dump complete"),
    ("a.sql", b"-- MySQL dump 10.13\nINSERT INTO t VALUES (1);\n", "Dump completed"),
    ("a.zip", zipped().replace(b"Ann", b"Anm"), "Bad CRC"),
    ("a.tar", tarred()[:1024], "end is missing"),
    ("a.pdf", b"%PDF-1.7\n1 0 obj", "end is missing"),
    ("a.png", b"<html>", "starts with"),
]


@pytest.mark.parametrize(("name", "content", "why"), BROKEN, ids=brief)
def test_a_broken_file_is_invalid_and_the_message_says_why(check, name, content, why):
    with pytest.raises(Invalid, match=why) as caught:
        check(name, content)
    assert (caught.value.verdict.kind, caught.value.verdict.reason) == ("transient", "invalid_output")


WHOLE = {
    "a.json": lambda: b'{"data": [{"a": "x"}, {"a": 2}]}',
    "a.xml": lambda: b"<a><b>1</b><b>2</b></a>",
    "a.gz": lambda: gzip.compress(TABLE),
    "a.csv.gz": lambda: gzip.compress(TABLE),
    "a.txt.bz2": lambda: bz2.compress(TABLE),
    "a.jsonl.xz": lambda: lzma.compress(b"1\n2\n"),
    "a.zst": lambda: pytest.importorskip(suffixes._COMPRESSIONS[".zst"]).compress(TABLE),
    "a.tar.gz": lambda: gzip.compress(tarred()),
    "a.xlsx": zipped,
    "a.parquet": parquet,
}


@pytest.mark.parametrize("name", WHOLE)
def test_no_part_of_a_file_passes_for_the_whole(check, name):
    content = WHOLE[name]()
    check(name, content)
    for length in range(len(content)):
        with pytest.raises(Invalid):
            check(name, content[:length])


def test_a_cut_sqlite_database_is_invalid(check, tmp_path):
    with closing(sqlite3.connect(tmp_path / "live")) as db:
        db.executescript("CREATE TABLE t (a); INSERT INTO t VALUES (zeroblob(20000))")
    content = (tmp_path / "live").read_bytes()
    check("a.db", content)
    with pytest.raises(Invalid, match="8,192 of"):
        check("a.db", content[:8192])


KEYS = st.sampled_from(["data", "rows", "id", "name"])
LEAVES = st.none() | st.integers() | st.floats() | st.text('aN\\"é', max_size=4)
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=8
)


@settings(max_examples=120, derandomize=True, deadline=None)
@given(st.lists(VALUES, min_size=1, max_size=3) | st.dictionaries(KEYS, VALUES, min_size=1))
def test_streamed_json_is_described_like_loaded_json(tmp_path_factory, document):
    path = tmp_path_factory.getbasetemp() / "streamed.json"
    path.write_text(json.dumps(document))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "CHUNK", 5)
        assert records._large_json(source.Source(path)) == records.describe(document)


def test_a_large_json_document_is_counted_and_its_cut_is_found(check):
    content = json.dumps([{"id": 10**30, "text": "\ud800" + "x" * 1000}] * 2500)
    assert check("a.json", content, columns=["id"]).records == 2500
    with pytest.raises(Invalid, match="not whole JSON"):
        check("a.json", content[:-1])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.dictionaries(KEYS, VALUES), min_size=1, max_size=4))
def test_a_stream_of_objects_is_read_across_chunks(tmp_path_factory, objects):
    path = tmp_path_factory.getbasetemp() / "stream.json"
    path.write_text("".join(json.dumps(one, indent=2) + "\n" for one in objects))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "CHUNK", 5)
        assert json.dumps(list(records.json_objects(source.Source(path)))) == json.dumps(objects)


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("a.json", '["{}"]'),
        ("a.json", '{{\n}}\n{{\n"a": "{}"}}'),
        ("a.jsonl", '"{}"'),
        ("a.xml", '<a b="{}"/>'),
    ],
)
def test_one_value_has_a_stated_limit(check, monkeypatch, name, form):
    monkeypatch.setattr(records, "MAX_VALUE", 1_000_000)
    monkeypatch.setattr(markup, "MAX_TAG", 1_000_000)
    check(name, form.format("x" * 900_000))
    with pytest.raises(Invalid, match="over 1,000,000 characters"):
        check(name, form.format("x" * 2_100_000))


def test_yaml_aliases_have_a_limit_only_where_a_schema_unfolds_them(check):
    lines = ["a0: &a0 [x, x]"] + [f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(9)]
    check("a.yaml", "\n".join(lines[:3]), schema={"type": "object"})
    for content in ("\n".join(lines), "a: &a [*a]"):
        check("a.yaml", content)
        with pytest.raises(Invalid, match="aliases for over 1,000,000 values"):
            check("a.yaml", content, schema={"type": "object"})


def test_a_very_long_number_does_not_crash_the_streaming_parser(check):
    assert check("a.json", f"[{'1' * 5000}, {'2' * 3_000_000}]").records == 2


POSITIVE = {"properties": {"total": {"type": "integer", "minimum": 4}}, "required": ["total"]}
LONG = gzip.compress(b"x" * (2**18 - 2) + b"The\r\nend", mtime=0)  # its start is in a test id
RULES = [
    ("a.csv", TABLE, {"min_bytes": 30}, {"min_bytes": 31}, "30 bytes"),
    ("a.csv", TABLE, {"min_rows": 2}, {"min_rows": 3}, "2 rows"),
    ("a.txt", b"a\n\nb", {"min_rows": 2}, {"min_rows": 3}, "2 rows"),
    ("a.xml", b"<a><b/><b/></a>", {"min_rows": 2}, {"min_rows": 3}, "2 rows"),
    ("a.csv", TABLE, {"columns": ["ID", "total"]}, {"columns": ["city"]}, "column city; it has id, name"),
    ("a.csv", "café;x\n1;2\n".encode("cp1252"), {"columns": ["café"]}, {"columns": ["cafe"]}, "lacks"),
    ("a.json", b'{"rows": [{"id": 1}]}', {"columns": ["id"]}, {"columns": ["x"]}, "lacks"),
    ("a.yaml", b"- id: 1\n  n: {x: 2}\n- x: 1\n", {"columns": ["id", "n"]}, {"columns": ["x"]}, "lacks"),
    ("a.gz", LONG, {"contains": "The\nend"}, {"contains": ["x", "y"]}, "'y'"),
    ("a.csv", TABLE, {"schema": {"required": ["id"]}}, {"schema": POSITIVE}, r"line 2 \$.total: 3 is less"),
    (
        "a.jsonl",
        b'{"total": 4}\n{}\n',
        {"schema": {}},
        {"schema": {"type": "array", "items": POSITIVE}},
        "line 2",
    ),
    ("a.json", b'{"total": 4}', {"schema": POSITIVE}, {"schema": {"type": "array"}}, "not of type 'array'"),
    (
        "a.yaml",
        b"total: 4\nday: 2027-01-01",
        {"schema": POSITIVE},
        {"schema": {"required": ["x"]}},
        "required",
    ),
    ("a.txt", b" ", {"allow_empty": True}, {}, "blank"),
    ("a.json", b"// a comment\n{}", {"format": "text"}, {}, "not whole JSON"),
    ("a.out", b"a,b\n1", {}, {"format": "csv"}, "cut short"),
]


@pytest.mark.parametrize(("name", "content", "met", "broken", "why"), RULES, ids=lambda one: repr(one)[:30])
def test_a_rule_is_met_or_named(check, name, content, met, broken, why):
    check(name, content, **met)
    with pytest.raises(Invalid, match=why):
        check(name, content, **broken)


def test_parquet_has_rows_and_columns(check):
    assert check("a.parquet", parquet(), columns=["id"], min_rows=2).records == 2


@pytest.mark.parametrize(
    ("rules", "why"),
    [
        ({"schema": {"type": "objekt"}}, "not a JSON Schema"),
        ({"schema": {"$ref": "other.json"}}, "not inside it"),
        ({"format": "jsn"}, "Did you mean 'json'"),
        ({"columns": ["a"]}, "no columns to read"),
    ],
)
def test_a_rule_that_cannot_be_applied_is_the_configurations_fault(check, rules, why):
    with pytest.raises(UsageError, match=why):
        check("a.txt", "{}", **rules)


def test_the_jobs_own_count_overrides_the_files(tmp_path):
    (path := tmp_path / "a.md").write_text("# Report\nNo rows.\n")
    assert validate(path, records=0).records == 0
    with pytest.raises(Invalid, match="0 rows"):
        validate(path, Rules(min_rows=1), records=0)


def test_a_missing_file_or_a_pipe_is_invalid(tmp_path):
    with pytest.raises(Invalid, match="does not exist"):
        validate(tmp_path / "a.csv")
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(Invalid, match="not a regular file"):
        validate(tmp_path / "pipe")
    with pytest.raises(Invalid, match="pipe is not a regular file"):
        validate(tmp_path)


def test_a_folder_is_as_good_as_its_worst_file(tmp_path):
    with pytest.raises(Invalid, match="folder is empty"):
        validate(tmp_path)
    (tmp_path / "_SUCCESS").touch()
    with pytest.raises(Invalid, match="only empty files"):
        validate(tmp_path)
    (tmp_path / "eu").mkdir()
    (tmp_path / "latest").symlink_to("nowhere")
    (tmp_path / "README.md").write_text("Sales")
    (tmp_path / "manifest.json").write_text('{"v":1}')
    (tmp_path / "us.csv").write_bytes(TABLE)
    (tmp_path / "eu/pl.csv").write_bytes(TABLE)
    assert validate(tmp_path, Rules(min_rows=4, columns=["id"], contains="Bob")) == Checked(72, 4)
    for broken, why in ((TABLE[:-4], "is cut short"), (b"", "is empty")):
        (tmp_path / "eu/pl.csv").write_bytes(broken)
        with pytest.raises(Invalid, match=f"eu/pl.csv {why}"):
            validate(tmp_path)


def test_a_plain_file_loads_no_format_library(tmp_path):
    (tmp_path / "a.txt").write_text("x")
    code = "from lastgood.resilience.checks.validate import *; import sys; "
    code += "validate(Path('a.txt')); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert not {"csv", "yaml", "ijson", "jsonschema", "pyarrow", "chardet", "tarfile", "sqlite3"} & set(
        loaded
    )
