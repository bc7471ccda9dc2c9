import bz2
import gzip
import io
import lzma
import random
import sqlite3
from contextlib import closing
from importlib import import_module

import pytest

from lastgood.resilience import suffixes
from lastgood.resilience.checks.signatures import recognise
from lastgood.resilience.checks.validate import Invalid, validate
from lastgood.resilience.suffixes import Format
from tests.resilience.checks.test_validate import TABLE, parquet, tarred, zipped

zstd = import_module(suffixes._COMPRESSIONS[".zst"])
NOISE = random.Random(0).randbytes(200_000)


def arrow(writer):
    pyarrow = pytest.importorskip("pyarrow")
    table = pyarrow.table({"id": [1, 2]})
    with getattr(pyarrow.ipc, writer)(buffer := io.BytesIO(), table.schema) as file:
        file.write(table)
    return buffer.getvalue()


def database():
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE t (a)")
        return db.serialize()


CONTENTS = {
    "gzip": (lambda: gzip.compress(NOISE), None),
    "bzip2": (lambda: bz2.compress(TABLE), None),
    "xz": (lambda: lzma.compress(TABLE), None),
    "zstd": (lambda: zstd.compress(NOISE), None),
    "zip": (zipped, Format.ZIP),
    "tar": (lambda: tarred()[:3072], Format.TAR),
    "packed tar": (lambda: gzip.compress(tarred()), Format.TAR),
    "Parquet": (parquet, Format.PARQUET),
    "Arrow file": (lambda: arrow("new_file"), Format.ARROW),
    "Arrow stream": (lambda: arrow("new_stream"), Format.ARROW),
    "SQLite": (database, Format.SQLITE),
}


@pytest.mark.parametrize("kind", CONTENTS)
def test_a_format_is_known_and_checked_under_another_name(check, tmp_path, kind):
    make, format = CONTENTS[kind]
    content = make()
    for name in ("a.archive", "a", "a.bin", "a.txt"):
        check(name, content)
        assert recognise(tmp_path / name) is format
        with pytest.raises(Invalid, match="not whole"):
            check(name, content[: len(content) * 3 // 4])
    check("a.archive", content[: len(content) * 3 // 4], format="binary")
    with pytest.raises(Invalid, match=r"is compressed|is not CSV"):
        check("a.csv", content)


@pytest.mark.parametrize("text", ["PAR1,PAR2\n", "PGDMP is a magic word", "BZh9", "x" * 257 + "ustar x"])
def test_text_is_not_taken_for_a_format(check, tmp_path, text):
    check("a.txt", text)
    assert recognise(tmp_path / "a.txt") is None


def test_parquet_may_be_named_for_its_own_compression(check):
    assert check("a.parquet.gz", parquet(), columns=["id"]).records == 2
    check("a.parquet.gz", gzip.compress(parquet()))
    with pytest.raises(Invalid, match="end is missing"):
        check("a.parquet.gz", parquet()[:-1])


def test_zstd_may_have_a_long_window(check):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    assert check("a.csv.zst", packer.compress(TABLE) + packer.flush()).records == 2


def test_the_parts_of_a_split_archive_pass_in_a_folder(tmp_path):
    content = gzip.compress(NOISE)
    (tmp_path / "site.tgz.aa").write_bytes(content[:150_001])
    with pytest.raises(Invalid, match="not whole"):
        validate(tmp_path)
    (tmp_path / "site.tgz.ab").write_bytes(content[150_001:])
    validate(tmp_path)
