import subprocess
import sys

import pytest

import lastgood


def kept(path):
    return [one.read_text() for one in sorted((path.parent / ".lastgood/published" / path.name).glob("2*"))]


def test_publish_archives_what_was_there_and_keeps_the_newest(tmp_path):
    (path := tmp_path / "out.json").write_text("[0]")
    for number in (1, 2):
        with lastgood.publish(path) as staged:
            staged.write_text(f"[{number}]")
    assert (path.read_text(), kept(path)) == ("[2]", ["[0]", "[1]", "[2]"])
    with lastgood.publish(path, keep=2) as staged:
        staged.write_text("[3]")
    assert kept(path) == ["[2]", "[3]"]


@pytest.mark.parametrize("text", ["[1", "[1]", None])
def test_an_invalid_output_or_an_error_changes_nothing(tmp_path, text):
    (path := tmp_path / "out.json").write_text("[0]")
    with (
        pytest.raises(lastgood.Transient if text else TypeError),
        lastgood.publish(path, min_rows=2) as staged,
    ):
        staged.write_text(text)
    assert path.read_text() == "[0]"
    assert sorted(one.name for one in tmp_path.iterdir()) == [".lastgood", "out.json"]


def test_a_folder_is_replaced_whole(tmp_path):
    for name in ("a.txt", "b.txt"):
        with lastgood.publish(f"{tmp_path}/out/") as staged:
            (staged / name).write_text(name)
    assert [one.name for one in (tmp_path / "out").iterdir()] == ["b.txt"]


def test_the_library_loads_nothing_heavy():
    code = "import sys, lastgood; lastgood.publish, lastgood.retry, lastgood.classify; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sqlalchemy", "openai", "pydantic", "structlog", "clickhouse_connect", "click"} & set(loaded)


def test_rules_are_written_as_in_the_configuration(tmp_path):
    with lastgood.publish(tmp_path / "a.csv", min_bytes="5B", columns="id") as staged:
        staged.write_text("id,x\n1,2\n")
    assert (tmp_path / "a.csv").read_text() == "id,x\n1,2\n"
