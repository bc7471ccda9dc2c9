import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from lastgood.config.load import examine
from lastgood.runner import offline
from tests.support.model_server import ModelServer, completion, error

EXAMPLES = Path(__file__).parents[1] / "examples"


def findings(site, status, *options):
    found = {}
    for one in site.json("check", *options, status=status):
        found.setdefault(one["check"], []).append(f"{one['status']}: {one['message']}")
    return {subject: "\n".join(lines) for subject, lines in found.items()}


def test_a_sound_project_passes_and_nothing_is_run(site):
    site.write("jobs.py", "def a(run): raise SystemExit(1)")
    with ModelServer(completion("OK")) as server:
        site.configure(f"""
            jobs.a = {{ call = "jobs:a", output = "out/a.json" }}
            jobs.b.command = "touch ran"
            jobs.c = {{ prompt = "Hello", output = "c.md" }}
            {server.toml()}
        """)
        found = findings(site, 0)
        assert len(server.prompts) == 1
    assert all(
        found[subject].startswith("ok") for subject in ("ledger", "llm.default", "jobs.a", "jobs.b", "jobs.c")
    )
    assert sorted(path.name for path in site.root.iterdir() if path.name != "__pycache__") == [
        ".lastgood",
        "jobs.py",
        "lastgood.toml",
    ]


def test_each_fault_is_named(site):
    site.write("jobs.py", "import not_installed")
    site.write("file", "")
    site.write("t.csv", "n\n1\n")
    with ModelServer(error(401, "Incorrect API key provided", "invalid_api_key")) as server:
        site.configure(f"""
            errors = [{{ match = "quota", kind = "fatal", example = "no such word" }}]
            clickhouse.default.tables.t = "t.csv"
            jobs.imports.call = "jobs:a"
            jobs.priceless = {{ prompt = "Hello", output = "p.md", max_cost = 1 }}
            jobs.syntax.command = "if true; then"
            jobs.program.command = "./gone.sh --all"
            jobs.place = {{ command = "true", output = "file/out.txt" }}
            jobs.unset = {{ command = "true", env.X = "${{NOT_SET_ANYWHERE}}" }}
            jobs.template = {{ prompt = "{{{{ dat }}}}", output = "c.md" }}
            jobs.query = {{ sql = "SELECT nope FROM t", output = "r.md" }}
            {server.toml()}
        """)
        found = findings(site, 1)
    for subject, words in {
        "errors[0]": "example",
        "llm.default": "API key",
        "jobs.imports": "not_installed",
        "jobs.priceless": "without a price",
        "jobs.syntax": "syntax error",
        "jobs.program": "./gone.sh was not found",
        "jobs.place": "cannot be written",
        "jobs.unset": "NOT_SET_ANYWHERE",
        "jobs.template": "Did you mean 'date'",
        "jobs.query": "nope",
    }.items():
        assert found[subject].startswith("fault")
        assert words in found[subject]


def test_a_members_query_is_checked_with_the_first_items_fields(site):
    shutil.copytree(EXAMPLES / "customers", site.root, dirs_exist_ok=True)
    with closing(sqlite3.connect(site / "shop.db")) as shop:
        shop.executescript(site.read("shop.sql"))
    site.env["MAIL_URL"] = "mailto://127.0.0.1:9?from=night@example.org&to=team@example.org"
    found = findings(site, 0)["jobs.revenue"]
    assert "40 members" in found and "its queries are sound" in found
    site.write("lastgood.toml", site.read("lastgood.toml").replace("{id:Int64}", "{number:Int64}"))
    assert "number" in findings(site, 1)["jobs.revenue"]


LISTS = """
    defaults.command = "true"
    jobs.twice.for_each = ["a", "A"]
    jobs.path = { for_each = ["fine", "../up"], output = "out/{item}.txt" }
    jobs.empty.for_each = "empty.csv"
    jobs.later.for_each = "tonight.csv"
    jobs.holiday.skip_if = "if true; then"
"""


@pytest.mark.parametrize("options", [[], ["--offline"]])
def test_what_the_night_would_refuse_of_a_list_is_named(site, options):
    site.write("empty.csv", "id\n")
    found = findings(site.configure(LISTS), 1, *options)
    assert found["jobs.twice"] == "fault: for_each has two items with the key 'A'"
    assert found["jobs.path"].startswith("fault: the member ../up cannot run")
    assert found["jobs.empty"] == "fault: the list of for_each is empty"
    assert found["jobs.later"] == "warning: for_each: tonight.csv does not exist yet"
    assert found["jobs.holiday"].startswith("fault: skip_if: ") and "syntax error" in found["jobs.holiday"]


def test_offline_needs_no_secret_or_program_and_writes_nothing(site):
    site.write("revenue.sql", "SELECT 1")
    site.write(
        "lastgood.toml",
        """
        env_file = "production.env"
        timezone = "${NO_ZONE}"
        database = "${NO_DATABASE}"
        cluster = {}
        db.shop.url = "postgresql://reporter:${file:no-password}@127.0.0.1:9/shop"
        telegram = { token = "${NO_TOKEN}", chat_id = "${NO_CHAT}" }
        jobs.dump = { command = "no-such-program; touch ran", output = "${NO_FOLDER}/dump", keep_outputs = 3 }
        jobs.load = { call = "no_such_module:load", venv = "no-venv", after = "dump" }
        jobs.revenue = { db = "shop", sql_file = "revenue.sql", output = "r.csv" }
        """,
    )
    before = sorted(site.root.rglob("*"))
    found = findings(site, 0, "--offline")
    assert found.keys() == {"configuration", "not checked"}
    assert found["not checked"].count("warning") == 7
    assert sorted(site.root.rglob("*")) == before


@pytest.mark.parametrize(
    ("toml", "subject"),
    [
        ('jobs.a.for_each = "{}.csv"', "jobs.a.for_each"),
        ('jobs.a.for_each = "~no-such-user/list.csv"', "jobs.a.for_each"),
        ('jobs.a.for_each = "."', "jobs.a"),
        ('jobs.a.for_each = [1]\njobs.b.output = "{day}"', "jobs.b.output"),
        ('jobs.a.skip_if = "a\\u0000"', "jobs.a.skip_if"),
        ('jobs.a = { output = "o", validate.schema = "~no-such-user/schema" }', "jobs.a"),
        ('state_dir = "a\\u0000"\njobs.a.for_each = [1]', "state_dir"),
        ('notify = { urls = "${NO_URL}", digest = "daily" }', "notify.digest"),
        ("telegram = 1", "telegram"),
    ],
)
def test_offline_gives_one_fault_for_one_mistake(site, toml, subject):
    reading = examine(site.write("lastgood.toml", f'defaults.command = "true"\n{toml}'), offline=True)
    assert [what for level, what, _ in offline.check(reading, site.now) if level == "fault"] == [subject]


def test_offline_names_every_fault_once(site):
    site.write("jobs/broken.toml", "[jobs.gone")
    site.write("jobs/more.toml", 'jobs.syntax.command = "if true; then"\njobs.typo.comand = "true"')
    site.write(
        "lastgood.toml",
        """
        include = "jobs/*.toml"
        timezone = "Warsaw"
        workers = 0
        defaults.timeuot = 1
        telegram = { token = "${NO_TOKEN}", chat = 1 }
        db.shop.ulr = "sqlite:///shop.db"
        clickhouse.default.tables.t = "t.csv"
        [jobs]
        many = { command = "true", retrys = 1, catch_up = "lastest", schedule = "61 * * * *", append = true }
        secret = { command = "true", env.A = "${NO_A}", timeout = 0, validate = { min_row = 1, colums = [] } }
        first = { command = "true", output = "o" }
        second = { command = "true", output = "o", db = "shop" }
        queries = { queries = [{ title = "a" }, { sql = "SELECT 1" }, { sql = 1 }], output = "q.md" }
        file = { sql_file = "gone.sql", output = "f.md" }
        model = { prompt = "Hello", output = "m.md" }
        """,
    )
    faults = [one for one in site.json("check", "--offline", status=2) if one["status"] == "fault"]
    assert sorted(one["check"] for one in faults) == sorted(
        """configuration timezone workers defaults.timeuot telegram.chat db.shop.ulr jobs.syntax
        jobs.typo.comand
        jobs.many.retrys jobs.many.catch_up jobs.many.schedule jobs.many.append jobs.secret.timeout
        jobs.secret.validate.min_row jobs.secret.validate.colums jobs.second.output jobs.queries.queries[0]
        jobs.queries.queries[2].sql jobs.file jobs.model""".split()  # noqa: SIM905
    )
    assert any("more.toml" in one["message"] for one in faults if one["check"] == "jobs.typo.comand")
    assert "check --offline" in site.cli("status", status=2).stderr
