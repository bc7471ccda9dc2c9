"""The page as a new user meets it, in Chromium at the width of a desktop and of a phone."""

import pytest
from playwright.sync_api import expect

from lastgood import operations
from lastgood.jobs.judge import reviews
from lastgood.runner import holds
from lastgood.runner.claim import claimed, log_path
from lastgood.runner.process.capture import AttemptLog
from lastgood.runner.queue.enqueue import Request
from lastgood.storage.ledger.memos import Memos
from tests.support.screen import WIDTHS
from tests.support.site import until

COPY = '[jobs.a]\ncommand = "cp next $LASTGOOD_OUTPUT"\noutput = "out.csv"\n'
NIGHTLY = COPY + 'schedule = "0 2 * * *"\ndate_offset = -1\n'
HELD = 'approval = "publish"\n'


def night(site, text, day=None):
    site.write("next", text)
    return site.run("a", day)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def slow_double_click(tab, target):
    """The first click's answer is on the screen before the second click lands on the same spot."""
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    tab.mouse.click(box["x"] + 9, box["y"] + 9)

    def second():
        tab.mouse.down(click_count=2)
        tab.mouse.up(click_count=2)

    return second


@pytest.mark.parametrize("window", WIDTHS, indirect=True)  # neither is marked slow
def test_a_held_table_shows_its_changed_cells(site, screen):
    header = "order_id,customer,region,ordered_at,shipping_address,amount"
    rows = [
        f"{n},Customer {n},North,2027-02-01 10:00,{n} Long Street in Someplace,{n}0.50" for n in range(1, 99)
    ]
    night(site.configure(NIGHTLY), "\n".join([header, *rows]), "2027-02-28")
    rows[4], rows[9] = rows[4].replace("50.50", "5050.00"), rows[9].replace("North", "<i>South</i>")
    rows[20] = "200,New Ltd,West,2027-03-01 09:00,2 Short Lane,7.00"
    night(site.configure(NIGHTLY + HELD), "\n".join([f"{header},tax", *(f"{row},0" for row in rows[::-1])]))
    tab = screen.open("/decisions")
    expect(tab.locator("h3")).to_have_text("Publish this output of a for 1 Mar?")
    expect(tab.locator(".caption")).to_contain_text("28 Feb (v1")
    expect(tab.locator(".summary b")).to_have_text("2 changed, 1 added, 1 removed; column tax is new")
    expect(tab.locator("del")).to_have_text(["North", "50.50"])
    expect(tab.locator("ins")).to_have_text(["<i>South</i>", "5050.00"])
    screen.look(tab)
    tab.locator("ins").last.evaluate("cell => window.scrollTo(0, 9999)")
    expect(tab.locator("ins").last).to_be_in_viewport(ratio=1)
    screen.go(tab, "/versions/2/diff")
    expect(tab.locator(".changes .removed")).to_contain_text("Customer 21")
    screen.look(tab)


def test_a_version_can_be_restored_whenever_it_is_not_at_the_destination(site, screen):
    night(site.configure(COPY), "id\n1\n")
    tab = screen.open("/versions/1")
    expect(tab.locator("h1 .tag")).to_have_text("published")
    expect(button(tab, "Restore")).to_have_count(0)
    for spoil in (lambda: (site / "out.csv").unlink(), lambda: site.write("out.csv", "id\n9\n")):
        spoil()
        screen.go(tab, "/versions/1")
        expect(tab.locator("h1 .tag")).to_have_text("no longer at the destination")
        screen.look(tab)
        button(tab, "Restore").click()
        expect(tab.locator(".runs tbody tr").first).to_contain_text(
            "Version 1 was restored to out.csv by the web"
        )
        expect(tab.get_by_role("status")).to_contain_text("out.csv now holds version 1")
        assert site.read("out.csv") == "id\n1\n"
    site.configure(COPY.replace("out.csv", "moved.csv"))
    screen.go(tab, "/versions/1")
    button(tab, "Restore").click()
    expect(tab.get_by_role("status")).to_contain_text("moved.csv now holds")
    assert tab.asked[-1].startswith("Put version 1 at moved.csv?")
    tab.locator(".runs").scroll_into_view_if_needed()
    screen.look(tab)


def test_a_double_click_rejects_once_and_in_true_words(site, screen):
    site.configure(NIGHTLY + HELD + NIGHTLY.replace("jobs.a", "jobs.b").replace("out.csv", "b.csv") + HELD)
    night(site, "id\n1\n")
    site.run("b")
    tab = screen.open("/decisions")
    second = slow_double_click(tab, button(tab, "Reject").first)
    expect(tab.get_by_role("status")).to_have_text("Rejected. Nothing has been published at out.csv.")
    button(tab, "Reject").hover()  # wherever the next card's button has come to lie
    second()
    screen.look(tab)
    tab.reload()
    assert [one.job for one in holds.waiting(site.project)] == ["b"]


@pytest.fixture
def queue(site):
    site.configure("""
        [llm.default]
        model = "m"
        base_url = "http://127.0.0.1:1/v1"
        [jobs.audit]
        output = "audit.jsonl"
        judge = { input = "items.csv", task = "Rate the chats.", criteria = ["It is polite", "It is true"] }
    """)
    memos = Memos(site.project.ledger, "audit")
    for n in range(6):
        chat = [
            {"role": "user", "content": f"Where is\norder {n}?"},
            {"role": "assistant", "content": "Lost."},
        ]
        said = {"verdict": "pass", "score": 50, "confidence": n, "reasoning": "Hard to say.", "notes": ""}
        item = {"messages": chat, "context": "word " * 3000 + "the end" if n == 5 else "short"}
        entry = {"date": "2027-03-02", "verdicts": ["pass", "fail"], "judge": "j", "error": None}
        memos.put(reviews.WAITING, {f"k{n}": entry | {"item": item, "judgement": said}})
    return lambda: {one["id"]: (one["verdict"], one["notes"]) for one in reviews.export(memos)}


def test_a_review_shows_the_question_and_keeps_my_place_and_notes(queue, screen):
    tab = screen.open("/jobs/audit/review")
    expect(tab.locator(".question li")).to_have_text(["It is polite", "It is true"])
    expect(tab.locator("#item-k0 .turn")).to_have_text(["userWhere is\norder 0?", "assistantLost."])
    expect(tab.locator("#item-k5")).to_contain_text("the end")
    screen.look(tab)
    tab.locator("#item-k4").get_by_label("Note").fill("half a thought")
    card = tab.locator("#item-k3")
    button(card, "fail").scroll_into_view_if_needed()
    place = button(card, "fail").bounding_box()
    second = slow_double_click(tab, button(card, "fail"))
    expect(card.locator(".outcome")).to_contain_text("Kept: fail")
    second()
    assert button(card, "fail").bounding_box() == place
    expect(tab.locator("#item-k4").get_by_label("Note")).to_have_value("half a thought")
    screen.look(tab)
    button(tab.locator("#item-k4"), "pass").click()
    tab.get_by_role("link", name="Verdicts given (2)").click()
    assert queue() == {"k3": ("fail", ""), "k4": ("pass", "half a thought")}
    button(card, "pass").click()
    expect(card.locator(".outcome")).to_contain_text("Kept: pass")
    assert queue()["k3"] == ("pass", "")
    screen.look(tab)


def test_a_second_tab_is_told_of_the_first_ones_verdict(queue, screen):
    one, other = (screen.open("/jobs/audit/review").locator("#item-k0") for _ in range(2))
    one.get_by_label("Note").fill("rude")
    button(one, "fail").click()
    expect(one.locator(".outcome")).to_contain_text("Kept: fail")
    button(other, "pass").click()
    expect(other.locator(".outcome")).to_contain_text("judged this item meanwhile, as fail (rude)")
    assert queue() == {"k0": ("fail", "rude")}
    screen.look(other.page)
    button(other, "pass").click()
    expect(other.locator(".outcome")).to_contain_text("Kept: pass")
    assert queue() == {"k0": ("pass", "rude")}
    other.page.route("**/review", lambda route: route.abort())
    button(other, "fail").click()
    expect(other.locator(".outcome")).to_contain_text("Not kept")


def test_long_names_are_whole_and_a_search_is_in_view(site, screen):
    names = [f"warehouse_daily_customer_orders_export_region_{n:02}" for n in range(60)]
    site.configure("".join(f'[jobs.{name}]\ncommand = "true"\napproval = "run"\n' for name in names))
    operations.run(site.project, Request(names[:12]))
    site.work()
    tab = screen.open("/")
    cut = "cells => cells.filter((cell) => cell.scrollWidth > cell.clientWidth).length"
    assert tab.locator(".grid tbody th").evaluate_all(cut) == 0
    tab.get_by_label("Find a job").fill("region_1")
    tab.keyboard.press("Enter")
    expect(tab.locator(".grid tbody th")).to_have_count(10)
    expect(tab.locator(".grid tbody th").first).to_be_in_viewport(ratio=1)
    screen.look(tab)


def test_a_run_is_filed_under_the_date_that_it_is_for(site, screen):
    night(site.at("2026-12-23T12:00Z").configure(NIGHTLY), "id\n1\n", "2026-12-20")
    tab = screen.open("/jobs/a")
    expect(tab.locator(".runs tbody td").nth(1)).to_have_text("20 Dec backfill")
    expect(tab.locator(".versions td").first).to_have_text("20 Dec v1")
    expect(tab.locator("main")).not_to_contain_text("21 Dec")
    screen.look(tab)
    screen.go(tab, "/")
    tab.get_by_title("Sun 20 Dec: fine").click()
    expect(tab.locator("h1")).to_contain_text("for 2026-12-20")


def test_a_slow_run_for_a_date_long_past_shows_and_is_cancelled_in_true_words(site, screen):
    job = '[jobs.a]\nschedule = "0 2 * * *"\ncommand = "test $LASTGOOD_DATE != 2025-06-01 || sleep 100"'
    site.at("2026-01-10T12:00Z").configure(job).run("a")
    process = site.start("run", "a", "--date", "2025-06-01")
    until(lambda: site.runs()[-1].status == "running" and site.runs()[-1].attempts)
    tab = screen.open("/")
    for url in ("/jobs/a", "/"):
        screen.go(tab, url)
        expect(tab.locator("#under-way h3")).to_have_text("a is running for 1 Jun 2025")
        screen.look(tab)
    button(tab, "Cancel").click()
    process.wait(60)
    screen.go(tab, "/runs/2")
    expect(tab.locator(".attempts")).to_contain_text("Attempt 1 was cancelled")
    expect(tab.locator(".attempts")).not_to_contain_text("transient")
    screen.look(tab)


def test_the_live_log_says_what_it_leaves_out(site, screen):
    site.configure('[jobs.a]\ncommand = "true"\nmax_log = "500kB"')
    [number] = operations.run(site.project, Request(["a"])).runs
    with claimed(site.project, number) as claim:
        path = site.project.config.state / log_path(claim.run, 1)
        log = AttemptLog(path, 500_000, site.project.mask, lambda event: None)
        tab = screen.open("/runs/1")
        lines = tab.locator("#lines .stdout p")

        def prints(first, last):
            tab.route("**/tail*", lambda route: route.abort())  # so that the page finds them all at once
            log.output("stdout", "".join(f"line {n}\n" for n in range(first, last + 1)).encode())
            tab.unroute("**/tail*")

        prints(1, 700)
        expect(lines).to_have_count(700)
        prints(701, 2000)
        expect(tab.locator(".gap:visible")).to_have_text("300 lines left out here, to keep up. Show them")
        expect(lines).to_have_count(1700)
        expect(tab.locator("#full")).to_be_hidden()
        tab.locator(".gap:visible").scroll_into_view_if_needed()
        screen.look(tab)
        prints(2001, 9000)
        expect(tab.locator("#full")).to_be_visible()
        tab.locator("#full").scroll_into_view_if_needed()
        screen.look(tab)
        tab.get_by_role("link", name="Show them").first.click()
        expect(lines.first).to_have_text("line 1201")
        expect(tab.locator("#earlier")).to_be_visible()
        log.close()


def test_a_preview_is_true_to_its_file(site, screen):
    site.write("made/t.csv", "WARNING: the replica is stale\nid,name,sum\n1,a,5\n2,b,6\n3,c,7\n")
    site.write("made/big.txt", "x" * 50_000)
    html = '<html><meta charset="windows-1252"><body><p>Café “Müller” sold for €5</p></body></html>'
    (site / "made/r.html").write_bytes(html.encode("cp1252"))
    site.configure('[jobs.a]\ncommand = "cp made/* $LASTGOOD_OUTPUT"\noutput = "out/"').run("a")
    tab = screen.open("/versions/1?file=t.csv")
    expect(tab.locator(".above")).to_have_text("WARNING: the replica is stale")
    expect(tab.locator(".data th")).to_have_text(["id", "name", "sum"])
    expect(tab.locator(".caption")).to_contain_text("60 B, archived")
    screen.look(tab)
    screen.go(tab, "/versions/1?file=r.html")
    expect(tab.frame_locator("iframe").locator("p")).to_have_text("Café “Müller” sold for €5")


CHAIN = """
[jobs.extract]
schedule = "0 2 * * *"
command = "exit 64"
[jobs.load]
after = ["extract"]
command = "true"
[jobs.report]
after = ["load"]
command = "true"
[jobs.bill]
schedule = "0 2 * * *"
command = "exit 64"
once = true
"""


def test_who_waits_for_whom_is_said_and_no_button_would_be_refused(site, screen):
    site.configure(CHAIN).run("extract")
    billed = site.run("bill")
    tab = screen.open("/")
    expect(tab.locator(".blocks")).to_have_text("It blocks load, report.")
    expect(button(tab, "Rerun")).to_have_count(1)
    screen.look(tab)
    for url, why in {
        f"/runs/{billed.id}": "runs only once",
        "/jobs/bill": "runs only once",
        "/runs/2": "load comes after extract, which has not succeeded",
    }.items():
        screen.go(tab, url)
        expect(tab.locator("main")).to_contain_text(why)
        expect(button(tab, "Rerun").or_(button(tab, "Run now"))).to_have_count(0)
    first, second, _ = operations.run(site.project, Request(["extract"])).runs
    screen.go(tab, f"/runs/{second}")
    expect(tab.locator("main > .notice")).to_contain_text(
        f"It waits for run {first} of extract, which it comes after"
    )
    screen.look(tab)
