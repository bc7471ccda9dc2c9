import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from lastgood.config.judge import Rubric
from lastgood.jobs.judge import reviews
from lastgood.jobs.judge.legible import Field, Turn
from lastgood.storage.ledger.memos import Memos
from tests.support.site import LASTGOOD

CHAT = [{"role": "user", "content": "Ça va?"}, {"role": "assistant", "content": "Yes.\nThanks."}]
TURNS = (Turn("user", "Ça va?"), Turn("assistant", "Yes.\nThanks."))
CONFIG = """
[llm.default]
model = "m"
base_url = "http://127.0.0.1:9/v1"
[jobs.audit]
output = "out.jsonl"
judge = { input = "in.jsonl", task = "Support chats.", criteria = ["Is it polite?", "Is it true?"] }
"""


def queued(site, **items):
    memos = Memos(site.configure(CONFIG).project.ledger, "audit")
    entry = {
        "date": "2027-03-02",
        "verdicts": ["pass", "fail"],
        "judge": "j",
        "judgement": None,
        "error": "No.",
    }
    memos.put(reviews.WAITING, {key: entry | {"item": item} for key, item in items.items()})
    return memos


def test_the_second_of_two_people_is_told_and_changes_nothing(site):
    memos = queued(site, a={"text": "a"})
    first = reviews.record(memos, "a", "fail", "ann", "rude", seen=None)
    for stale in (None, "pass"):
        with pytest.raises(
            reviews.AlreadyJudged, match=r"ann has judged this item meanwhile, as fail \(rude"
        ):
            reviews.record(memos, "a", "pass", "bob", "", seen=stale)
    assert reviews.given(memos) == [first]
    changed = reviews.record(memos, "a", "pass", "bob", seen="fail")
    assert (changed["verdict"], changed["notes"]) == ("pass", "rude")


def test_of_verdicts_given_at_once_one_is_kept(site, database):
    memos, together = queued(site, a={"text": "a"}), threading.Barrier(4, timeout=20)

    def judge(name):
        together.wait()
        try:
            return reviews.record(memos, "a", "pass", name, name, seen=None)
        except reviews.AlreadyJudged:
            return None

    with ThreadPoolExecutor(4) as pool:
        kept = list(filter(None, pool.map(judge, "wxyz")))
    assert len(kept) == 1 and reviews.given(memos) == kept and not reviews.count_waiting(memos)


def test_a_verdict_on_an_earlier_question_is_no_conflict(site):
    memos = queued(site, a={"text": "a"})
    (entry,) = reviews.waiting(memos)
    reviews.record(memos, "a", "pass", "ann", "old")
    memos.put(reviews.WAITING, {"a": entry | {"verdicts": ["yes", "no"]}})
    assert reviews.record(memos, "a", "no", "bob", seen=None)["notes"] == ""


def test_given_verdicts_are_listed_newest_first(site):
    memos = queued(site, a={"text": "a"}, b={"text": "b"}, c={"text": "c"})
    for key in "bac":
        reviews.record(memos, key, "pass", "ann")
    reviews.rejudge(memos, {"b": {"judge": "another"}})
    assert [entry["id"] for entry in reviews.given(memos, 2)] == ["c", "a"]
    assert [entry["id"] for entry in site.json("review", "audit", "--given")] == ["c", "a", "b"]


@pytest.mark.parametrize(
    "chat",
    [
        CHAT,
        json.dumps(CHAT),
        [{"from": turn.role, "value": turn.text} for turn in TURNS],
        [{"role": turn.role, "content": [{"type": "text", "text": turn.text}]} for turn in TURNS],
        [{"role": turn.role, "parts": [{"text": turn.text}]} for turn in TURNS],
    ],
)
def test_a_chat_is_shown_as_its_turns(chat):
    assert reviews.fields({"item": {"chat": chat}}) == [Field("chat", turns=TURNS)]


def test_nothing_of_an_item_is_lost_or_shown_as_python():
    call = {"role": "assistant", "content": None, "tool_calls": [{"name": "refund"}]}
    item = {
        "long": "x" * 50_000,
        "ok": True,
        "none": None,
        "note": "[sic",
        "mixed": [CHAT[0], 1],
        "chat": [call],
    }
    long, ok, none, note, mixed, chat = reviews.fields({"item": item})
    assert (long.text, ok.text, none.text, note.text) == (item["long"], "true", "", "[sic")
    assert json.loads(mixed.text) == item["mixed"] and '"refund"' in chat.turns[0].text


def test_one_criterion_is_a_list_of_one():
    assert reviews.question(Rubric(criteria=" Polite?\n")) == reviews.Question("", ("Polite?",))


def test_stepping_shows_the_question_and_the_whole_item_and_overwrites_nobody(site):
    memos = queued(site, a={"chat": CHAT, "long": "x" * 20_000})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([LASTGOOD, "review", "audit"], cwd=site.root, env=site.env, **pipes) as process:
        shown = ""
        while "Unjudged" not in shown and (line := process.stdout.readline()):
            shown += line
        reviews.record(memos, "a", "fail", "ann", "rude")
        told, _ = process.communicate("pass\n", timeout=60)
    assert "The task: Support chats.\nCriterion: Is it polite?\nCriterion: Is it true?" in shown
    assert "    user: Ça va?\n    assistant: Yes.\n    | Thanks." in shown and "x" * 20_000 in shown
    assert "ann has judged this item meanwhile" in told and "0 verdicts kept" in told
    assert "Judged by ann: fail. rude" in site.cli("review", "audit", "--given").stdout
