"""What the docs show must work as it stands."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import jsonschema
import pytest

from lastgood.cli import main
from lastgood.config.json_schema import json_schema
from lastgood.config.load import load
from lastgood.config.settings import Job, Top, Validate

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
EVERYTHING = "\n".join(PAGES.values())


def blocks(language, name=""):
    pages = [text for path, text in PAGES.items() if path.name.startswith(name)]
    return [block for text in pages for block in re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)]


@pytest.mark.parametrize(
    "toml", blocks("toml") + [one.read_text() for one in ROOT.glob("examples/*/lastgood.toml")], ids=len
)
def test_each_configuration_loads_and_fits_the_schema(site, toml):
    assert load(site.write("lastgood.toml", toml)).digest
    jsonschema.validate(tomllib.loads(toml), json_schema())


@pytest.mark.parametrize("page", ["README", "outputs"])
def test_the_first_job_of_a_page_publishes(site, page):
    site.configure(blocks("toml", page)[0])
    assert site.run(next(iter(site.project.config.jobs))).published


def test_the_library_example_publishes(tmp_path):
    subprocess.run([sys.executable, "-c", blocks("python", "outputs")[0]], cwd=tmp_path, check=True)
    assert (tmp_path / "customers.json").read_text() == '[{"id": 1}]'


def test_each_command_and_option_that_is_shown_exists():
    for name, rest in re.findall(
        r"(?m)(?:^ *|`|\$ |\| )lastgood ([a-z-]+)([^`#|\n]*)(?=`|#|$)",
        "\n".join(re.findall(r"(?ms)^```.*?^```|^    [^\n]*|`[^`\n]+`", EVERYTHING)),
    ):
        assert name in main.list_commands(None)
        known = {option for parameter in main.get_command(None, name).params for option in parameter.opts}
        assert set(re.findall(r" (--[\w-]+)", rest)) <= known, name


def test_each_command_and_key_is_documented():
    assert [
        name for name in main.list_commands(None) if f"`{name}" not in PAGES[ROOT / "docs/commands.md"]
    ] == []
    keys = [key for kind in (Top, Job, Validate) for key in kind.__struct_fields__]
    assert [key for key in keys if not re.search(rf"[`.]{key}\b", EVERYTHING)] == []


def test_each_link_leads_somewhere():
    for path, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            page = (path.parent / target).resolve() if target else path
            assert page.exists(), (path.name, target)
            headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(page, ""))
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings
            ]
