"""Whole nights, on the real clock."""

import time
from collections import Counter
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from lastgood.cluster import handoff
from lastgood.scheduler import reconcile
from lastgood.storage.ledger.rows import OPEN
from lastgood.storage.ledger.schema import history, jobs
from tests.support.site import until

pytestmark = pytest.mark.slow

STEP = """
    [jobs.{name}]
    {when}
    command = 'sleep 0.5; echo $LASTGOOD_JOB $LASTGOOD_DATE $LASTGOOD_ATTEMPT > "$LASTGOOD_OUTPUT"'
    output = "out/{name}-{{date}}.txt"
    retries = 8
    catch_up = "all"
"""


def test_300_runs_through_kills_a_freeze_and_a_restart(fragile):
    project = fragile.configure("").project
    daily = f'schedule = "0 {(project.now().hour + 12) % 24} * * *"'
    pairs = [
        STEP.format(name=f"a{n}", when=daily) + STEP.format(name=f"b{n}", when=f'after = "a{n}"')
        for n in range(15)
    ]
    fragile.configure("".join(pairs), dead_after="10s", top="workers = 3")
    reconcile(project)
    project.ledger.transact(lambda db: db.execute(update(jobs).values(cursor=project.now() - timedelta(10))))
    workers = [fragile.move_away(fragile.worker()) for _ in range(3)]
    daemons = [fragile.start("serve") for _ in range(2)]
    seen = {}

    def published():
        for file in (fragile / "out").glob("*.txt"):
            found = (file.stat().st_ino, file.read_text())
            assert seen.setdefault(file.name, found) == found, "published a second time"
        time.sleep(0.1)
        return len(seen)

    def caught_at_work(worker):
        """Frozen at a moment when it holds a claim."""
        key = until(lambda: fragile.member(worker)).key
        while True:
            stopped = fragile.freeze(worker)
            if claimed := [run.id for run in fragile.runs() if (run.claim or "").startswith(key)]:
                return stopped, claimed
            fragile.thaw(stopped)
            assert published() < 300

    def replace(index):
        caught_at_work(workers[index])
        fragile.kill(workers[index])
        workers[index] = fragile.move_away(fragile.worker())

    until(lambda: published() >= 10, 300)
    replace(0)
    until(lambda: published() >= 40, 300)
    replace(1)
    fragile.server.stop(crash=True)
    time.sleep(3)
    fragile.server.start()
    stopped, claimed = caught_at_work(workers[2])
    until(lambda: published() and not fragile.member(workers[2]), 300)
    until(lambda: published() and all(project.run(run).status not in OPEN for run in claimed), 300)
    fragile.thaw(stopped)
    assert daemons[0].poll() is None
    fragile.kill(daemons[0])
    until(lambda: published() == 300 and not any(run.status in OPEN for run in fragile.runs()), 600)
    until(lambda: "rejoined" in workers[2].log.read_text() and not list(project.work.iterdir()), 120)

    runs = fragile.runs()
    assert Counter((run.status, run.published) for run in runs) == {("succeeded", True): 300}
    entries = project.ledger.rows(select(history.c.job, history.c.slot, history.c.event))
    assert sorted(entries) == sorted({(run.series, run.slot, "published") for run in runs})
    assert published() == len(list((fragile / "out").iterdir())) == 300
    for run in runs:
        assert fragile.read(run.output) == f"{run.job} {run.date} {run.attempts}\n"
    assert sum(run.failures > 0 for run in runs) >= 3
    assert all(one.poll() is None for one in (daemons[1], *workers))
    assert not any("Traceback" in log.read_text() for log in fragile.root.parent.glob("*.log"))
    with project.ledger.connect() as db:
        until(lambda: not handoff.entries(db))


def test_a_two_minute_outage_costs_no_attempt_and_a_death_after_it_under_a_minute(fragile):
    waits = (
        "touch $LASTGOOD_JOB; until [ -e $LASTGOOD_JOB.go ] || [ $LASTGOOD_ATTEMPT = 2 ]; do sleep 0.2; done"
    )
    fragile.configure(
        "".join(f"[jobs.{name}]\ncommand = '{waits}'\n" for name in ("during", "beyond", "doomed"))
        + "[jobs.minutely]\nschedule = '* * * * *'\ncatch_up = 'all'\ncommand = 'true'\n"
    )
    daemon, worker = fragile.serve(), fragile.move_away(fragile.worker())
    runs = [fragile.request("during"), fragile.request("beyond")]
    until(lambda: (fragile / "during").exists() and (fragile / "beyond").exists())
    fragile.server.stop()
    time.sleep(30)
    fragile.write("during.go", "")
    time.sleep(90)
    stopped = fragile.freeze(worker)  # it is slower to come back than the daemon
    fragile.server.start()
    until(lambda: "daemon_recovered" in daemon.log.read_text())
    time.sleep(4)
    fragile.thaw(stopped)
    fragile.wait(runs[0])
    fragile.write("beyond.go", "")
    assert [fragile.wait(run).attempts for run in runs] == [1, 1]

    doomed = fragile.request("doomed")
    until((fragile / "doomed").exists)
    fragile.worker()
    fragile.kill(worker)
    assert fragile.wait(doomed, timeout=60).attempts == 2
    until(lambda: {run.status for run in fragile.runs("minutely")} == {"succeeded"})
    slots = sorted(run.slot for run in fragile.runs("minutely"))
    assert len(slots) >= 3
    assert slots == [slots[0] + timedelta(minutes=n) for n in range(len(slots))]
