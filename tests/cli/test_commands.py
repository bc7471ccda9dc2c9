import os
import plistlib
import pty
import re
import subprocess
import sys
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest

from lastgood.cli import main
from tests.support.site import LASTGOOD, until

PAIR = """
[defaults]
retry_delay = 0
[jobs.good]
schedule = "0 0 * * *"
command = 'echo $LASTGOOD_RUN_ID > $LASTGOOD_OUTPUT'
output = "good.txt"
[jobs.bad]
command = 'echo "try $LASTGOOD_ATTEMPT"; test -e mended'
"""


def test_a_new_user_goes_from_nothing_to_a_published_output(site):
    assert "lastgood init" in site.cli("status", status=2).stderr
    site.cli("init")
    assert "exists already" in site.cli("init", status=2).stderr
    assert "published reports/disk.txt" in site.cli("run", "disk").stdout
    assert "succeeded" in site.cli("status").stdout
    assert (site / ".lastgood").stat().st_mode & 0o777 == 0o700


def test_the_json_contract_and_exit_statuses(site):
    good, bad = site.configure(PAIR).json("run", "--all", status=1)
    assert (good["status"], good["published"], good["error"], good["trigger"]) == (
        "succeeded",
        True,
        None,
        "manual",
    )
    assert all(datetime.fromisoformat(good[key]).tzinfo for key in ("slot", "started_at", "finished_at"))
    assert (bad["attempts"], bad["published"], bad["output"]) == (3, False, None)
    assert set(bad["error"]) == {"kind", "reason", "message", "retry_after"}
    assert site.json("runs") == [bad, good]
    assert [one["status"] for one in site.json("status", status=1)] == ["succeeded", "failed"]
    assert [e["event"] for e in site.json("logs", bad["id"], "--attempt", 2) if "stream" in e] == ["try 2"]
    site.write("mended", "")
    assert [(run["job"], run["slot"]) for run in site.json("run", "--failed")] == [("bad", bad["slot"])]
    (version,) = site.json("versions", "good")
    assert (Path(version["path"]).read_text(), version["published"], version["size"]) == ("1\n", True, 2)


def test_a_range_fills_gaps_and_the_archive_commands_follow(site):
    today = datetime.fromisoformat(
        site.configure(PAIR).json("next", "good", "-n", 1)[0]["at"]
    ).date() - timedelta(1)
    site.cli("run", "good", "--date", f"{today - timedelta(2):%Y/%m/%d}")
    ran = site.json("run", "good", "--from", today - timedelta(3), "--to", today)
    assert [((today - date.fromisoformat(run["date"])).days, run["published"]) for run in ran] == [
        (3, False),
        (1, True),
        (0, True),
    ]
    assert site.cli("diff", "good").stdout.splitlines()[-2:] == ["-3", "+4"]
    assert "To undo: lastgood restore good 4" in site.cli("restore", "good").stdout
    assert "all whole" in site.cli("verify").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run god", "Did you mean 'good'?"),
        ("stats", "Did you mean 'status'?"),
        ("run good --date 01/02/2027", "Write the year first"),
        ("run good --date 2999-01-01", "in the future"),
        ("logs 99999999999999999999", "There is no run"),
    ],
)
def test_bad_usage_exits_2_with_the_cause(site, arguments, words):
    assert words in site.configure(PAIR).cli(*arguments.split(), status=2).stderr


def test_decisions_are_taken_and_carried_out_with_no_daemon(site):
    site.configure(PAIR.replace('"good.txt"', '"good.txt"\napproval = "publish"') + 'after = ["good"]').write(
        "mended", ""
    )
    assert [run["status"] for run in site.json("run", "good", status=1)] == ["held", "queued"]
    (asked,) = site.json("decisions")
    assert [run["status"] for run in site.json("approve", asked["id"])] == ["succeeded", "succeeded"]
    (proposal,) = site.json("propose", "bad", "--why", "a test", "--param", "n=1")
    assert site.json("reject", proposal["id"])[0]["outcome"] == "rejected"
    assert "is closed" in site.cli("approve", proposal["id"], status=1).stderr


def test_run_due_is_one_pass_with_retries_and_chains(site):
    site.configure("""
        jobs.a = { schedule = "* * * * *", command = "test $LASTGOOD_ATTEMPT = 2", retry_delay = 0 }
        jobs.b = { after = ["a"], command = "true" }
    """)
    assert [(run["job"], run["status"], run["attempts"]) for run in site.json("run", "--due")] == [
        ("a", "succeeded", 2),
        ("b", "succeeded", 1),
    ]


def test_follow_prints_until_the_run_is_cancelled(site):
    running = site.configure('[jobs.a]\ncommand = "echo begun; sleep 600"').start("run", "a")
    until(lambda: '"begun"' in running.log.read_text())
    follower = site.start("logs", "a", "--follow")
    until(lambda: "begun" in follower.log.read_text())
    assert site.json("cancel", 1)[0]["status"] == "cancelled"
    assert (running.wait(60), follower.wait(60)) == (1, 0)


def test_a_terminal_gets_readable_lines_and_a_countdown_but_no_codes_from_the_job(site):
    site.configure(
        r"""jobs.a = { command = 'printf "\033]0;title\007"; test $LASTGOOD_ATTEMPT = 2', retry_delay = 1 }"""
    )
    ours, theirs = pty.openpty()
    subprocess.run([LASTGOOD, "run", "a"], cwd=site.root, stdout=theirs, stderr=theirs, check=True)
    shown = b""
    while b"succeeded after" not in shown:
        shown += os.read(ours, 65536)
    assert b"a#1.1" in shown
    assert b"next try in" in shown
    assert b"\x1b]" not in shown


def test_service_units_quote_the_project_path(site):
    config = site.write('my 100% "shop"/lastgood.toml', 'timezone = "UTC"')
    unit = site.cli("service", "--systemd", "--config", config).stdout
    assert f'"serve" "--config" "{site.root}/my 100%% \\"shop\\"/lastgood.toml"' in unit
    plist = plistlib.loads(site.cli("service", "--launchd", "--config", config).stdout.encode())
    assert plist["ProgramArguments"][-3:] == ["serve", "--config", str(config)]


def test_the_shell_completes_job_names(site):
    site.configure(PAIR).env |= {
        "_LASTGOOD_COMPLETE": "bash_complete",
        "COMP_WORDS": "lastgood run g",
        "COMP_CWORD": "2",
    }
    assert site.cli().stdout == "plain,good\n"


def test_help_lists_each_command_once_under_its_task(site):
    said = site.cli("--help").stdout
    assert sorted(re.findall(r"(?m)^  ([a-z][a-z-]+)  ", said)) == sorted(main.list_commands(None))
    assert "\nGet an output back:\n  versions " in said


@pytest.mark.parametrize(
    ("arguments", "more"), [(["--help"], {"sqlalchemy", "msgspec"}), (["run", "good"], set())]
)
def test_a_command_loads_only_what_it_uses(site, arguments, more):
    code = "import sys; from lastgood.cli import main; main(standalone_mode=False); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code, *arguments], cwd=site.configure(PAIR).root)
    heavy = {
        "openai",
        "pydantic",
        "alembic",
        "clickhouse_connect",
        "procrastinate",
        "psycopg",
        "flask",
        "telegram",
        "sqlglot",
    }
    assert not (heavy | more) & set(printed.decode().splitlines()[-1].split())


JOIN = """
[defaults]
command = "true"
[jobs]
a = { schedule = "0 0 * * *" }
b = { schedule = "0 0 * * *", approval = "run" }
c = { after = ["a", "b"] }
"""


def test_a_dependant_that_cannot_run_yet_is_a_failure_only_if_it_was_named(site):
    site.configure(JOIN)
    assert [run["status"] for run in site.json("run", "a")] == ["succeeded", "skipped"]
    assert [run["status"] for run in site.json("run", "c", status=1)] == ["skipped"]


def test_a_timer_does_not_report_at_each_pass_what_is_queued_behind_a_decision(site):
    site.configure(JOIN)
    assert [run["status"] for run in site.json("run", "--all", status=1)] == ["succeeded", "queued", "held"]
    assert site.json("run", "--queued") == []
    assert [run["status"] for run in site.json("approve", 1)] == ["succeeded", "succeeded"]
