import json

import pytest
from click.testing import CliRunner

from lastgood.cli import main


@pytest.fixture
def explain(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LASTGOOD_CONFIG", raising=False)
    return lambda *words, stdin=None: CliRunner().invoke(main, ["explain", *words], input=stdin)


def test_it_needs_no_project(explain):
    assert explain("HTTP 429: try again in 196s").output.splitlines() == [
        "transient (rate_limit): rate limited (HTTP 429): try again in 196s",
        "Rule: status 429",
        "Stated wait: 196 s",
        "It would be tried again in 196 s.",
    ]


def test_a_body_on_stdin_with_its_status(explain):
    result = explain("--status", "429", "--json", "-", stdin='{"error": {"code": "insufficient_quota"}}')
    wanted = {"kind": "fatal", "reason": "quota", "rule": "code insufficient_quota", "wait": None}
    assert json.loads(result.stdout).items() >= wanted.items()


def test_it_uses_the_projects_rules_and_the_jobs_policy(explain, tmp_path):
    (tmp_path / "lastgood.toml").write_text(
        '[[errors]]\nmatch = "E42"\nkind = "transient"\nexample = "E42"\n'
        '[jobs.dump]\ncommand = "true"\nretry_delay = "1m"\n'
    )
    output = explain("--job", "dump", "--exit-code", "77", "E42: Permission denied").output
    assert "Rule: [[errors]] 'E42'\nIt would be tried again in 60 s." in output


@pytest.mark.parametrize("words", [[], ["--config", "missing.toml", "x"], ["--status=500", "--exit-code=1"]])
def test_bad_usage(explain, words):
    assert explain(*words).exit_code == 2
