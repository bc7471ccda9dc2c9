import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lastgood.review import logsearch
from lastgood.review.logsearch import Filter, Place, page


def line(text, level="info", **fields):
    event = {"time": "2027-03-02T02:00:00.000+00:00", "level": level, "event": text, **fields}
    return json.dumps(event | {"job": "sales", "run": 1, "attempt": 1}) + "\n"


@pytest.fixture
def logs(tmp_path):
    """Three attempts, of which the second logged nothing: lines 0 to 3999, then a torn one."""
    texts = {
        1: "".join(line(f"line {n}", stream="stdout") for n in range(2500)) + '{"cut short\n',
        2: "",
        3: "".join(line(f"line {n}", stream="stdout") for n in range(2500, 4000)) + '{"still being',
    }
    for number, text in texts.items():
        (tmp_path / str(number)).write_text(text)
    return {number: tmp_path / str(number) for number in texts}


def numbers(found):
    return [int(event["event"].split()[1]) for event in found.events]


@pytest.mark.parametrize("forwards", [False, True])
@pytest.mark.parametrize("text", ["", "7"])
@pytest.mark.parametrize("scan", [logsearch.SCAN_BYTES, 100_000])
def test_pages_give_each_line_once_and_in_order(logs, forwards, text, scan, monkeypatch):
    monkeypatch.setattr(logsearch, "SCAN_BYTES", scan)
    found = page(logs, Filter(text), Place(0, 0) if forwards else None, forwards)
    seen = numbers(found)
    while found.later if forwards else found.earlier:
        found = page(logs, Filter(text), found.end if forwards else found.start, forwards)
        seen = seen + numbers(found) if forwards else numbers(found) + seen
    assert seen == [n for n in range(4000) if text in str(n)]


def test_the_tail_waits_for_a_line_to_be_whole(logs):
    last = page(logs, Filter())
    assert numbers(last) == list(range(3500, 4000)) and not last.later
    assert not page(logs, Filter(), last.end, forwards=True).events
    with logs[3].open("a") as log:
        log.write(' written": 1, "event": "line 4000"}\n')
    assert numbers(page(logs, Filter(), last.end, forwards=True)) == [4000]


def test_a_page_of_long_lines_is_bounded(tmp_path):
    (path := tmp_path / "log").write_text(line("x" * 16_000) * 200)
    assert 20 < len(page({1: path}, Filter()).events) < 30


def test_the_frame_of_a_line_is_not_searched(logs):
    assert not any(page(logs, Filter(word)).events for word in ("attempt", "sales", "2027-03"))


TEXT = st.text('aZż Ó"\\/=:,1😀', max_size=8)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    TEXT, TEXT, st.sampled_from(logsearch.LEVELS), st.sampled_from([*logsearch.LEVELS, "stderr"]), st.data()
)
def test_the_quick_test_never_drops_a_match(text, value, level, lowest, data):
    fields = data.draw(st.sampled_from([{"stream": "stderr"}, {"key": value}, {"key": [value, 1]}]))
    raw = line(text, level, **fields)
    shown = " ".join(logsearch.parts(json.loads(raw)))
    start = data.draw(st.integers(0, len(shown)))
    wanted = Filter(shown[start : start + 6].swapcase(), lowest)
    if wanted.admits(json.loads(raw)):
        assert wanted.sieve()(raw.encode()) and wanted.sieve()(raw.encode() * 2)
    else:
        assert lowest != "debug"
