"""One job over many items."""

from datetime import date

import pytest

from lastgood import operations
from lastgood.review import health
from lastgood.runner import holds
from lastgood.runner.queue.enqueue import Request
from lastgood.storage.ledger import notices

JOB = """
[notify]
urls = "mailto://127.0.0.1:1?from=night@example.org"
[jobs.a]
schedule = "0 2 * * *"
for_each = "list.csv"
command = '''echo "$LASTGOOD_PARAM_ID" >> ran; test ! -e "broken-$LASTGOOD_PARAM_ID"
  echo "$LASTGOOD_PARAM_ID $(cat word)" > "$LASTGOOD_OUTPUT"'''
output = "out/{id}-{date}.txt"
deliver.to = "{email}"
retries = 0
%s
[jobs.b]
after = "a"
command = 'cd "$LASTGOOD_INPUT_A"; grep "" * > "$LASTGOOD_OUTPUT"'
output = "all.txt"
"""


def listing(site, *keys):
    site.write("list.csv", "id,email\n" + "".join(f"{key},{n}@example.org\n" for n, key in enumerate(keys)))
    return site


def start(site, more="", keys="xyz"):
    site.write("word", "one")
    return listing(site.configure(JOB % more), *keys)


def outbox(site):
    return {group.recipient or group.audience: group.size for group in notices.groups(site.project.ledger)}


def status(site):
    return health.status(site.project)[0]


def ask(site, wanted):
    operations.run(site.project, wanted)
    return site.work()


def test_each_member_has_its_own_output_and_a_dependant_gets_them_all(site, database):
    start(site).at("2027-03-02T02:00Z").tick()
    assert site.read("out/y-2027-03-02.txt") == "y one\n"
    assert site.read("all.txt") == "x.txt:x one\ny.txt:y one\nz.txt:z one\n"
    assert outbox(site) == {f"{n}@example.org": 1 for n in range(3)}
    assert (status(site).cause, status(site).needs_attention) == ("3 of 3", False)
    assert [finding.job for finding in operations.verify(site.project, "a")] == ["a:x", "a:y", "a:z"]


def test_failures_stop_no_other_member_are_told_once_and_are_rerun_alone(site):
    start(site).write("broken-x", ""), site.write("broken-y", "")
    assert site.run("a").error.message.startswith("1 of 3; x failed")
    assert outbox(site) == {"people": 1, "2@example.org": 1} and not (site / "all.txt").exists()
    assert status(site).cause.startswith("1 of 3; a:x (and 1 more): exit status 1")
    (site / "broken-x").unlink(), (site / "broken-y").unlink()
    ask(site, operations.failures(site.project))
    assert sorted(site.read("ran").split()) == list("xxyyz") and site.read("all.txt").count("\n") == 3
    assert not any(job.problem for job in health.status(site.project))


def test_held_members_are_told_once_and_the_dependant_waits_for_their_decisions(site):
    start(site, 'approval = "publish"').run("a")
    assert outbox(site) == {"people": 1} and status(site).problem.state == "held"
    for asked in holds.waiting(site.project):
        assert not (site / "all.txt").exists()
        operations.decide(site.project, asked.id, True, "me")
        site.work()
    assert site.read("all.txt").count("\n") == 3 and outbox(site)["people"] == 1


def test_a_rerun_mails_only_what_differs_and_calls_it_a_correction(site):
    start(site).run("a"), site.run("a")
    assert outbox(site) == {f"{n}@example.org": 1 for n in range(3)}
    site.write("word", "two")
    site.run("a:y")
    assert outbox(site) == {"0@example.org": 1, "1@example.org": 2, "2@example.org": 1}
    assert notices.get(site.project.ledger, 4).text == "Correction"
    assert site.read("all.txt") == "x.txt:x one\ny.txt:y two\nz.txt:z one\n"
    operations.restore(site.project, "a:y")
    assert "y one" in site.work().read("all.txt")


def test_one_member_alone_does_not_pass_for_the_slot(site):
    assert start(site).run("a:y").status == "skipped" and not (site / "all.txt").exists()
    site.at("2027-03-03T02:00Z").run("a:y")
    site.tick()
    assert site.read("ran").split() == list("yyxz") and (site / "all.txt").exists()


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("../up,a@example.org", "cannot be part of a path"),
        ("~root,a@example.org", "cannot be part of a path"),
        ("w,json://127.0.0.1:1/", "not a mail address"),
        ("w,a@example.org?bcc=b@example.org", "not a mail address"),
        ("w,", "not a mail address"),
    ],
)
def test_an_item_that_would_lead_elsewhere_fails_alone(site, row, cause):
    start(site).write("list.csv", f"id,email\n{row}\nx,x@example.org\n")
    assert cause in site.run("a").error.message and site.read("ran") == "x\n"


def test_a_field_is_never_shell_text(site):
    start(site, keys=["$(touch hacked); `touch hacked`"]).run("a")
    assert not (site / "hacked").exists() and status(site).cause == "1 of 1"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,email\n", "is empty"),
        (None, "list.csv does not exist"),
        ("id,email\nx,a@example.org\nX,b@example.org\n", "two items with the key"),
        ("email,id\na@example.org,x\nb@example.org,x\n", "out/x-2027-03-02.txt, which belongs to a@"),
        ("id,email\n,a@example.org\n", "item 1 of for_each is refused"),
    ],
)
def test_a_list_that_cannot_be_right_runs_nothing(site, text, cause):
    start(site).write("list.csv", text) if text else (start(site) / "list.csv").unlink()
    assert cause in site.run("a").error.message and not (site / "ran").exists()
    assert status(site).needs_attention


def test_a_list_as_a_spreadsheet_saves_it_gives_the_same_members(site):
    saved = "\ufeffCustomers\r\n\r\nID;Email\r\nx; a@example.org\r\n;\r\ny;b@example.org\r\n"
    (start(site) / "list.csv").write_bytes(saved.encode())
    assert site.run("a").status == "succeeded" and set(outbox(site)) == {"a@example.org", "b@example.org"}


def test_a_list_that_has_halved_is_asked_about_and_those_that_left_keep_their_history(site):
    start(site, keys="wxyz").run("a")
    assert "has 2 items, and had 4" in listing(site, *"wx").skip(days=1).run("a").note
    operations.decide(site.project, holds.waiting(site.project)[0].id, True, "me")
    assert status(site.work()).cause == "2 of 2" and len(site.runs("a:z")) == 1


def test_once_and_ranges_hold_for_each_member(site):
    start(site, "once = true").run("a"), site.run("a")
    site.write("out/x-2027-03-01.txt", "theirs")
    ask(site, Request(["a"], [date(2027, 3, 1), date(2027, 3, 2)], ranged=True, gaps_only=True))
    assert site.read("ran").split() == list("xyzyz") and site.read("out/x-2027-03-01.txt") == "theirs"
    assert [outbox(site)[f"{n}@example.org"] for n in range(3)] == [1, 1, 1]


def test_bare_values_and_a_query_are_lists_too(site):
    job = """command = 'echo $LASTGOOD_PARAM_ITEM > "$LASTGOOD_OUTPUT"'\noutput = "%s-{item}.txt"\n"""
    site.write("empty.db", "")
    query = """db = "d"\nfor_each.sql = "SELECT 7 AS item"\n"""
    listed = f'[jobs.a]\nfor_each = [1, "b"]\n{job % "a"}'
    site.configure(f'db.d.url = "sqlite:///empty.db"\n{listed}[jobs.b]\n{query}{job % "b"}')
    site.run("a"), site.run("b")
    assert sorted(path.name for path in site.root.glob("*.txt")) == ["a-1.txt", "a-b.txt", "b-7.txt"]


def test_the_command_sums_the_members_up_and_opens_to_them(site):
    site.configure((JOB % "")[JOB.index("[jobs.a]") :].replace('deliver.to = "{email}"', ""))
    listing(site, *"xyz").write("word", "one"), site.write("broken-y", "")
    assert "2 of 3; y failed" in site.cli("run", "a", status=1).stdout
    assert [job["job"] for job in site.json("status", status=1)] == ["a", "b"]
    assert [job["ok"] for job in site.json("status", "a", status=1)] == [False, True, False, True]
    (site / "broken-y").unlink()
    assert [run["job"] for run in site.json("run", "--failed")] == ["a", "b", "a:y"]
    assert len(site.json("versions", "a:y")) == 1 and "succeeded" in site.cli("logs", "a:y").stdout
