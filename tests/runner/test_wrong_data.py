"""A whole but wrong night is held, with no configuration. What counts as unlike is tested beside history/."""

import random

import pytest

from lastgood import operations
from lastgood.runner import holds
from lastgood.storage.ledger import notices

JOB = """
[jobs.a]
schedule = "0 2 * * *"
command = 'cp next "$LASTGOOD_OUTPUT"'
output = "{output}"
retries = 0
{more}
"""
PEOPLE = '[notify]\nurls = "json://127.0.0.1:1/"\n'


def orders(seed, rows=200, unit=1):
    dice = random.Random(seed)
    return "id,amount\n" + "".join(f"{seed}-{n},{dice.uniform(10, 90) * unit:.2f}\n" for n in range(rows))


def night(site, **change):
    site.skip(days=1).write("next", orders(site.now.day, **change))
    return site.run("a")


def usual(site, output="a.csv", more="", nights=4):
    site.configure(JOB.format(output=output, more=more))
    assert all(night(site).published for _ in range(nights))
    return site


def sent(site):
    return {group.audience: group.size for group in notices.groups(site.project.ledger)}


def approve_latest(site):
    operations.decide(site.project, holds.waiting(site.project)[-1].id, True, "me")
    return site.work()


def test_a_wrong_night_is_neither_published_delivered_nor_handed_on(site):
    usual(site, more='deliver.to = "json://127.0.0.1:1/"\n[jobs.b]\nafter = "a"\ncommand = "echo >> ran"')
    good, held = site.read("a.csv"), night(site, unit=100)
    assert held.status == "held" and held.note.startswith("amount is")
    assert (site.read("a.csv"), sent(site), site.read("ran")) == (good, {"recipients": 4}, "\n" * 4)
    (printed,) = site.json("decisions")
    assert printed["findings"] == site.json("runs", "a")[0]["findings"]
    assert [(one["column"], one["message"]) for one in printed["findings"]] == [("amount", held.note)]


def test_run_failed_takes_a_night_whose_data_was_late(site):
    held = night(usual(site, nights=5), rows=40)
    for rows, status in ((45, "held"), (200, "succeeded")):
        site.write("next", orders(99, rows))
        (again,) = operations.run(site.project, operations.failures(site.project)).runs
        assert (site.work().project.run(again).status, site.project.run(again).slot) == (status, held.slot)
        assert len(holds.waiting(site.project)) == (status == "held")


@pytest.mark.parametrize("output", ["a.csv", "{date}.csv"])
def test_a_new_level_is_asked_about_once_and_settles_the_nights_before(site, output):
    usual(site, output)
    assert [night(site, unit=100).status for _ in range(3)] == ["held"] * 3
    assert holds.waiting(approve_latest(site).project) == []
    assert night(site, unit=100).published
    assert len(list(site.root.glob("*.csv"))) == (1 if output == "a.csv" else 8)


def test_profiles_outlast_the_files_and_a_backfill_is_not_compared_with_later_nights(site):
    assert night(usual(site, more="keep = 1"), rows=20).status == "held"
    site.write("next", orders(1, rows=20))
    assert site.run("a", "2027-01-01").status == "succeeded"


def test_dated_files_that_were_there_count_as_history(site):
    for day in range(20, 29):
        site.write(f"2027-02-{day}.csv", orders(day))
    assert night(usual(site, "{date}.csv", nights=0), rows=100).status == "held"


def test_an_appended_part_is_compared_with_the_parts_before(site):
    assert night(usual(site, more="append = true"), rows=40).status == "held"


@pytest.mark.parametrize(("unusual", "told"), [("tell", {"people": 1}), ("allow", {})])
def test_unusual_data_can_be_let_through_but_not_a_broken_rule(site, unusual, told):
    usual(site, more=f'validate = {{ unusual = "{unusual}", unique = ["id"] }}\n{PEOPLE}')
    run = night(site, unit=100)
    assert run.published and run.findings and sent(site) == told
    site.skip(days=1).write("next", orders(1) + "1-0,12.00\n")
    assert site.run("a").status == "held"


def test_an_error_line_is_held_unless_it_is_what_the_job_always_gives(site):
    site.configure(JOB.format(output="a.md", more="")).write("next", "API Error: Rate limit reached\n")
    assert "looks like an error" in site.run("a").note
    assert approve_latest(site).skip(days=1).run("a").published


def test_notes_that_lose_what_was_written_by_day_are_held(site):
    site.configure('[jobs.a]\ncommand = "cp next notes.md"\noutput = "notes.md"\nin_place = true')
    site.write("next", "".join(f"- note {n} of the night\n" for n in range(30)))
    site.run("a")
    assert "wrote nothing new" in site.run("a").note
    grown = site.write(
        "notes.md", site.read("next") + "".join(f"- fact {n} to keep\n" for n in range(200))
    ).read_text()
    assert site.run("a").status == "held" and site.read("notes.md") == grown


@pytest.mark.parametrize("suffix", ["md", "csv"])
def test_a_report_is_judged_by_its_results_until_its_query_is_edited(site, suffix):
    def report(total):
        job = f'sql = "SELECT {total} AS revenue FROM orders"\nschedule = "0 2 * * *"\noutput = "a.{suffix}"'
        site.configure(f'[clickhouse.default]\ntables.orders = "next.csv"\n[jobs.a]\n{job}')

    def run(unit):
        site.skip(days=1).write("next.csv", orders(site.now.day, unit=unit))
        return site.run("a")

    report("sum(amount)")
    assert run(1).published and run(1).published and run(100).note.startswith("revenue is")
    report("round(sum(amount))")
    assert run(100).published
