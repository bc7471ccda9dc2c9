"""The real library against the strict stand-in. The poller is turned by hand, on the injected clock."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select, update

from lastgood import operations
from lastgood.notify.message import Unsent, clip, utf16_length
from lastgood.notify.preflight import preflight, send_test
from lastgood.notify.telegram import visitors
from lastgood.notify.telegram.bot import Bot
from lastgood.notify.telegram.cards import Card, show
from lastgood.notify.telegram.poller import STALE, Poller
from lastgood.review import health
from lastgood.runner import holds
from lastgood.storage.ledger import schema
from lastgood.storage.ledger.connection import LedgerDown
from tests.support.bot_api import CHAT, STRANGER, TOKEN, USER, Refusal

JOBS = """
[jobs.sales]
schedule = "0 2 * * *"
command = 'cat made >&2; cp made "$LASTGOOD_OUTPUT"'
output = "sales.txt"
retries = 0
[jobs.wipe]
command = "echo x >> wiped"
"""


@pytest.fixture
def start(site, api):
    """A new poller, as after a restart. Calling it handles the updates that are waiting."""
    with ExitStack() as stack:

        def started():
            poller = Poller(stack.enter_context(Bot(site.project)))
            return lambda: poller.poll(0)

        site.configure(api.toml() + JOBS)
        yield started


@pytest.fixture
def poll(start):
    return start()


@pytest.fixture
def card(site, api, send, start):
    operations.propose(site.project, "wipe", "the disk is full", {"days": 7}, "an agent")
    send()
    return api.messages[-1]


def publish(site, *texts):
    for text in texts:
        site.write("made", text)
        site.run("sales")


def status(api, poll):
    api.say("/status@night_bot")
    poll()
    return api.messages[-1]


def waits(site):
    return holds.get(site.project.ledger, 1).outcome is None


def test_approve_runs_the_job_once_and_the_card_says_who_and_when(site, database, api, card, poll, send):
    assert card.text.splitlines() == [
        "Run wipe, as proposed?",
        'an agent proposes to run wipe with {"days": 7}: the disk is full',
        "",
        "Approving runs wipe for 2027-03-02.",
    ]
    assert card.buttons == ["Approve", "Reject"]
    tap = api.tap(card, "Approve")
    poll()
    site.work()
    send()
    assert site.read("wiped") == "x\n" and api.answer(tap).startswith("Approved")
    assert card.text.endswith("Approved by Ada <b> (Telegram user 7001) at 2027-03-02 12:00.")
    assert (card.buttons, card.edits, len(api.messages)) == ([], 1, 1)
    assert api.calls.index("answerCallbackQuery") < api.calls.index("editMessageText")


def test_reject(site, api, card, poll):
    api.tap(card, "Reject")
    poll()
    assert site.work().runs()[0].status == "rejected" and "Rejected by Ada" in card.text


def test_a_held_output_can_be_read_first_and_approval_publishes_those_bytes(site, api, poll, send):
    publish(site, "a long line\n" * 200, "short\n")
    send()
    card = api.find("Publish sales?")
    api.tap(card, "Show the file")
    api.tap(card, "Approve")
    site.write("made", "something else")
    poll()
    assert api.messages[-1].file == ("sales.txt", b"short\n") and site.work().read("sales.txt") == "short\n"


def test_a_card_shows_an_outcome_from_elsewhere_and_then_does_nothing(site, api, card, poll, send):
    approve = card.data("Approve")
    operations.decide(site.project, 1, False, "bob (command line)")
    send()
    assert "Rejected by bob (command line)" in card.text and not card.buttons
    tap = api.tap(card, data=approve)
    poll()
    assert api.answer(tap) == "Decision 1 is closed: rejected by bob (command line)."


def test_an_expired_card_approves_nothing(site, api, start, send):
    site.configure(api.toml() + JOBS + 'approval = "run"\napproval_timeout = "1h"').run("wipe")
    send()
    card = api.messages[0]
    assert "With no answer by 2027-03-02 13:00" in card.text
    site.skip(hours=2)
    api.tap(card, "Approve")
    start()()
    assert site.work().runs()[0].status == "rejected" and "Expired" in card.text


def test_strangers_and_other_chats_can_neither_act_nor_read(site, api, card, poll):
    taps = [api.tap(card, "Approve", user=STRANGER), api.tap(card, "Approve", chat=USER)]
    api.say("/status", user=STRANGER)
    api.say("/status", chat=USER)
    poll()
    assert waits(site) and len(api.messages) == 1 and card.buttons
    assert all("not among" in api.answer(tap) for tap in taps)


def test_with_no_list_nobody_can(site, api, card, start):
    site.configure(api.toml(users=()) + JOBS)
    api.tap(card, "Approve")
    api.say("/status")
    start()()
    assert waits(site) and not api.find("sales")


def test_forged_data_does_nothing(site, api, card, poll):
    token, other = card.data("Approve")[:-2], status(api, poll)
    forged = ["approve:1", "1", ":0", "\0:0", f"{token}:2", f"{token}:-1", f"{token}:٠", f"{token}x:0", token]  # noqa: RUF001
    taps = [*(api.tap(card, data=data) for data in forged), api.tap(other, data=card.data("Approve"))]
    poll()
    assert waits(site) and {api.answer(tap) for tap in taps} == {STALE}


def test_two_taps_at_once_decide_once(site, database, api, card, start):
    class Both:
        """As two pollers would be given them during a hand-over."""

        def __init__(self, bot, update):
            self.updates = lambda *_: [update]
            self.bot = bot

        def __getattr__(self, name):
            return getattr(self.bot, name)

    taps = [api.tap(card, "Approve"), api.tap(card, "Reject")]
    with Bot(site.project) as bot, ThreadPoolExecutor() as pool:
        pollers = [Poller(Both(bot, update)) for update in bot.updates(None, 0)]
        assert list(pool.map(lambda poller: poller.poll(0), pollers)) == [1, 1]
    outcome = holds.get(site.project.ledger, 1).outcome
    assert sum("is closed" in api.answer(tap) for tap in taps) == 1 and outcome.capitalize() in card.text
    assert (site.work() / "wiped").exists() == (outcome == "approved")


def test_a_tap_that_the_ledger_could_not_take_comes_again_after_a_restart(site, api, card, start):
    def down():
        raise LedgerDown("it is down")

    api.tap(card, "Approve", age=100)  # by then too old to answer
    with pytest.MonkeyPatch.context() as patch, pytest.raises(LedgerDown):
        patch.setattr(site.project.ledger, "write", down)
        start()()
    assert waits(site)
    start()()
    assert site.work().read("wiped") == "x\n" and "Approved" in card.text


def test_a_card_whose_edit_failed_is_edited_from_the_outbox(site, api, card, poll, send):
    api.faults["editMessageText"] = [Refusal(500, "Internal Server Error")]
    api.tap(card, "Reject")
    poll()
    assert card.buttons
    send()
    assert not card.buttons


def test_a_card_whose_sender_died_before_recording_it_still_works(site, api, card, poll):
    with site.project.ledger.write() as db:
        db.execute(update(schema.cards).values(message=None))
    api.tap(card, "Reject")
    poll()
    assert "Rejected" in card.text


def test_replayed_updates_do_nothing_and_lower_numbers_are_still_heard(site, api, start):
    poll, asked = start(), api.say("/status")
    poll()
    tap = api.tap(api.messages[0], "Run wipe")
    poll()
    poll()
    site.work().skip(minutes=1)
    api.replay(asked)
    api.replay(tap)
    (poll := start())()
    assert len(api.messages) == 1 and site.work().read("wiped") == "x\n"
    poll()
    api.idle_week()
    assert status(api, poll).id == 2


def test_a_failure_card_reruns_once_tells_the_outcome_and_shows_the_log(site, database, api, poll, send):
    site.run("sales")
    send()
    card = api.messages[0]
    assert card.buttons == ["Rerun", "Logs"]
    for label in ("Rerun", "Rerun", "Logs", "Logs"):
        api.tap(card, label)
    poll()
    assert len(api.messages) == 2 and "stderr | cat: made: No such file" in api.messages[1].text
    site.work().skip(minutes=1)
    late = api.tap(card, "Rerun")
    poll()
    send()
    assert len(site.runs()) == 2 and "used already" in api.answer(late)
    assert "It has failed 2 times" in api.messages[2].text  # a repeat, but someone is waiting for it
    site.write("made", "good")
    api.tap(api.messages[2], "Rerun")
    poll()
    site.work()
    send()
    assert api.messages[3].text.startswith("sales has recovered")


def test_rerun_does_nothing_once_the_slot_has_succeeded(site, api, poll, send):
    site.run("sales")
    send()
    publish(site, "good")
    tap = api.tap(api.messages[0], "Rerun")
    poll()
    assert "has succeeded since" in api.answer(tap) and len(site.runs()) == 2


def test_status_runs_pauses_resumes_and_fetches(site, api, poll, send):
    publish(site, "good")
    menu, second = status(api, poll), status(api, poll)
    assert "sales (2027-03-02): succeeded\nnext Wed 03 Mar 02:00" in menu.text
    assert menu.buttons == ["Run sales", "Pause", "Report", "Restore", "Logs", "Run wipe", "Refresh"]
    for label, paused in (("Pause", True), ("Resume", False), ("Report", False), ("Run wipe", False)):
        api.tap(menu, label)
        poll()
        assert health.status(site.project)[0].paused == paused
    assert api.messages[-1].file == ("sales.txt", b"good") and "wipe: queued" in menu.buttons
    again = api.tap(second, "Run wipe")
    poll()
    site.work()
    send()
    assert "under way already" in api.answer(again) and site.read("wiped") == "x\n"
    assert api.messages[-1].text.startswith("wipe succeeded")
    site.skip(days=2)
    stale = api.tap(second, "Run wipe")
    poll()
    assert api.answer(stale) == STALE


def test_a_file_that_could_not_be_sent_is_not_met_with_silence(site, api, poll):
    publish(site, "good")
    api.faults["sendDocument"] = [Refusal(413, "Request Entity Too Large")]
    api.tap(status(api, poll), "Report")
    poll()
    assert "Too Large. Press the button again." in api.messages[-1].text


def test_status_pages_through_many_jobs_and_finds_waiting_decisions(site, api, card, start):
    many = "".join(f'[jobs.{"j" * 77}{n:03}]\ncommand = "true"\n' for n in range(100))
    site.configure(api.toml() + JOBS + many)
    menu = status(api, poll := start())
    for label in ("Next", "Show 1 waiting decision"):
        api.tap(menu, label)
        poll()
    assert menu.text.endswith("Page 2 of 13")
    api.tap(copy := api.messages[-1], "Reject")
    poll()
    assert "Rejected" in card.text and "Rejected" in copy.text


def ask_restore(api, poll):
    api.tap(status(api, poll), "Restore")
    poll()
    return api.messages[-1]


def test_restore_asks_first_and_steps_back_once_for_each_yes(site, api, poll):
    publish(site, "one", "two", "three")
    api.tap(ask_restore(api, poll), "Cancel")
    question = ask_restore(api, poll)
    assert "This puts version 2 back at sales.txt" in question.text and site.read("sales.txt") == "three"
    yes = question.data("Yes, restore")
    for _ in range(2):
        api.tap(question, data=yes)
        poll()
        site.skip(seconds=10)
    assert site.read("sales.txt") == "two" and "Undo: lastgood restore sales 3" in question.text
    api.tap(ask_restore(api, poll), "Yes, restore")
    poll()
    assert site.read("sales.txt") == "one"


def test_restore_puts_back_only_what_it_showed(site, api, poll):
    publish(site, "one", "two")
    question = ask_restore(api, poll)
    site.write("sales.txt", "edited by hand")
    api.tap(question, "Yes, restore")
    poll()
    assert site.read("sales.txt") == "edited by hand" and "Out of date" in question.text
    question = ask_restore(api, poll)
    assert "This puts version 2 back" in question.text
    api.tap(question, "Yes, restore")
    poll()
    assert site.read("sales.txt") == "two"


def test_markup_stays_text(site, api, start):
    with Bot(site.project) as bot:
        show(bot, Card("<b>&" * 40, "</b><a href='x'>&amp;" * 900, footer="<i>" * 900))
    title, text, _, _ = api.messages[0].text.splitlines()
    assert title == "<b>&" * 40 and text.startswith("</b><a href='x'>&amp;</b>")


def test_an_error_of_ten_thousand_characters_keeps_its_start_and_its_advice(site, api, start, send):
    site.write("long.py", "import lastgood\ndef go(run): raise lastgood.Fatal('first ' + '<😀&' * 3400)")
    site.configure(api.toml() + '[jobs.long]\ncall = "long:go"').run("long")
    send()
    card = api.messages[0]
    assert "first <😀&" in card.text and card.text.endswith("Rerun: lastgood run long")
    api.tap(card, "Logs")
    start()()
    assert "first <😀&" in api.messages[1].text


def test_a_reason_too_long_for_its_card_can_be_read_whole(site, api, poll, send):
    operations.propose(site.project, "wipe", "a" * 5000 + "hidden" + "z" * 4000, {}, "an agent")
    send()
    api.tap(api.messages[0], "Show the whole text")
    poll()
    assert b"hidden" in api.messages[1].file[1]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("a😀<é"), st.integers(1, 12))
def test_a_cut_fits_and_halves_no_character(text, limit):
    cut = clip(text, limit)
    start, _, end = cut.partition("…")
    assert utf16_length(cut) <= limit and text.startswith(start) and text.endswith(end)


def test_a_stated_wait_is_kept_even_for_a_new_notice(site, api, start, send):
    api.faults["sendMessage"] = [Refusal(429, "Too Many Requests: retry after 30", retry_after=30)]
    for why, seconds, sent in (("one", 0, 0), ("two", 29, 0), ("three", 1, 3)):
        operations.propose(site.skip(seconds=seconds).project, "wipe", why, {}, "me")
        send()
        assert len(api.messages) == sent
    assert api.calls.count("sendMessage") == 4


def test_a_wait_of_a_whole_day_is_logged_as_such(site, api, start, send):
    api.faults["sendMessage"] = [Refusal(429, "Too Many Requests: retry after 86400", retry_after=86400)]
    operations.propose(site.project, "wipe", "why", {}, "me")
    send()
    assert [event["wait"] for event in site.events if event["event"] == "notice_delayed"] == [86400]


def test_a_group_that_became_a_supergroup_is_followed(site, api, poll, send):
    api.moved[CHAT] = -100123456789012
    operations.propose(site.project, "wipe", "why", {}, "me")
    send()
    api.tap(card := api.messages[0], "Reject")
    poll()
    assert card.chat == -100123456789012 and not waits(site)


def test_a_webhook_is_named_as_the_conflict(site, api, poll):
    api.webhook = "https://hook.invalid/"
    with pytest.raises(Unsent, match="409"):
        poll()
    assert preflight(site.project)[0][0] == "fault" and "webhook" in preflight(site.project)[0][2]


def test_the_token_is_in_no_log_row_or_message(site, api, start, send, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    api.faults["sendMessage"] = [Refusal(502, ""), Refusal(401, TOKEN), Refusal(400, f"no {TOKEN}")]
    site.configure(api.toml() + f'[jobs.leak]\ncommand = "echo {TOKEN} >&2; exit 64"').run("leak")
    seen = []
    for _ in range(4):
        send()
        seen += [site.project.ledger.rows(select(table)) for table in schema.metadata.tables.values()]
        site.skip(minutes=1)
    assert api.messages[0].text.startswith("leak failed") and "Cannot reach" in repr(site.events)
    everything = repr((seen, site.events, caplog.text, capfd.readouterr(), api.messages[0].text))
    assert TOKEN.partition(":")[2] not in everything


def test_during_set_up_the_bot_tells_each_writer_their_own_ids(site, api, start):
    site.configure(api.toml(chat=None, users=()) + JOBS)
    api.say("/start")
    api.say("/status")
    start()()
    assert [one.text.splitlines()[1:] for one in api.messages] == [
        ["chat_id = -4001", "allowed_users = [7001]"]
    ]
    api.pending.clear()
    with Bot(site.project) as bot:
        assert [(one["chat_id"], one["user_id"]) for one in visitors.find(bot, 0)] == [(CHAT, USER)]


def test_a_test_notice_goes_to_each_channel_for_people(site, api, web):
    site.configure(api.toml() + web.toml() + JOBS + f'deliver = {{ to = "json://{web.host}/boss" }}')
    assert [level for level, _, _ in preflight(site.project)] == ["ok"] * 3 and not web.tries
    assert [level for level, _, _ in send_test(site.project)] == ["ok"] * 2
    assert web.titles() == web.titles("/hook") == ["Test notice"] and api.find("Test notice")


def test_a_night_that_is_held_for_its_data_can_be_rerun_from_its_card(site, api, poll, send):
    publish(site, "a long line\n" * 200, "short\n")
    send()
    card = api.find("Publish sales?")
    assert "Approving publishes it at sales.txt." in card.text
    site.write("made", "a late line\n" * 200)
    api.tap(card, "Rerun")
    poll()
    assert site.work().read("sales.txt").startswith("a late line")
    send()
    assert "Withdrawn" in card.text and not card.buttons


def test_members_are_listed_rerun_and_restored_one_by_one(site, api, start, send):
    members = """
[jobs.usage]
schedule = "0 2 * * *"
for_each = [{ name = "a/<b>", id = 1 }, { name = "c", id = 2 }]
command = 'cp made-$LASTGOOD_PARAM_ID "$LASTGOOD_OUTPUT"'
output = "usage-{id}.txt"
"""
    site.configure(api.toml() + members)
    poll, long = start(), "a long line\n" * 200
    site.write("made-1", long), site.write("made-2", "two")
    site.run("usage")
    site.write("made-1", "short")
    site.skip(days=1).run("usage")
    send()
    api.tap(api.find("usage needs a decision"), "Show the decisions")
    poll()
    site.write("made-1", long + "more")
    api.tap(api.find("Publish usage:a/<b>?"), "Rerun")
    poll()
    site.work()
    card = status(api, poll)
    assert "succeeded: 2 of 2" in card.text
    for label in ("Members", "Restore", "Yes, restore"):
        api.tap(api.messages[-1], label)
        poll()
    assert "Run usage:a/<b>" in card.buttons and "Pause" not in card.buttons
    assert (site.read("usage-1.txt"), site.read("usage-2.txt")) == (long, "two")
