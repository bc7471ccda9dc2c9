import getpass
import math

import pytest

from lastgood.config.load import load
from lastgood.crontab import convert
from lastgood.errors import UsageError


def jobs(site, crontab):
    return load(site.write("lastgood.toml", convert(crontab).toml)).jobs


def test_an_imported_job_keeps_crons_behaviour(site):
    job = jobs(site, "0 2 * * * nice -n 5 /opt/Backup.sh --all")["backup"]
    assert (job.retries, job.timeout, job.catch_up, job.shell, job.cwd) == (
        0,
        math.inf,
        "none",
        "/bin/sh",
        "~",
    )


def test_variables_are_literal_and_apply_to_the_lines_below(site):
    found = jobs(site, "@daily a\nX = ' ${HOME} \"q\" '\nHOME=/srv\n@daily b\nX=\n@daily c")
    assert [job.env.get("X") for job in found.values()] == [None, ' ${HOME} "q" ', ""]
    assert found["b"].cwd == "/srv"


@pytest.mark.parametrize(
    ("line", "command", "stdin"),
    [
        (r"a +\%F", "a +%F", None),
        (r"a%one%two \%", "a", "one\ntwo %\n"),
        ("a 'it'\\''s' \"é\" # kept", "a 'it'\\''s' \"é\" # kept", None),
        ("a &", "a &\nwait", None),
        ("a & b", "a & b\nstatus=$?; wait; exit $status", None),
        ('a "x?y=1&z" 2>&1 # b & c', 'a "x?y=1&z" 2>&1 # b & c', None),
    ],
)
def test_the_command_arrives_as_cron_would_pass_it(site, line, command, stdin):
    job = jobs(site, f"\t*  * * * *\t{line}\r\n")["a"]
    assert (job.schedule, job.command, job.stdin) == ("* * * * *", command, stdin)


def test_what_cannot_be_carried_over_is_reported_by_line_and_kept_as_a_comment():
    done = convert("@daily a\n61 * * * * b\nnonsense\nCRON_TZ=Mars/Base\n@daily c")
    assert done.jobs == ["a"]
    assert [remark.split(":")[0] for remark in done.remarks] == ["Line 2", "Line 3", "Line 5"]
    assert "# Not carried over: 61 * * * * b" in done.toml
    with pytest.raises(UsageError, match="no line that can become a job"):
        convert("# empty\n")


def test_a_system_crontab_gives_up_no_other_users_jobs_to_this_one():
    done = convert(f"@daily {getpass.getuser()} mine\n@daily www-data theirs", system=True)
    assert (done.jobs, "user www-data" in done.remarks[0]) == (["mine"], True)


@pytest.mark.parametrize(
    "command", ["a >/dev/null 2>&1", "a >> all.txt", "a 2> errors.txt", "awk '$1 > 5' x"]
)
def test_no_output_is_suggested_for_what_is_not_one(command):
    assert convert(f"@daily {command}").remarks == []


@pytest.mark.parametrize(
    ("target", "output"),
    [
        (r"$HOME/a-`date +\%F`.gz", "~/a-{date}.gz"),
        (r'"/b/$(date "+\%Y\%m\%d_\%H\%M").gz"', "/b/{date:%Y%m%d}.gz"),
        (r"/b/$(date +'\%F \%T').gz", "/b/{date}.gz"),
    ],
)
def test_a_suggested_output_is_one_that_loads(site, target, output):
    assert f'output = "{output}"' in convert(f"@daily a > {target}").remarks[0]
    site.configure(f'[jobs.a]\ncommand = "true"\noutput = "{output}"')
