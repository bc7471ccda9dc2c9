import json

import pytest

from tests.support.model_server import ModelServer


def test_the_demo_plays_its_night(site):
    site.env.pop("OPENAI_MODEL", None)
    said = site.cli("demo", "--nights", 1).stdout
    latest = {run["job"]: run for run in reversed(site.json("--config", "demo/lastgood.toml", "runs"))}
    assert {job: (run["status"], run["attempts"]) for job, run in latest.items()} == {
        "latency": ("succeeded", 1),
        "rates": ("succeeded", 2),
        "stock": ("failed", 3),
        "orders": ("held", 1),
    }
    assert [finding["column"] for finding in latest["orders"]["findings"]] == ["revenue"]
    assert len(json.loads(site.read("demo/out/stock.json"))) == 4
    report = f"demo/reports/latency-{latest['latency']['date']}.html"
    assert "Change since" in site.read(report) and report in said
    assert "HAVING count() > 100" in said


def test_a_folder_that_is_not_the_demos_is_left_alone(site):
    site.write("demo/jobs.py", "mine")
    assert "other files" in site.cli("demo", status=2).stderr
    assert [file.name for file in (site / "demo").iterdir()] == ["jobs.py"]


def test_a_step_that_is_killed_fails_the_demo(site):
    site.write("demo/.lastgood-demo", "")
    site.write(
        "die/sitecustomize.py", 'import os, sys\nif "--from" in sys.orig_argv: os.kill(os.getpid(), 9)'
    )
    site.env["PYTHONPATH"] = str(site / "die")
    assert "That step of the demo failed" in site.cli("demo", status=1).stderr


@pytest.mark.slow
def test_a_second_demo_keeps_edits_and_can_add_a_model(site):
    site.env.pop("OPENAI_MODEL", None)
    site.cli("demo", "--nights", 1)
    site.write("demo/lastgood.toml", site.read("demo/lastgood.toml").replace("Shop traffic", "My traffic"))
    sql = """SELECT service_name, sum(duration_ns) / 1e9 AS seconds FROM traces
        WHERE timestamp >= {start:DateTime} AND timestamp < {end:DateTime} GROUP BY 1 ORDER BY 2 DESC"""
    with ModelServer({"reasoning": "Sum.", "sql": sql}, "It was {seconds.highest_is}.") as server:
        site.env["OPENAI_BASE_URL"] = server.base_url
        lines = site.json("demo", "--nights", 1, "--model", "test-model")
    outputs = {line["job"]: line["output"] for line in lines if line.get("published")}
    assert "My traffic" in (site / "demo" / outputs["latency"]).read_text()
    assert "<p>It was " in (site / "demo" / outputs["question"]).read_text()
