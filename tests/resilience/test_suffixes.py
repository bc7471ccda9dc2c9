import bz2

import pytest

from lastgood.resilience.suffixes import FORMATS, Format, meaning, packed, unpacked


@pytest.mark.parametrize(
    ("name", "suffix", "format", "compression"),
    [
        ("out/sales.2027-03-01.csv", ".csv", Format.CSV, ""),
        ("SALES.CSV.GZ", ".CSV.GZ", Format.CSV, ".gz"),
        ("dump.sql.zst", ".sql.zst", Format.SQL, ".zst"),
        ("site.v2.tgz", ".tgz", Format.TAR, ".tgz"),
        ("dump.gz", ".gz", Format.UNKNOWN, ".gz"),
        ("model.weights", ".weights", Format.UNKNOWN, ""),
        ("README", "", Format.UNKNOWN, ""),
    ],
)
def test_a_name_tells_the_format_and_the_compression(name, suffix, format, compression):
    found = meaning(name)
    assert (found.suffix, found.format, found.compression) == (suffix, format, compression)


@pytest.mark.parametrize(
    ("name", "newline", "header", "joinable", "quick"),
    [
        ("a.csv", True, True, True, True),
        ("a.csv.gz", False, False, True, False),
        ("a.out", True, False, True, True),
        ("a.bin", False, False, True, False),
        ("a.xml", True, False, False, False),
        ("a.json.gz", False, False, False, False),
        ("a.tgz", False, False, False, False),
    ],
)
def test_the_traits_allow_for_compression(name, newline, header, joinable, quick):
    found = meaning(name)
    assert (found.newline, found.header, found.joinable, found.quick) == (newline, header, joinable, quick)


def test_no_suffix_has_two_meanings():
    assert len(FORMATS) == sum(len(format.suffixes) for format in Format)


def test_a_file_is_read_through_its_compression(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"words")
    (tmp_path / "a.txt.bz2").write_bytes(bz2.compress(b"words"))
    for path in tmp_path.iterdir():
        with unpacked(path) as file:
            assert file.read() == b"words"


def test_only_formats_made_of_lines_or_bare_bytes_can_be_joined():
    joinable = " ".join(format.name for format in Format if format.joinable)
    assert joinable == "CSV TSV JSON_LINES YAML SQL TEXT MARKDOWN BYTES UNCHECKED UNKNOWN"


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz", ".zst"])
def test_the_same_content_is_packed_to_the_same_bytes(tmp_path, monkeypatch, suffix):
    paths = [tmp_path / f"{name}.txt{suffix}" for name in "ab"]
    for now, path in enumerate(paths):
        monkeypatch.setattr("time.time", lambda now=now: now + 1)
        with packed(path) as file:
            file.write(b"words")
    assert paths[0].read_bytes() == paths[1].read_bytes()
    with unpacked(paths[0]) as file:
        assert file.read() == b"words"
