import getpass
import math

import pytest

from lastgood.config.load import load
from lastgood.crontab.convert import convert
from lastgood.crontab.host import cron_path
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
    assert [remark.split(":")[0] for remark in done.remarks] == ["Line 2", "Line 3", "Line 4", "Line 5"]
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


@pytest.mark.parametrize(("lines", "workers"), [(1, 4), (9, 9), (300, 256)])
def test_no_line_waits_for_a_worker_unless_that_is_said(site, lines, workers):
    done = convert("".join(f"@daily ./step{number}.sh\n" for number in range(lines)))
    assert load(site.write("lastgood.toml", done.toml)).top.workers == workers
    assert any("workers" in remark for remark in done.remarks) == (lines > workers)


@pytest.mark.parametrize(
    "crontab",
    [
        "# m h dom mon dow user\tcommand\n@daily mirror-bot sync-it",
        "# *  *  *  *  * user-name command to be executed\n@daily mirror-bot sync-it",
        "@daily mirror-bot /bin/true",
        "@daily mirror-bot cd /srv && ./sync",
        "@daily mirror-bot /srv/not/here.sh",
        "@daily nobody sync-it\n@daily mirror-bot sync-it",
    ],
)
def test_an_unknown_user_is_not_taken_for_the_program(crontab):
    with pytest.raises(UsageError, match=r"user mirror-bot|mirror-bot is no program"):
        convert(crontab)


def test_a_program_is_not_taken_for_a_user():
    crontab = (
        "# m h dom mon dow user command\n@daily php /srv/a.php\n@daily cd /srv && b\n@daily nice /bin/true"
    )
    assert convert(crontab).jobs == ["a", "b", "true"]
    assert convert("@daily not-installed /etc/passwd").jobs == ["not-installed"]


def test_a_zone_that_debians_cron_ignores_is_said_to_change_the_hour():
    (remark,) = convert("CRON_TZ=Asia/Tokyo\n@daily a\n@daily b").remarks
    assert remark.startswith("Line 1: Debian's") and "hour will change" in remark


@pytest.mark.parametrize(
    ("options", "begins"), [("-f", "/usr/bin:/bin:"), ("-f -P", "/usr/local/bin:/snap/bin")]
)
def test_the_path_is_that_of_this_hosts_cron(site, options, begins):
    site.write("lib/systemd/system/cron.service", f"ExecStart=/usr/sbin/cron {options} $EXTRA_OPTS\n")
    site.write("etc/environment", 'LANG=C\nPATH="/usr/local/bin:/snap/bin"\n')
    assert cron_path(site.root).startswith(begins)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("test -x /usr/sbin/anacron || { cd / && run-parts --report /etc/cron.weekly; }", "cron-weekly"),
        ("test -x /usr/sbin/anacron || ( cd / && run-parts --report /etc/cron.daily )", "cron-daily"),
        ("perl -e 'sleep int(rand(3600))' && chronic /usr/bin/renew-certs -c", "renew-certs"),
        ("python3 -c 'import time; time.sleep(60)' && certbot renew", "certbot"),
        (r"sleep $((RANDOM \% 60)); /opt/sync.sh >> /var/log/sync.log 2>&1", "sync"),
        ("cd /app && . venv/bin/activate && python3 manage.py purge_accounts --days 3", "purge_accounts"),
        ("cd /app && php artisan schedule:run", "schedule-run"),
        ("/bin/bash -l -c 'cd /app && RAILS_ENV=production bundle exec rake db:backup'", "db-backup"),
        ("python -m src.jobs.pulse", "pulse"),
        ("uv run /srv/billing/main.py", "billing-main"),
        ("flock -n /tmp/a.lock timeout 1h sudo -u shop /opt/dump.sh", "dump"),
        ("if [ -x /usr/bin/vnstat ]; then /usr/bin/vnstat -u; fi", "vnstat"),
        ("docker exec -u www-data cloud php occ files:scan", "files-scan"),
        ("docker run --rm exporter", "exporter"),
        ("npm run digest", "digest"),
        ("echo 'select 1' | PGPASSWORD=hidden psql", "psql"),
        ("date >> alive.log", "date"),
    ],
)
def test_a_job_is_named_after_its_work(command, name):
    assert convert(f"@daily {command}").jobs == [name]


def test_lines_of_one_program_are_told_apart_by_their_first_argument():
    crontab = "@daily ./dump.sh shop\n@daily ./dump.sh blog\n@daily ./dump.sh -p hidden"
    assert convert(crontab).jobs == ["dump", "dump-blog", "dump-2"]


@pytest.mark.parametrize(
    ("command", "kept"), [("a > rows.csv", True), ("a | gzip", True), ("a >/dev/null 2>&1 || b", False)]
)
def test_a_line_that_prints_data_keeps_pythons_buffer(site, command, kept):
    assert (jobs(site, f"@daily {command}")["a"].env.get("PYTHONUNBUFFERED") == "") == kept
