"""What is told, once; and that an outage delays a notice and loses none."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from lastgood import operations
from lastgood.notify import backlog, channels, digest
from lastgood.notify.preflight import preflight
from lastgood.runner import outbox
from lastgood.storage.ledger import schema
from lastgood.storage.ledger.connection import LedgerDown
from lastgood.storage.ledger.exclusive import exclusive

JOB = """
[jobs.sales]
command = 'sh ./job.sh'
output = "sales.txt"
retries = 1
"""
GOOD = 'echo fine > "$LASTGOOD_OUTPUT"'


def does(site, script):
    site.write("job.sh", script)
    return site


def post(site, *texts):
    with site.project.ledger.write() as db:
        for text in texts:
            outbox.post(site.project, db, "digest", text)


def kept(site, table=schema.notices):
    return site.project.ledger.rows(select(table))


def test_a_fault_that_heals_itself_wakes_nobody(site, web, send):
    site.configure(web.toml() + JOB)
    assert does(site, f'[ "$LASTGOOD_ATTEMPT" = 2 ] || exit 75; {GOOD}').run("sales").attempts == 2
    send()
    assert web.tries == 0


def test_a_final_failure_says_what_happened_what_is_safe_and_what_to_do(site, web, send, database):
    site.configure(web.toml() + JOB)
    does(site, GOOD).run("sales")
    does(site, r"printf 'no \000 luck, @channel' >&2; exit 75").run("sales")
    send()
    send()
    assert web.titles() == ["sales failed"]
    (text,) = web.texts()
    assert "failed after 2 attempts" in text and "luck" in text and "@channel" not in text
    assert text.endswith("sales.txt still holds the version of 2027-03-02. Rerun: lastgood run sales")
    assert kept(site) == kept(site, schema.deliveries) == kept(site, schema.channels) == []


def test_repeats_are_folded_until_the_next_day_and_recovery_is_told_once(site, web, send, database):
    site.configure(web.toml() + JOB)
    does(site, 'echo "request a$$ timed out after $$ ms" >&2; exit 64')
    for _ in range(3):
        site.skip(hours=1).run("sales")
    send()
    assert web.titles() == ["sales failed"]
    site.skip(hours=20).run("sales")
    does(site, "echo disk on fire >&2; exit 64").run("sales")
    does(site, GOOD).run("sales")
    site.run("sales")
    send()
    assert web.titles() == ["sales failed"] * 3 + ["sales has recovered"]
    assert "It has failed 4 times since 2027-03-02 13:00." in web.texts()[1]
    assert "after 5 failures" in web.texts()[3]


def test_a_job_that_never_fails_the_same_way_twice_still_goes_quiet(site, web, send):
    site.configure(web.toml() + JOB)
    for word in "abcdefg":
        does(site, f"echo {word} >&2; exit 64").run("sales")
    send()
    assert len(web.titles()) == 5


def test_an_old_dates_success_is_no_recovery(site, web, send):
    site.configure(web.toml() + JOB.replace("sales.txt", "{date}.txt") + 'schedule = "0 2 * * *"')
    does(site, "exit 64").run("sales")
    does(site, GOOD).run("sales", "2027-02-01")
    send()
    assert web.titles() == ["sales failed"]


def test_missed_held_and_shelved_runs_are_told(site, web, send):
    site.configure(
        web.toml() + JOB + 'schedule = "0 2 * * *"\n[jobs.wipe]\ncommand = "true"\napproval = "run"'
    )
    does(site, GOOD).tick().skip(days=3).tick()
    site.run("sales", "2027-02-01")
    site.run("sales", "2027-02-02")
    site.run("wipe")
    send()
    assert web.titles() == ["sales missed its schedule", "sales was not published", "wipe needs a decision"]
    assert web.texts()[2].endswith("Decide: lastgood approve 1, or lastgood reject 1")
    operations.decide(site.project, 1, False, "ada")
    send()
    assert len(web.titles()) == 3 and kept(site) == []


def test_an_outage_delays_notices_in_order_and_the_other_channel_has_each_once(site, web, send, database):
    site.configure(web.toml("down-s3cret", "up"))
    web.status = lambda path, body: 503 if "down" in path else 200
    post(site, "one", "two")
    send()
    assert web.texts() == ["one", "two"] and web.tries == 3
    site.skip(seconds=4)
    send()
    assert web.tries == 3
    site.skip(seconds=2)
    send()
    assert [event["wait"] for event in site.events if event["event"] == "notice_delayed"] == [5, 10]
    assert "2 notices not sent yet" in preflight(site.project)[-1][2]
    stored = [kept(site, table) for table in schema.metadata.tables.values()]
    assert "s3cret" not in repr((stored, site.events))
    web.status = lambda path, body: 200
    site.skip(seconds=10)
    send()
    assert web.texts() == ["one", "two"] * 2 and len(web.titles("/up")) == 2
    assert kept(site) == []


@pytest.mark.parametrize("entry", ["{mail}, {hook}", "{hook} {mail}"])
def test_a_plain_address_finds_its_mail_server_among_several_urls(site, entry):
    urls = entry.format(mail="mailto://127.0.0.1:1?from=me@example.org", hook="json://127.0.0.1:1/s3cret")
    config = site.configure(f'[notify]\nurls = "{urls}"').project.config
    [channel] = channels.of(config, "recipients", "a", "ann@example.org")
    assert channels.url_of(config, channel) == "mailto://127.0.0.1:1?from=me@example.org&to=ann%40example.org"


def test_one_entry_may_list_several_urls(site, web, send):
    post(site.configure(f'[notify]\nurls = "json://{web.host}/a, json://{web.host}/b"'), "one")
    send()
    assert sorted(path for path, _ in web.taken) == ["/a", "/b"]


def test_mending_a_url_sends_it_what_it_missed(site, web, send):
    web.status = lambda path, body: 404 if path == "/typo" else 200
    post(site.configure(web.toml("typo", "up")), "one")
    send()
    site.configure(web.toml("up", "right"))
    send()
    assert [path for path, _ in web.taken] == ["/up", "/right"] and kept(site) == []


def test_notices_that_a_channel_always_refuses_do_not_block_the_rest(site, web, send):
    web.status = lambda path, body: 400 if "poison" in body["message"] else 200
    post(site.configure(web.toml()), "poison", "poison too", "one")
    for _ in range(4):
        send()
        site.skip(minutes=1)
    assert web.texts() == ["one"]
    send()
    post(site, "two")  # in the midst of a back-off
    send()
    assert web.texts() == ["one", "two"] and len(kept(site)) == 2


def test_notices_wait_for_a_process_that_has_the_variable(site, web, send, monkeypatch):
    toml = '[notify]\nurls = ["${NIGHT_HOOK}"]'
    post(site.configure(toml), "one")
    backlog.tidy(site.project)
    monkeypatch.setenv("NIGHT_HOOK", f"json://{web.host}/")
    site.configure(toml)
    send()
    assert web.texts() == ["one"]


def test_several_senders_send_each_notice_once(site, web, send, database):
    post(site.configure(web.toml()), *(texts := [f"n{n}" for n in range(10)]))
    with ThreadPoolExecutor(4) as pool:
        for future in [pool.submit(send) for _ in range(4)]:
            future.result()
    assert web.texts() == texts


def test_a_notice_is_not_marked_before_it_is_sent(site, web, send):
    post(site.configure(web.toml()), "one")
    during = []
    web.status = lambda path, body: during.append((len(kept(site)), kept(site, schema.deliveries))) or 200
    send()
    assert during == [(1, [])]


def test_the_outbox_is_bounded_and_says_what_it_dropped(site, web, send, monkeypatch, database):
    monkeypatch.setattr(backlog, "MAX_NOTICES", 3)
    web.status = lambda path, body: 500
    post(site.configure(web.toml()), *"abcde")
    assert backlog.overgrown(site.project)
    send()
    assert sorted(notice.text for notice in kept(site)) == [*"cde"]
    site.skip(days=31)
    send()
    assert kept(site) == kept(site, schema.deliveries) == []
    assert [event["count"] for event in site.events if event["event"] == "notices_dropped"] == [2, 3]


def test_a_failed_preflight_is_told_once_over_restarts_and_so_is_its_end(site, web, send):
    site.configure(web.toml())
    for kind in ("passed", "preflight", "preflight", "passed", "passed"):
        with site.project.ledger.write() as db:
            outbox.post(site.project, db, kind, "what it found")
    send()
    assert web.titles() == ["The preflight failed", "lastgood has recovered"]


def test_one_digest_comes_for_its_slot_however_late(site, web, send):
    site.configure(web.toml() + 'digest = "0 7 * * *"' + JOB + '[jobs.idle]\ncommand = "true"')
    digest.post_if_due(site.project)
    does(site, "echo boom >&2; exit 64").run("sales")
    for at in ("03T06:59", "03T07:00", "03T07:01", "09T12:00", "09T12:01"):
        digest.post_if_due(site.at(f"2027-03-{at}Z").project)
    send()
    assert web.titles() == ["sales failed", "Digest", "Digest"]
    assert web.texts()[1] == (
        "2 jobs; 1 needs attention.\n\nsales (2027-03-02): failed: exit status 64: boom\n\nidle: never run"
    )


def test_heartbeats_follow_the_convention_and_skip_retries_and_backfills(site, web, send):
    site.configure(JOB + f'schedule = "0 2 * * *"\nheartbeat = "http://me:p%40ss@{web.host}/ping/x?create=1"')
    does(site, GOOD).run("sales")
    site.run("sales", "2027-02-01")
    does(site, "exit 75").run("sales")
    send()
    assert web.pings() == [f"/ping/x{end}?create=1" for end in ("/start", "", "/start", "/fail")]
    assert web.headers["Authorization"] == "Basic bWU6cEBzcw=="


def test_after_an_outage_a_monitor_hears_only_the_latest_outcome(site, web, send, database):
    site.configure(JOB + f'heartbeat = "http://{web.host}/x"')
    does(site, "exit 64").run("sales")
    does(site, GOOD).run("sales")
    site.skip(hours=1)
    send()
    assert web.pings() == ["/x"]


def test_one_process_at_a_time_holds_a_lock(site, database):
    ledger = site.configure("").project.ledger
    for _ in range(2):
        with (
            exclusive(ledger, "a") as first,
            exclusive(ledger, "a") as second,
            exclusive(ledger, "b") as other,
        ):
            assert first and other and not second
            first()


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_a_holder_learns_that_its_session_has_ended(site, database, postgres):
    ledger = site.configure("").project.ledger
    with exclusive(ledger, "a") as confirm:
        postgres.execute("SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE classid = 27751")
        with pytest.raises(LedgerDown):
            confirm()
    with exclusive(ledger, "a") as again:
        assert again
