"""`serve` and `worker`, as the installed commands."""

import signal

from tests.support.site import until

NIGHT = """
    [jobs.first]
    schedule = "* * * * *"
    command = 'echo "made by $HOST"; echo $HOST > "$LASTGOOD_OUTPUT"; test $LASTGOOD_ATTEMPT = 2'
    output = "out/first.txt"
    [jobs.second]
    after = "first"
    queue = "gpu"
    command = 'echo $(cat "$LASTGOOD_INPUT_FIRST") $HOST > "$LASTGOOD_OUTPUT"'
    output = "out/second.txt"
"""


def test_serve_only_schedules_and_workers_carry_a_chain_through_their_queues(cluster):
    cluster.configure(NIGHT)
    cluster.env["HOST"] = "scheduler"
    daemon = cluster.serve()
    first, second = until(cluster.runs)[:2]
    assert "No worker takes the queue 'default'" in cluster.cli("status", status=None).stdout
    assert cluster.project.run(first.id).attempts == 0
    cluster.env["HOST"] = "plain"
    cluster.worker()
    until(lambda: any(run.status == "succeeded" and run.attempts == 2 for run in cluster.runs("first")))
    assert not any(run.attempts for run in cluster.runs(second.job))
    cluster.env["HOST"] = "big"
    cluster.worker("--queue", "gpu")
    until((cluster / "out/second.txt").exists)
    assert cluster.read("out/second.txt") == "plain big\n"
    done = next(run for run in cluster.runs("first") if run.status == "succeeded")
    assert "made by plain" in cluster.cli("logs", done.id).stdout
    assert [one["pid"] for one in cluster.project.daemons()] == [daemon.pid]
    daemon.send_signal(signal.SIGTERM)
    assert daemon.wait(30) == 0
    assert cluster.project.daemons() == []
    assert "trouble" not in daemon.log.read_text()
