import math
import tomllib

import jsonschema
import pytest

from lastgood.config.json_schema import json_schema
from lastgood.config.load import load
from lastgood.errors import UsageError

JOB = '[jobs.sales]\ncommand = "true"\n'


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        (JOB + "retrys = 1", "jobs.sales.retrys: no such key. Did you mean 'retries'?"),
        (
            JOB + "validate = { min_row = 1 }",
            "jobs.sales.validate.min_row: no such key. Did you mean 'min_rows'?",
        ),
        ('[job.sales]\ncommand = "true"', "job: no such key. Did you mean 'jobs'?"),
        ("retries = 1\n" + JOB, "retries: no such key. It belongs under [defaults]"),
        (JOB + "workers = 1", "It belongs above the first table"),
        ("[defaults]\ntimeuot = 1", "defaults.timeuot: no such key. Did you mean 'timeout'?"),
        (JOB + 'timeout = "5 minuts"', "jobs.sales.timeout: '5 minuts' is not a duration"),
        (JOB + "retries = -1", "jobs.sales.retries: Expected `int` >= 0"),
        (JOB + 'catch_up = "lastest"', "Did you mean 'latest'?"),
        (
            JOB + 'schedule = "61 2 * * *"',
            "jobs.sales.schedule: '61 2 * * *' is not a cron line (bad minute)",
        ),
        (JOB + 'schedule = "@dayly"', "Did you mean '@daily'?"),
        ('timezone = "Warsaw"', "timezone: 'Warsaw' is not an IANA time zone. Did you mean 'Europe/Warsaw'?"),
        (
            JOB + '[jobs.b]\ncommand = "x"\nafter = ["sale"]',
            "jobs.b.after: there is no job 'sale'. Did you mean",
        ),
        (JOB + 'after = ["b"]\n[jobs.b]\ncommand = "x"\nafter = ["sales"]', "a cycle: sales -> b -> sales"),
        (
            'defaults.command = "x"\n[jobs]\na.schedule = "@daily"\nb = {}\nc.after = ["a", "b"]',
            "different schedules",
        ),
        (
            JOB + 'output = "o"\n[jobs.b]\ncommand = "x"\noutput = "./o"',
            "jobs.b.output: the job 'sales' has the same",
        ),
        (
            JOB + 'output = "o/"\n[jobs.b]\ncommand = "x"\noutput = "o/b"',
            "inside the output of the job 'sales'",
        ),
        (JOB + 'output = "./"', "would replace this file or the state folder"),
        (JOB + 'output = "{day}.csv"', "may hold {date}"),
        (JOB + 'output = "{date:%F-%H%M}.csv"', "no time of day"),
        (JOB + 'output = ""', "jobs.sales.output: it is empty"),
        (JOB + 'shell = ""', "jobs.sales.shell: expected a program"),
        (JOB + 'cwd = "~no-such-folder"', "Did you mean '~/no-such-folder'?"),
        (JOB + 'call = "a:b"', "it has command and call"),
        ('[jobs.a]\nprompt = "hi"', "a prompt job needs an output"),
        ('[jobs."../x"]\ncommand = "x"', "a job's name is"),
        ('[llm]\nmodel = "m"', "settings go in a named table"),
        ("[jobs.a\n", "is not valid TOML"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda text: text[-25:],
)
def test_a_mistake_names_the_file_the_key_and_the_near_miss(site, toml, words):
    with pytest.raises(UsageError) as caught:
        load(site.write("lastgood.toml", toml))
    assert str(site.file) in str(caught.value)
    assert words in str(caught.value)


def test_a_file_saved_on_windows_reads_the_same(site):
    clean = load(site.write("lastgood.toml", JOB + 'timeout = "1h30m"\n')).jobs
    site.file.write_bytes(b"\xef\xbb\xbf" + site.file.read_bytes().replace(b"\n", b"\r\n"))
    assert load(site.file).jobs == clean
    assert clean["sales"].timeout == 5400


def test_variables_expand_in_settings_and_not_in_commands(site):
    site.write(".env", "export WHERE='from file'\n# note\nTRIES=4\n")
    toml = """
        [defaults]
        env = { A = "1", B = "2" }
        timeout = "none"
        [jobs.sql]
        command = "echo ${WHERE}"
        output = "${WHERE}/${MISSING:-default}"
        retries = "${TRIES}"
        env = { B = "$${plain}", command = "${TRIES}" }
    """
    job = load(site.write("lastgood.toml", toml)).jobs["sql"]
    assert (job.command, job.output, job.retries) == ("echo ${WHERE}", "from file/default", 4)
    assert (job.env, job.timeout) == ({"A": "1", "B": "${plain}", "command": "4"}, math.inf)
    jsonschema.validate(tomllib.loads(site.read("lastgood.toml")), json_schema())


def test_a_broken_env_file_names_its_line_and_not_its_content(site):
    site.write(".env", "A=1\n\nhunter2 oops\n")
    with pytest.raises(UsageError, match=r"\.env, line 3: expected NAME=value\.$"):
        load(site.write("lastgood.toml", JOB))


def test_the_schema_refuses_a_wrong_key():
    with pytest.raises(jsonschema.ValidationError, match="retrys"):
        jsonschema.validate(tomllib.loads(JOB + "retrys = 1"), json_schema())


def test_a_default_passes_over_the_jobs_that_it_cannot_apply_to(site):
    defaults = '[defaults]\nvenv = "v"\nkeep_outputs = 7\napproval = "publish"\nsummary = "Why?"\n'
    report = '[jobs.r]\nsql = "SELECT 1"\noutput = "{date}.md"'
    jobs = load(site.write("lastgood.toml", defaults + JOB + report)).jobs
    assert [(job.venv, job.keep_outputs, job.approval, job.summary) for job in jobs.values()] == [
        ("v", None, None, None),
        (None, 7, "publish", "Why?"),
    ]
