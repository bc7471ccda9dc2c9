"""`serve` and `worker`, as the installed commands."""

import re
import signal

import pytest

from lastgood import operations
from lastgood.runner import holds
from lastgood.storage.ledger import members
from tests.support.bot_api import BotApi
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


WAITS = """
    [jobs.slow]
    command = 'echo $$ > pid; until [ -e go ]; do sleep 0.05; done; echo $HOST > "$LASTGOOD_OUTPUT"'
    output = "slow.txt"
    approval = "publish"
"""


def test_a_run_on_a_worker_is_cancelled_and_decided_from_anywhere(cluster):
    cluster.configure(WAITS)
    cluster.env["HOST"] = "worker"
    cluster.move_away(cluster.worker())
    cluster.wait(run := cluster.request("slow"), "running")
    cluster.cli("cancel", run)
    cluster.wait(run, "cancelled")
    cluster.write("go", "")
    cluster.wait(run := cluster.request("slow"), "held")
    operations.decide(cluster.project, holds.waiting(cluster.project)[0].id, True, "a button")
    assert cluster.wait(run).published
    assert cluster.read("slow.txt") == "worker\n"


@pytest.mark.slow
def test_a_manual_run_stays_in_the_foreground_unless_its_job_names_a_queue(cluster):
    cluster.configure(NIGHT.replace('schedule = "* * * * *"', ""))
    cluster.env["HOST"] = "desk"
    command = cluster.start("run", "first")
    until(lambda: "lastgood worker --queue gpu" in command.log.read_text())
    cluster.env["HOST"] = "big"
    cluster.worker("--queue", "gpu")
    assert command.wait(60) == 0
    assert cluster.read("out/second.txt") == "desk big\n"
    assert [member.facts.role for member in members.everyone(cluster.project.ledger)] == ["worker"]


@pytest.mark.slow
def test_a_worker_reloads_keeps_to_its_limit_and_drains(cluster):
    job = "[jobs.{}]\ncommand = 'until [ -e go ]; do sleep 0.05; done'\n"
    worker = cluster.configure(job.format("a"), top="workers = 1").worker()
    cluster.configure(job.format("a") + job.format("b"), top="workers = 1")
    new, other = cluster.request("b"), cluster.request("a")
    until(lambda: cluster.member(worker).facts.digest == cluster.project.config.digest)
    running = until(lambda: [run for run in (new, other) if cluster.project.run(run).status == "running"])
    worker.send_signal(signal.SIGTERM)
    until(lambda: "draining" in worker.log.read_text())
    cluster.write("go", "")
    assert worker.wait(30) == 0
    assert {run.id: run.status for run in cluster.runs()} == {
        new: "queued",
        other: "queued",
        running[0]: "succeeded",
    }
    assert cluster.member(worker) is None


@pytest.mark.slow
def test_one_daemon_polls_telegram_and_another_takes_its_place(cluster):
    with BotApi() as api:
        cluster.configure(api.toml() + WAITS).write("go", "")
        cluster.env["HOST"] = "worker"
        daemons = [cluster.serve(), cluster.serve()]
        cluster.worker()

        def polling():
            return [one for one in daemons if "telegram_polling" in one.log.read_text()]

        def approve_by_tap():
            cluster.wait(run := cluster.request("slow"), "held")
            api.tap(
                until(lambda: next((one for one in api.messages if "Approve" in one.buttons), None)),
                "Approve",
            )
            cluster.wait(run)
            until(lambda: not any("Approve" in one.buttons for one in api.messages))

        approve_by_tap()
        assert (len(polling()), api.conflicts) == (1, 0)
        cluster.kill(polling()[0])
        until(lambda: len(polling()) == 2)
        approve_by_tap()
        assert len(api.messages) == 2  # each card was sent once


def test_a_worker_needs_a_cluster_and_a_queue_with_a_name(site, cluster):
    assert "has no [cluster]" in site.configure(WAITS).cli("worker", status=2).stderr
    assert "not a queue's name" in cluster.configure(WAITS).cli("worker", "--queue", 'a"b', status=2).stderr


def test_one_host_on_sqlite_imports_none_of_this(site):
    site.configure("[jobs.a]\ncommand = 'true'\nqueue = 'gpu'").env["PYTHONPROFILEIMPORTTIME"] = "1"
    daemon = site.serve()
    imported = site.cli("run", "a").stderr + site.cli("status").stderr + daemon.log.read_text()
    assert "lastgood.runner.recover" in imported
    assert not re.findall(r"lastgood\.cluster|procrastinate|psycopg|storage\.postgres", imported)


MEET = """
    [jobs.each]
    for_each = ["x", "y"]
    command = 'touch $HOST; until [ -e one -a -e two ]; do sleep 0.05; done; echo $HOST > "$LASTGOOD_OUTPUT"'
    output = "{item}.txt"
"""


def test_members_are_spread_over_the_workers(cluster):
    cluster.configure(MEET, top="workers = 1")
    for host in ("one", "two"):
        cluster.env["HOST"] = host
        cluster.worker()
    cluster.wait(cluster.request("each"))
    assert {cluster.read("x.txt"), cluster.read("y.txt")} == {"one\n", "two\n"}
