import pytest

from lastgood.config.load import load
from lastgood.daemon.reload import Watcher
from lastgood.errors import UsageError

MAIN = 'include = ["jobs/*.toml"]\n[defaults]\nretries = 0\n[jobs.own]\ncommand = "true"\n'
JOB = '[jobs.sales]\ncommand = "true"\n'


def test_an_included_job_takes_the_defaults_and_its_paths_start_at_the_main_file(site):
    site.write("jobs/a.toml", """jobs.a = { command = 'echo hi > "$LASTGOOD_OUTPUT"', output = "a.txt" }""")
    (site / "jobs/b.toml").write_bytes(b'\xef\xbb\xbf[jobs.b]\r\ncommand = "true"\r\nafter = "a"\r\n')
    site.write("jobs/.#b.toml", "an editor's lock")
    site.write("jobs/later.toml", "# [jobs.later]")
    jobs = site.configure(MAIN).project.config.jobs
    assert {name: job.retries for name, job in jobs.items()} == {"own": 0, "a": 0, "b": 0}
    assert site.run("a").published
    assert site.read("a.txt") == "hi\n"


def test_a_file_that_patterns_match_again_is_read_once(site):
    site.write("more.toml", JOB)
    assert list(load(site.write("lastgood.toml", 'include = ["*.toml", "./more.toml"]')).jobs) == ["sales"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (JOB + "retrys = 1", "a.toml: jobs.sales.retrys: no such key"),
        (JOB + 'after = "nope"', "a.toml: jobs.sales.after: there is no job"),
        (JOB + 'output = "jobs/"', "a.toml: jobs.sales.output: it would replace a file that the config"),
        ('[jobs.own]\ncommand = "x"', r"a.toml: jobs.own: it is also defined in .*lastgood.toml"),
        ("[defaults]\nretries = 1", r"a.toml: defaults: an included file holds only \[jobs.NAME\]"),
        ("[jobs.a", "a.toml is not valid TOML"),
        ("", "a.toml is empty"),
    ],
)
def test_a_mistake_names_the_included_file(site, content, words):
    site.write("jobs/a.toml", content)
    with pytest.raises(UsageError, match=words):
        load(site.write("lastgood.toml", MAIN))


def test_a_pattern_that_matches_nothing_does_not_drop_its_jobs_in_silence(site):
    with pytest.raises(UsageError, match=r"include: no file matches 'jobs/\*.toml'"):
        load(site.write("lastgood.toml", MAIN))


def test_a_reload_follows_files_that_are_edited_added_and_removed(site):
    site.write("jobs/a.toml", JOB)
    config, watcher = load(site.write("lastgood.toml", MAIN)), Watcher()
    assert watcher.look(config) == config
    assert watcher.look(config) is None
    site.write("jobs/a.toml", JOB + "retries = 5")
    edited = watcher.look(config)
    assert edited.jobs["sales"].retries == 5
    site.write("jobs/b.toml", 'jobs.b.command = "true"')
    added = watcher.look(edited)
    assert "b" in added.jobs
    assert len({config.digest, edited.digest, added.digest}) == 3
    (site / "jobs/b.toml").unlink()
    assert watcher.look(added) == edited


def test_a_reload_sees_the_mending_of_a_file_that_no_good_configuration_has_included(site):
    config, watcher = load(site.write("lastgood.toml", 'jobs.own.command = "true"')), Watcher()
    site.write("jobs/a.toml", "[jobs.sales")
    site.write("lastgood.toml", MAIN)
    with pytest.raises(UsageError, match="not valid TOML"):
        watcher.look(config)
    assert watcher.look(config) is None
    site.write("jobs/a.toml", JOB)
    assert "sales" in watcher.look(config).jobs
