"""The ledger behaves alike on SQLite and PostgreSQL."""

import os
import signal
import threading
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest
from sqlalchemy import exc, insert, select, text, update

from lastgood.errors import Refused, UsageError
from lastgood.storage.ledger.connection import Ledger, LedgerDown
from lastgood.storage.ledger.memos import Memos
from lastgood.storage.ledger.rows import Fault, Options
from lastgood.storage.ledger.runs import glance
from lastgood.storage.ledger.schema import jobs, runs
from tests.support.postgres import Postgres
from tests.support.together import together

SLOT = datetime(2027, 3, 2, 2, tzinfo=UTC)


@pytest.fixture
def ledger(tmp_path, database):
    made = Ledger(tmp_path / "state", database)
    yield made
    made.close()


def add(ledger, **values):
    run = {"job": "a", "slot": SLOT, "date": date(2027, 3, 2), "trigger": "manual", "status": "queued"}
    query = insert(runs).values(run | {"created_at": SLOT} | values).returning(runs)
    return ledger.transact(lambda db: db.execute(query).one())


def test_processes_that_start_at_once_make_one_schema_and_lose_no_write(ledger):
    def count(db):
        if (run := db.execute(select(runs.c.attempts)).first()) is None:
            values = {"job": "a", "slot": SLOT, "date": SLOT.date(), "created_at": SLOT, "attempts": 1}
            db.execute(insert(runs).values(trigger="manual", status="queued", **values))
        else:
            db.execute(update(runs).values(attempts=run.attempts + 1))

    together(5, lambda: [ledger.transact(count) for _ in range(20)])
    assert ledger.rows(select(runs.c.attempts)) == [(100,)]


def test_a_failed_or_killed_transaction_leaves_nothing(ledger):
    with pytest.raises(KeyError), ledger.write() as db:
        db.execute(insert(jobs).values(name="failed"))
        raise KeyError
    if not (child := os.fork()):
        try:
            with ledger.write() as db:
                db.execute(insert(jobs).values(name="killed"))
                os.kill(os.getpid(), signal.SIGKILL)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    ledger.transact(lambda db: db.execute(insert(jobs).values(name="whole")))
    assert ledger.rows(select(jobs.c.name)) == [("whole",)]


def test_a_reader_neither_waits_for_a_writer_nor_sees_its_half(ledger):
    with ledger.write() as db:
        db.execute(insert(jobs).values(name="a"))
        assert not ledger.rows(select(jobs))
    assert ledger.rows(select(jobs))


@pytest.mark.parametrize(
    ("first", "twin", "allowed"),
    [
        ({"trigger": "schedule"}, {"trigger": "schedule"}, {"trigger": "manual"}),
        ({"status": "running"}, {"status": "running"}, {"status": "running", "job": "b"}),
        ({"status": "running", "lock": "x"}, {"status": "running", "lock": "x", "job": "b"}, {"lock": "x"}),
    ],
)
def test_the_database_refuses_a_second_run_for_a_slot_a_job_or_a_lock(ledger, first, twin, allowed):
    add(ledger, **first)
    with pytest.raises(exc.IntegrityError):
        add(ledger, **twin)
    assert add(ledger, **allowed).id > 1


def test_the_two_instants_of_a_repeated_hour_stay_apart(ledger):
    early = datetime(2027, 10, 31, 2, 30, 0, 123456, tzinfo=ZoneInfo("Europe/Warsaw"))
    slots = [add(ledger, slot=slot, trigger="schedule").slot for slot in (early, early.replace(fold=1))]
    assert [slot.isoformat() for slot in slots] == [f"2027-10-31T0{h}:30:00.123456+00:00" for h in (0, 1)]
    assert ledger.rows(select(runs.c.id).where(runs.c.slot > early)) == [(2,)]


def test_whatever_a_job_says_can_be_stored(ledger):
    said = "żółw 🐢 100% %(x)s '\\ \0 end"
    run = add(
        ledger,
        note=said,
        error=Fault("fatal", "x", said + "\udc80"),
        options=Options({"nan": float("nan"), "n": 2**70}),
    )
    assert run.note.replace("\ufffd", "\0") == said
    assert run.error.message == said + "\udc80"
    assert run.options.params["n"] == 2**70


def test_memos_keep_their_values_past_a_page(ledger):
    memos, values = Memos(ledger, "a"), {f"{n:04}": {"n": n} for n in range(1200)}
    memos.put("topic", values)
    memos.put("topic", {"0000": None})
    assert dict(memos.items("topic")) == values | {"0000": None}
    assert Memos(ledger, "b").count("topic") == 0


@pytest.mark.parametrize(("stamp", "cause"), [("9999", "newer lastgood"), ("ae1027a6acf", "another program")])
def test_a_ledger_in_an_unknown_format_is_refused(ledger, database, stamp, cause):
    ledger.transact(lambda db: db.execute(text("UPDATE alembic_version SET version_num = :v"), {"v": stamp}))
    with pytest.raises(Refused, match=cause):
        Ledger(ledger.state, database).rows(select(runs))


def test_a_damaged_file_is_named_and_left_as_it_is(tmp_path):
    (tmp_path / "ledger.db").write_text("not a ledger" * 100)
    with pytest.raises(LedgerDown, match="is damaged"):
        Ledger(tmp_path).rows(select(runs))
    assert (tmp_path / "ledger.db").read_text() == "not a ledger" * 100


def test_a_server_that_cannot_be_used_is_explained_without_the_password(tmp_path, postgres):
    postgres.execute("CREATE ROLE guest LOGIN")
    postgres.execute("CREATE TABLE runs (theirs int)", taken := postgres.create())
    postgres.execute("REVOKE ALL ON SCHEMA public FROM PUBLIC", closed := postgres.create())
    for url, cause in (
        (postgres.url("absent"), '"absent" does not exist'),
        (taken, '"runs" already exists'),
        (closed.replace("lastgood@", "guest@"), "a database that it owns"),
        (postgres.url() + "?no_such=1", "no_such"),
    ):
        with pytest.raises(Refused, match=cause) as refusal:
            Ledger(tmp_path, url.replace("@", ":hunter2@")).rows(select(runs))
        assert "hunter2" not in str(refusal.value)
    with pytest.raises(UsageError, match="expected"):
        Ledger(tmp_path, "postgresql://127.0.0.1:port/name")


def test_a_patient_transaction_begins_again_after_a_crash_of_the_server(tmp_path, postgres):
    with Postgres() as server:
        ledger, restart = Ledger(tmp_path, server.url()), threading.Thread(target=server.start)

        def change(db):
            db.execute(insert(jobs).values(name="a"))
            if restart.ident is None:
                server.stop(crash=True)
                with pytest.raises(LedgerDown):
                    glance(ledger, 1)
                restart.start()

        ledger.be_patient(60)
        ledger.transact(change)
        restart.join()
        assert ledger.rows(select(jobs.c.name)) == [("a",)]


@pytest.mark.slow
@pytest.mark.parametrize("mid_statement", [False, True])
def test_a_frozen_writer_loses_its_turn(tmp_path, postgres, mid_statement):
    from lastgood.storage.ledger.postgres import evict_frozen_writer

    ledger = Ledger(tmp_path, postgres.create())
    other = threading.Thread(target=add, args=[ledger], daemon=True)
    with pytest.raises(LedgerDown), ledger.write() as db:
        db.execute(insert(jobs).values(name="frozen"))
        if mid_statement:  # as the driver does with many rows: statements first, and their end later
            wire = db.connection.driver_connection.pgconn
            os.write(wire.socket, b"P\0\0\0\x10\0SELECT 1\0\0\0")
        other.start()
        for _ in range(120):
            other.join(0.5)
            if mid_statement and other.is_alive():
                with ledger.connect() as watcher:
                    evict_frozen_writer(watcher)
        assert not other.is_alive()
    assert ledger.rows(select(runs)) and not ledger.rows(select(jobs))
