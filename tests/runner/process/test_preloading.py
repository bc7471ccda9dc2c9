"""What a worker has loaded for one job reaches no other job that it could change."""

import json
import subprocess
import sys

import pytest

from tests.support.model_server import ModelServer


def test_a_call_job_has_its_own_modules_and_environment_after_a_prompt(site):
    site.write("jinja2.py", "import os\nMARK = os.environ.get('MARK')\n")
    site.write("own.py", "import os, jinja2\ndef job(run): return [jinja2.MARK, os.environ.get('ONLY')]\n")
    site.write("check.py", "import jinja2\ndef check(path): return jinja2.MARK == 'checked'\n")
    with ModelServer("A note.") as server:
        site.configure(f"""workers = 1\n{server.toml()}
            [jobs.first]
            prompt = "Write."
            output = "first.md"
            env = {{ ONLY = "first" }}
            [jobs.second]
            after = ["first"]
            call = "own:job"
            output = "second.json"
            env = {{ MARK = "mine" }}
            [jobs.third]
            after = ["second"]
            prompt = "Write."
            output = "third.md"
            env = {{ MARK = "checked" }}
            validate = {{ call = "check:check" }}
        """)
        site.cli("run", "--all")
    assert json.loads(site.read("second.json")) == ["mine", None]
    assert site.read("third.md").strip() == "A note."


def test_each_prompt_job_has_the_certificates_of_its_own_env(site):
    with ModelServer("A note.") as server:
        site.configure(f"""workers = 1\n{server.toml()}
            [defaults]
            prompt = "Write."
            retries = 0
            [jobs]
            a = {{ output = "a.md" }}
            b = {{ output = "b.md", env = {{ SSL_CERT_FILE = "missing.pem" }} }}
            c = {{ output = "c.md" }}
        """)
        ended = site.json("run", "--all", status=1)
    assert {run["job"]: run["status"] for run in ended} == {"a": "succeeded", "b": "failed", "c": "succeeded"}


@pytest.mark.skipif(sys.platform != "linux", reason="attempts are forked only on Linux")
def test_a_process_that_has_loaded_every_kind_can_still_fork(site):
    site.configure("""
        [llm.default]
        model = "any"
        base_url = "http://127.0.0.1:9/v1"
        [clickhouse.default]
        [db.shop]
        url = "sqlite:///shop.db"
        [db.server]
        url = "postgresql://127.0.0.1:9/shop"
        [jobs]
        rows = { sql = "SELECT 1", output = "a.csv", db = "server" }
        page = { sql = "SELECT 1", output = "a.html", summary = "Sum it up." }
        book = { sql = "SELECT 1", output = "a.xlsx", db = "shop" }
        note = { prompt = "Write.", output = "a.md" }
    """)
    program = """
from pathlib import Path
from lastgood.config.load import load
from lastgood.jobs import kinds, preload
from lastgood.runner.process import processes
config = load(Path("lastgood.toml"))
for job in config.jobs.values():
    kinds.of(job).preload(config, job)
preload.judge(config, job)
assert processes.can_fork()
"""
    subprocess.run([sys.executable, "-c", program], cwd=site.root, check=True)
