"""Two daemons, timers and people, all at once."""

from collections import Counter

import pytest

from tests.crashes.invariants import ledger, settled
from tests.support.site import until

JOB = """
[jobs.{}]
schedule = "* * * * * *"
catch_up = "all"
output = "out/{}.txt"
command = '''
mkdir $LASTGOOD_JOB.busy || touch overlap
echo $LASTGOOD_RUN_ID >> starts; echo $LASTGOOD_SLOT > "$LASTGOOD_OUTPUT"; sleep 0.02
rmdir $LASTGOOD_JOB.busy'''
"""


@pytest.mark.parametrize("rounds", [1, pytest.param(15, marks=pytest.mark.slow)])
def test_each_slot_runs_once_and_nobody_finds_the_ledger_locked(site, rounds):
    site.configure("".join(JOB.format(name, name) for name in "ab"))
    daemons = [site.start("serve") for _ in range(2)]  # with no ledger yet, so they race to make that too
    for _ in range(rounds):
        commands = [site.start(*words.split()) for words in ("run --due", "run --due", "run a", "run --all")]
        assert [command.wait(120) for command in commands] == [0] * 4, [c.log.read_text() for c in commands]
    until(lambda: all("daemon_started" in daemon.log.read_text() for daemon in daemons))
    until(lambda: len(site.read("starts").split()) > 10)
    for daemon in daemons:
        daemon.terminate()
    assert [daemon.wait(60) for daemon in daemons] == [0, 0]

    said = "".join(log.read_text() for log in site.root.parent.glob("*.log"))
    assert "locked" not in said and '"error"' not in said and not (site / "overlap").exists()
    assert set(Counter(site.read("starts").split()).values()) == {1}
    scheduled = ledger(site, "SELECT count(*) FROM runs WHERE trigger = 'schedule' GROUP BY job, slot")
    assert set(scheduled) == {(1,)}
    gaps = "SELECT unixepoch(max(slot)) - unixepoch(min(slot)) + 1 - count(DISTINCT slot) FROM runs"
    first = "(SELECT min(slot) FROM runs r WHERE r.job = runs.job AND trigger = 'schedule')"
    last = "(SELECT cursor FROM jobs WHERE name = runs.job)"
    assert ledger(site, f"{gaps} WHERE slot BETWEEN {first} AND {last} GROUP BY job") == [(0,), (0,)]
    settled(site)
