import json
import os
import py_compile
import venv

import pytest

from lastgood.review import logs


def job(site, body, output="out.json", more=""):
    site.write("jobs.py", f"import lastgood\n{body}")
    return site.configure(f'[jobs.a]\ncall = "jobs:a"\noutput = "{output}"\nretries = 0\n{more}').run("a")


@pytest.mark.parametrize(
    ("body", "output", "expected"),
    [
        ("def a(run): return 'żółć'", "out.txt", "żółć"),
        ("def a(run): return b'raw'", "out.bin", "raw"),
        ("async def a(run): return [run.date]", "out.json", '[\n  "2027-03-02"\n]\n'),
        ("def a(run): return [{'n': 1}, {'n': 2}]", "out.jsonl", '{"n": 1}\n{"n": 2}\n'),
        ("def a(run): return run.output.write_text('[1]')", "out.json", "[1]"),
        (
            "def a(run):\n  global f\n  f = open(run.output, 'w')\n  f.write('never closed')",
            "out.txt",
            "never closed",
        ),
    ],
)
def test_a_function_returns_or_writes_its_output(site, body, output, expected):
    assert job(site, body, output).error is None
    assert site.read(output) == expected


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        ("def a(run): pass", "transient", "wrote nothing to run.output"),
        ("def a(run): return (n for n in [1])", "fatal", "not generator"),
        ("def a(run): return run.output.with_name('mine.json')", "fatal", "not a path"),
        ("def a(run): raise lastgood.Fatal('no licence')", "fatal", "no licence"),
        ("def a(run): raise ConnectionResetError(104, 'reset')", "transient", "reset"),
        ("def b(run): pass", "fatal", "has no attribute 'a'"),
    ],
)
def test_a_failure_is_classified_with_its_cause(site, body, kind, words):
    error = job(site, body).error
    assert error.kind == kind
    assert words in error.message


def test_an_edit_takes_effect_even_when_cached_bytecode_looks_current(site):
    job(site, "def a(run): return [1]")
    py_compile.compile(site / "jobs.py")
    before = (site / "jobs.py").stat()
    site.write("jobs.py", site.read("jobs.py").replace("[1]", "[2]"))
    os.utime(site / "jobs.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    site.run("a")
    assert json.loads(site.read("out.json")) == [2]


def test_events_and_prints_are_logged_with_job_run_and_attempt(site):
    run = job(site, "def a(run):\n  run.log.info('counted', n=3)\n  print('said')\n  return [1]")
    events = {event["event"]: event for event in logs.events(site.project, run)}
    assert (events["counted"]["n"], events["said"]["stream"]) == (3, "stdout")
    assert {(event["job"], event["run"], event["attempt"]) for event in events.values()} == {("a", run.id, 1)}


def test_a_venv_runs_calls_and_commands_without_lastgoods_libraries(site):
    venv.create(site / "env", symlinks=True)
    (next((site / "env/lib").iterdir()) / "site-packages/only_here.py").write_text("answer = 42")
    site.write(
        "jobs.py",
        """
        import importlib.util, lastgood, only_here
        def a(run):
            if run.attempt == 1:
                raise lastgood.Transient("busy", retry_after=196)
            run.log.info("hello", n=1)
            return [only_here.answer, run.date, run.params["p"], importlib.util.find_spec("sqlalchemy")]
    """,
    )
    site.configure("""
        defaults.venv = "env"
        jobs.a = { call = "jobs:a", output = "out.json", params = { p = 1 } }
        jobs.b.command = 'python -c "import only_here"'
    """)
    run = site.run("a")
    assert json.loads(site.read("out.json")) == [42, "2027-03-02", 1, None]
    assert (run.finished_at - run.started_at).total_seconds() == 196
    assert "hello" in [event["event"] for event in logs.events(site.project, run)]
    assert site.run("b").status == "succeeded"
