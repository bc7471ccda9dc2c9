import pytest

from lastgood.jobs.judge.items import Items, file_rows
from lastgood.resilience.errors.verdict import Failure

ROWS = [{"id": "1", "text": "café, bon"}, {"id": "2", "text": "two\nlines"}]


def read(tmp_path, name, content, encoding=None):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(file_rows(tmp_path / name, name, encoding))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'Export\r\n\r\nid;text;\r\n1; café, bon ;\r\n;;\r\n2;"two\nlines";\r\n'.encode("cp1252")),
        ("a.TSV", 'id\ttext\n1\tcafé, bon\n2\t"two\nlines"'.encode("utf-16")),
        ("a.jsonl", '\ufeff{"id": "1", "text": "café, bon"}\r\n\r\n{"id": "2", "text": "two\\nlines"}'),
        ("a.json", '[\n{"id": "1", "text": "café, bon"},\n{"id": "2", "text": "two\\nlines"}]'),
    ],
    ids=["csv", "tsv", "jsonl", "json"],
)
def test_each_kind_of_file_gives_the_same_items(tmp_path, name, content):
    assert read(tmp_path, name, content) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("a.csv", "id,text,label\n1,a,b\n2,c", "a.csv is cut short"),
        ("a.csv", "id,text\n1,a\n2,b, c\n3,d\n", "3 cells on line 3"),
        ("a.csv", "text,Text\na,b\n", "two columns named 'text'"),
        ("a.csv", "1,good\n2,bad\n", "needs a header"),
        ("a.jsonl", '{"a": 1}\n{"a', "line 2"),
        ("a.json", '{\n"a": 1\n}', "list of items"),
        ("a.xlsx", "PK", "should end in .csv"),
    ],
)
def test_a_faulty_input_is_fatal_and_named(tmp_path, name, content, why):
    with pytest.raises(Failure, match=why) as caught:
        read(tmp_path, name, content)
    assert caught.value.verdict.kind == "fatal"


def test_a_sample_is_seeded_in_input_order_and_steady_as_the_input_grows():
    def sample(numbers, seed=0):
        return [row["n"] for row in Items(({"n": n} for n in numbers), 50, seed)]

    first = sample(range(1000))
    assert len(first) == 50 and first == sorted(first) == sample(range(999, -1, -1))[::-1]
    assert first != sample(range(1000), seed=1) and first[0] < 200 < 800 < first[-1]
    assert len(set(first) & set(sample(range(1100)))) >= 40
    assert 10 < sample([-1] * 500 + list(range(500))).count(-1) < 40
