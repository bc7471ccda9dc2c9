"""What the docs show must work as it stands."""

import os
import re
import shutil
import sys
import tomllib
from pathlib import Path

import jsonschema
import pytest

from docs import generate
from lastgood.cli import main
from lastgood.config.json_schema import json_schema
from lastgood.config.load import load
from lastgood.storage.ledger.moves import ALLOWED
from tests.support import manual
from tests.support.model_server import ModelServer
from tests.support.postgres import programs
from tests.support.receivers import Smtp
from tests.support.site import until

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = {path: path.read_text() for path in [*ROOT.glob("*.md"), *sorted(DOCS.rglob("*.md"))]}
EVERYTHING = "\n".join(PAGES.values())
EXAMPLES = [path.read_text() for path in sorted(ROOT.glob("examples/*/lastgood.toml"))]


@pytest.fixture
def follow(tmp_path):
    """Follows a page in an empty folder, and returns that folder."""
    folder = tmp_path / "reader"

    def follow(page, **variables):
        folder.mkdir(exist_ok=True)
        path = os.pathsep.join([str(Path(sys.executable).parent), str(programs()), os.environ["PATH"]])
        manual.follow(DOCS / page, folder, {"PATH": path, "HOME": str(tmp_path), **variables})
        return folder

    return follow


@pytest.fixture
def shop(postgres):
    """The variables that lead PostgreSQL's programs to a database `shop`."""
    postgres.execute("CREATE DATABASE shop")
    orders = "SELECT 'shop ' || i % 3 AS shop, i AS amount FROM generate_series(1, 99) AS i"
    postgres.execute(f"CREATE TABLE orders AS {orders}", postgres.url("shop"))
    yield {"PGHOST": "127.0.0.1", "PGPORT": str(postgres.port), "PGUSER": "lastgood"}
    postgres.drop(postgres.url("shop"))


def test_the_first_job_of_the_readme_publishes(site):
    site.configure(manual.blocks(PAGES[ROOT / "README.md"], "toml")[0])
    assert site.run("disk").published


def test_the_tutorial(follow):
    assert len(list(follow("tutorial.md").glob(".lastgood/archive/orders/*"))) == 3


def test_the_library_example(follow):
    assert list(follow("reference/outputs.md").glob(".lastgood/published/*/*"))


@pytest.mark.slow
def test_back_up_a_database(follow, shop, postgres):
    follow("how-to/back-up-a-database.md", **shop)
    assert postgres.execute("SELECT count(*) FROM orders", postgres.url("shop_drill")) == [(99,)]


@pytest.mark.slow
def test_rebuild_a_summary_table(follow, shop, postgres):
    follow("how-to/rebuild-a-summary-table.md", **shop)
    assert postgres.execute("SELECT sum(sold) FROM shop_totals", postgres.url("shop")) == [(4950,)]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("sqlite3"), reason="the sqlite3 program is not installed")
def test_mail_each_customer_a_report(follow):
    with Smtp() as smtp:
        follow("how-to/mail-each-customer-a-report.md", MAIL_URL=smtp.url + "&to=ops@example.org")
        until(lambda: len(smtp.mails) >= 2)
    assert sorted(to for to, _ in smtp.mails) == [["one@example.org"], ["two@example.org"]]


@pytest.mark.slow
def test_keep_an_agents_notes(follow):
    with ModelServer("Name your columns.") as model:
        folder = follow("how-to/keep-an-agents-notes.md", MODEL_URL=model.base_url)
    assert (folder / "lessons.md").read_text() == "Name your columns.\n"


@pytest.mark.slow
def test_move_from_cron(follow):
    assert (follow("how-to/move-from-cron.md") / "disk.txt").read_text().startswith("Filesystem")


@pytest.mark.slow
def test_find_why_last_night_failed(follow):
    assert list(follow("how-to/find-why-last-night-failed.md").glob("exports/*.txt"))


@pytest.mark.slow
def test_run_in_a_container(follow, tmp_path):
    """Only its offline check. test_container.py runs what the image would."""
    shutil.copytree(ROOT / "examples/container", tmp_path / "reader")
    assert not list(follow("how-to/run-in-a-container.md").rglob(".lastgood"))


@pytest.mark.parametrize("toml", manual.blocks(EVERYTHING, "toml") + EXAMPLES, ids=len)
def test_each_configuration_loads_and_fits_the_schema(site, toml):
    assert load(site.write("lastgood.toml", toml)).digest
    jsonschema.validate(tomllib.loads(toml), json_schema())


def test_the_generated_pages_are_current():
    assert [path.name for path, text in generate.pages().items() if PAGES[path] != text] == [], "make docs"


def test_each_key_has_its_meaning_in_the_schema_and_the_reference():
    def keys(node):
        if isinstance(node, dict):
            yield from node.get("properties", {}).items()
            node = list(node.values())
        if isinstance(node, list):
            for child in node:
                yield from keys(child)

    tables = json_schema()["properties"]
    reference = PAGES[DOCS / "reference/keys.md"]
    found = list(keys(list(tables.values())))
    assert len(found) > 100
    assert [key for key, schema in found if f"| {schema['description']}" not in reference] == []


def test_the_diagram_has_the_moves_that_the_ledger_allows():
    drawn = set(re.findall(r"(\w+) --> (\w+)", PAGES[DOCS / "concepts.md"]))
    in_words = {(status, end) for status in ALLOWED for end in ("cancelled", "skipped")}
    assert drawn | in_words == {(status, to) for status, moves in ALLOWED.items() for to in moves}


def test_each_command_and_option_that_is_shown_exists():
    code = "\n".join(re.findall(r"(?ms)^```.*?^```|^    [^\n]*|`[^`\n]+`", EVERYTHING))
    for name, rest in re.findall(r"(?m)(?:^ *|`|\$ |\| )lastgood ([a-z-]+)([^`#|\n]*)(?=`|#|$)", code):
        assert name in main.list_commands(None)
        known = {option for parameter in main.get_command(None, name).params for option in parameter.opts}
        assert set(re.findall(r" (--[\w-]+)", rest)) <= known, name


def test_each_link_leads_somewhere():
    for path, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            page = (path.parent / target).resolve() if target else path
            assert page.exists(), (path.name, target)
            headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(page, ""))
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, (path.name, anchor)
