import pytest

from lastgood.config.limits import MAX_ARGUMENT, MAX_CHAIN
from lastgood.config.load import examine, load
from lastgood.errors import UsageError
from lastgood.series import Series
from lastgood.storage.ledger import listings

LARGE = "x" * 200_000


def chain(length):
    links = [f'jobs.j{number}.after = "j{number - 1}"' for number in range(1, length)]
    return "\n".join(['defaults.command = "true"', 'jobs.j0.schedule = "@daily"', *links])


def test_the_longest_chain_loads_and_a_longer_one_is_one_mistake(site):
    config = load(site.write("lastgood.toml", chain(MAX_CHAIN)))
    assert config.schedule(f"j{MAX_CHAIN - 1}") == config.schedule("j0")
    (mistake,) = examine(site.write("lastgood.toml", chain(3000))).mistakes
    assert f"jobs.j{MAX_CHAIN}.after: its chain is over the limit of {MAX_CHAIN} jobs" in str(mistake)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (f'command = "true", params.note = "{LARGE}"', "params: .* 130,000. Put note in a file"),
        (f'command = "true", params.note = "{"ż" * 30_000}"', "params: .*180,012 bytes"),
        (f'command = "true", env.NOTE = "{LARGE}"', "env.NOTE: it has 200,005 bytes"),
        (f'command = "{LARGE}"', "command: it has 200,000 bytes"),
        (f'call = "a:b", skip_if = "{LARGE}"', "skip_if: it has 200,000 bytes"),
    ],
    ids=["parameter", "escaped", "variable", "command", "skip_if"],
)
def test_what_no_shell_could_be_started_with_is_refused_at_once(site, keys, words):
    with pytest.raises(UsageError, match=words):
        load(site.write("lastgood.toml", f"jobs.a = {{ {keys} }}"))


def test_the_largest_parameter_reaches_a_command(site):
    size = MAX_ARGUMENT - len('{"note": ""}')
    command = f'test "${{#LASTGOOD_PARAM_NOTE}}" = {size}'
    site.configure(f"""jobs.a = {{ command = '{command}', params.note = "{"x" * size}" }}""")
    assert site.run("a").status == "succeeded"


def test_a_function_takes_larger_ones_and_can_still_start_a_program(site):
    site.write("jobs.py", "import os\ndef a(run): return [len(run.params['note']), os.system('true')]")
    site.configure(f'jobs.a = {{ call = "jobs:a", output = "a.json", params.note = "{LARGE}" }}').run("a")
    assert "".join(site.read("a.json").split()) == "[200000,0]"


def test_a_trials_parameter_is_refused_by_name(site):
    run = site.configure('jobs.a.command = "true"').run("a", trial={"note": LARGE})
    assert "Put note in a file" in run.error.message


def test_a_large_item_stops_its_own_member_only(site):
    site.write("list.jsonl", f'{{"id": 1, "note": "{LARGE}"}}\n{{"id": 2, "note": ""}}\n')
    site.configure('jobs.a = { command = "true", for_each = "list.jsonl" }').run("a")
    large, small = (listings.recent(site.project.ledger, Series("a", key), limit=0)[0] for key in "12")
    assert "Put note in a file" in large.error.message
    assert small.status == "succeeded"


def test_a_large_variable_of_the_env_file_is_named_and_not_tried_again(site):
    site.write(".env", f"BLOB_PATH={LARGE}")
    run = site.configure('jobs.a.command = "true"').run("a")
    assert "BLOB_PATH has 200,010" in run.error.message
    assert run.attempts == 1
