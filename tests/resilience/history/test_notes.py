import pytest

from lastgood.resilience.history.notes import findings

FACTS = [f"- customer {n} prefers delivery window {n * 7} at gate {n * 3}" for n in range(40)]
OTHERS = [f"- ticket {n} was closed by the night shift after {n * 2} tries" for n in range(40)]


@pytest.fixture
def compare(tmp_path):
    def compare(old, new, earlier=()):
        (tmp_path / "old.md").write_text("\n".join(old))
        (tmp_path / "new.md").write_text("\n".join(new))
        found, kept = findings(tmp_path / "old.md", tmp_path / "new.md", earlier)
        return [one.check for one in found], kept

    return compare


def test_adding_reordering_and_rewrapping_lose_nothing(compare):
    assert compare(FACTS, OTHERS + FACTS[::-1]) == ([], 1)
    assert compare(FACTS, [" ".join(FACTS).replace("- ", "* ")]) == ([], 1)
    assert compare([], FACTS) == ([], 1)


def test_losing_much_is_a_finding_at_any_new_size(compare):
    assert compare(FACTS, FACTS[:10]) == (["lost"], pytest.approx(0.25, abs=0.03))
    assert compare(FACTS, OTHERS)[0] == ["lost"]
    assert compare(FACTS, FACTS[:30])[0] == []


def test_a_file_that_is_always_written_anew_may_be_unless_it_has_grown(compare):
    assert compare(FACTS, OTHERS, [1, 0])[0] == []
    assert compare(FACTS, OTHERS, [1, 1, 1, 0])[0] == ["lost"]
    assert compare(FACTS, OTHERS[:5], [0, 0, 0])[0] == ["lost"]


@pytest.mark.parametrize(
    "line",
    [
        "... rest unchanged ...",
        "[Previous entries remain the same]",
        "<!-- existing content omitted -->",
        "# ... rest of the file ...",
        "(unchanged)",
        "The rest of the notes unchanged.",
    ],
)
def test_a_line_that_stands_in_for_text_is_a_finding(compare, line):
    assert compare(FACTS, [*FACTS[:35], line])[0] == ["elided"]
    assert compare([*FACTS, line], [*FACTS[:35], line])[0] == []


@pytest.mark.parametrize(
    "line", ["- Prices rose; the other terms are unchanged.", "- [ ] Move the rest here"]
)
def test_a_note_in_the_same_words_is_none(compare, line):
    assert compare(FACTS, [*FACTS[:35], line])[0] == []
