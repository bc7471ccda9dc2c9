from tests.support.model_server import ModelServer, completion, error


def findings(site, status):
    found = {}
    for one in site.json("check", status=status):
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
