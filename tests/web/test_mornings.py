"""Holds, gaps, members and trials on the page, in Chromium at the width of a desktop and of a phone."""

from typing import get_args

import pytest
from playwright.sync_api import expect

from lastgood.review.problems import State
from lastgood.web import outputs
from lastgood.web.marks import MARKS
from tests.support.screen import WIDTHS

NIGHTLY = """
[jobs.a]
description = "The <b>shop</b>'s orders"
schedule = "0 2 * * *"
command = 'cp next "$LASTGOOD_OUTPUT"'
output = "out/{date}.csv"
retries = 0
"""
ODD = "a/b %2F?#<i>:é"
MEMBERS = f"""
[jobs.usage]
schedule = "0 2 * * *"
for_each = [{{ name = "{ODD}", id = 1 }}, {{ name = "plain", id = 2 }}]
params = {{ unit = "kg" }}
command = 'cp made-$LASTGOOD_PARAM_ID "$LASTGOOD_OUTPUT" && echo $LASTGOOD_PARAM_UNIT >> "$LASTGOOD_OUTPUT"'
output = "usage/{{id}}.txt"
retries = 0
"""


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def orders(site, day, factor=1):
    rows = [f"{day}{n:02},{(20 + (n * 7 + day * 3) % 23) * factor}.50" for n in range(40)]
    site.write("next", "\n".join(["order_id,amount", *rows]))
    return site.at(f"2027-03-{day:02}T02:00Z").run("a")


def test_every_problem_has_a_mark():
    assert set(get_args(State)) <= MARKS.keys()


@pytest.mark.parametrize("window", WIDTHS, indirect=True)  # neither is marked slow
def test_a_held_night_shows_its_point_outside_the_band_and_can_be_rerun(site, screen):
    site.configure(NIGHTLY)
    for day in (1, 2, 3):
        orders(site, day)
    assert orders(site, 4, factor=100).status == "held"
    tab = screen.open("/")
    for url in ("/", "/decisions"):
        screen.go(tab, url)
        point, band = (tab.locator(part).first.bounding_box() for part in ("circle.odd", ".band"))
        assert point["y"] + point["height"] < band["y"]
        expect(tab.locator(".plot").first.locator("circle")).to_have_count(4)
        expect(button(tab, "Rerun")).to_have_count(1)
        screen.look(tab)
    expect(tab.locator(".effect")).to_have_text("Approving publishes it at out/2027-03-04.csv.")
    expect(tab.locator(".findings .cause").first).to_contain_text("times its usual size")
    screen.go(tab, "/jobs/a")
    expect(tab.locator(".description")).to_have_text("The <b>shop</b>'s orders")
    expect(tab.locator(".plot h2")).to_have_text(["Rows", "Total of amount"])
    tab.locator(".plot").last.scroll_into_view_if_needed()
    screen.look(tab)
    screen.go(tab, "/decisions")
    site.write("next", site.read("out/2027-03-03.csv").replace("\n3", "\n4").replace(".50", ".75"))
    button(tab, "Rerun").click()
    expect(tab.get_by_role("status")).to_contain_text("was queued")
    site.work()
    screen.go(tab, "/")
    expect(tab.locator("h1")).to_have_text("All is well")


def test_gaps_stay_in_view_until_they_are_filled_or_dismissed(site, screen):
    site.configure(NIGHTLY)
    for day in (1, 2):
        site.at(f"2027-03-0{day}T02:00Z").run("a")
    orders(site, 3)
    tab = screen.open("/")
    expect(tab.locator(".attention h3")).to_have_text("a has a gap")
    expect(tab.locator(".attention button")).to_have_text(["Fill", "Dismiss"])
    screen.look(tab)
    other = screen.open("/jobs/a")
    screen.look(other)
    button(other.locator("#gaps li").last, "Fill").click()
    expect(other.locator("h1")).to_contain_text("for 2027-03-01")
    site.work()
    assert (site / "out/2027-03-01.csv").exists() and not (site / "out/2027-03-02.csv").exists()
    button(tab, "Dismiss").click()
    expect(tab.get_by_role("status")).to_contain_text("have changed meanwhile")
    button(tab, "Dismiss").click()
    expect(tab.locator("h1")).to_have_text("All is well")
    assert tab.asked[-1] == "Accept that a has no result for 2 Mar?"


def test_a_job_opens_to_its_members_whatever_their_keys(site, screen):
    site.configure(MEMBERS).write("made-2", "two\n")
    site.run("usage")
    tab = screen.open("/")
    expect(tab.locator(".grid tbody tr")).to_have_count(1)
    screen.look(tab)
    tab.get_by_role("link", name="1 of 2").click()
    expect(tab.locator(".members .name")).to_have_text([ODD, "plain"])
    screen.look(tab)
    tab.get_by_role("link", name=ODD).click()
    expect(tab.locator("h1")).to_contain_text(f"usage:{ODD}")
    screen.look(tab)
    tab.locator(".month a.failed").click()
    site.write("made-1", "one\n")
    button(tab, "Rerun").click()
    expect(tab.get_by_role("status")).to_contain_text("was queued")
    site.work()
    expect(tab.locator("h1")).to_have_text(f"usage:{ODD} for 2027-03-02 fine")
    site.write("made-1", "uno\n")
    site.skip(days=1).run(f"usage:{ODD}")
    tab.locator(".crumbs a").last.click()
    button(tab, "Restore").click()
    expect(tab.get_by_role("status")).to_contain_text("usage/1.txt now holds")
    assert site.read("usage/1.txt") == "one\nkg\n"
    tab.get_by_role("link", name="Diff").first.click()
    expect(tab.locator(".diff .added")).to_have_text("+uno")
    tab.locator(".crumbs").get_by_role("link", name="usage").click()
    expect(tab.locator("#members .name")).to_have_count(2)
    screen.look(tab)


def test_a_trial_shows_its_verdict_and_output_and_publishes_nothing(site, screen):
    site.configure(MEMBERS).write("made-2", "two\n")
    tab = screen.open("/jobs/usage")
    tab.get_by_text("Try it").click()
    tab.get_by_label("key").fill("plain")
    tab.get_by_label("Date, if not").fill("2027-02-20")
    tab.get_by_label("Parameters").fill("unit = tons\n")
    screen.look(tab)
    button(tab, "Try").click()
    expect(tab.get_by_role("status")).to_contain_text("was queued")
    site.work()
    expect(tab.locator("#verdict")).to_contain_text("It would be published.")
    expect(tab.locator("h1")).to_contain_text("usage:plain tried for 2027-02-20")
    screen.look(tab)
    tab.get_by_role("link", name="See what it made").click()
    expect(tab.locator("h1")).to_have_text("Output of a trial")
    expect(tab.locator("pre")).to_have_text("two\ntons")
    assert not (site / "usage").exists()


def test_what_would_be_refused_is_not_offered_and_says_why(site, visit):
    orders(site.configure(NIGHTLY + '[jobs.b]\ncommand = "true"\n' + MEMBERS), 1)
    page = visit()
    assert "Try it" not in page.read("/jobs/b") and "would just do its work" in page.post("/jobs/b/try")
    assert "as NAME=VALUE" in page.post("/jobs/a/try", params="oops")
    assert "no gap that a run could fill" in page.post("/jobs/a/fill")
    assert "never run a member" in page.read("/jobs/usage:nobody", 404)
    site.configure(NIGHTLY.replace(".csv", ".json"))
    assert "Restore" not in page.read("/versions/1")


def test_a_restore_has_its_dependants_rebuilt_or_names_them(site, visit, monkeypatch):
    after = '[jobs.b]\nafter = ["a"]\ncommand = "true"\n'
    site.configure(NIGHTLY.replace("out/{date}", "out") + after)
    orders(site, 1), orders(site, 2)
    asked = []
    monkeypatch.setattr(outputs, "ensure_runner", asked.append)
    assert "b is outdated, as it ran on the earlier version" in visit().post("/versions/1/restore")
    assert len(asked) == 1
