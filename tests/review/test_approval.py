"""What a decision says that approval will do is what approval then does."""

from sqlalchemy import select

from lastgood import operations
from lastgood.notify.message import compose
from lastgood.review import approval
from lastgood.runner import holds
from lastgood.storage.ledger import notices, schema

JOB = """
[jobs.a]
schedule = "0 2 * * *"
command = 'cp next "$LASTGOOD_OUTPUT"'
output = "out.csv"
"""
ASKS = 'approval = "publish"\n'
MAILS = 'deliver = { to = ["ann@example.org", "json://user:s3cret@127.0.0.1:1/hook"] }\n'


def night(site, day, text="id\n1\n", **options):
    site.write("next", text)
    return site.run("a", f"2027-02-{day:02}", **options)


def approve(site):
    """What the newest decision said, and its run afterwards."""
    asked = holds.waiting(site.project)[-1]
    said = approval.of(site.project, asked).text
    operations.decide(site.project, asked.id, True, "me")
    return said, site.work().project.run(asked.run)


def reports(site):
    with site.project.ledger.connect() as db:
        return len(db.execute(select(schema.notices).where(schema.notices.c.kind == "report")).all())


def test_a_backfill_under_a_newer_file_is_only_archived_and_not_sent(site):
    night(site.configure(JOB), 20)
    night(site.configure(JOB + ASKS + MAILS), 10, "id\n2\n")
    said, run = approve(site)
    assert said == "Approving only archives it, since out.csv holds a newer night's file."
    assert (run.status, run.published, reports(site)) == ("succeeded", False, 0)


def test_it_names_the_recipients_but_no_services_address(site):
    night(site.at("2027-02-10T03:00Z").configure(JOB + ASKS + MAILS), 10)
    said, run = approve(site)
    assert said == "Approving publishes it at out.csv. It is sent to ann@example.org, its json channel."
    assert (run.published, reports(site)) == (True, 1)


def test_an_earlier_part_is_added(site):
    night(site.configure(JOB + "append = true\n"), 20)
    night(site.configure(JOB + "append = true\n" + ASKS), 10, "id\n2\n")
    assert approve(site)[0] == "Approving adds the part for 2027-02-10 to out.csv."
    assert site.read("out.csv") == "id\n2\n1\n"


def test_after_an_edit_it_asks_again(site):
    night(site.configure(JOB + ASKS), 10)
    site.write("out.csv", "id\n9\n")
    said, run = approve(site)
    assert "asks once more" in said and run.status == "held"
    said, run = approve(site)
    assert said == "Approving publishes it at out.csv." and run.published


def test_it_names_the_held_nights_that_it_replaces(site):
    first = night(site.configure(JOB + ASKS), 10)
    night(site, 11, "id\n2\n")
    assert approve(site)[0].endswith("It takes the place of what is held for 2027-02-10.")
    assert site.project.run(first.id).status == "skipped"


def test_it_names_the_nights_that_were_held_for_the_same_cause(site):
    site.configure(JOB.replace("out.csv", "{date}.csv"))
    for day, rows in {10: 200, 11: 20, 12: 21}.items():
        night(site, day, "\n".join(["id", *(f"{day}{n:03}" for n in range(rows))]))
    assert approve(site)[0].endswith("It also approves 2027-02-11, held for the same cause.")
    assert (site / "2027-02-11.csv").exists()


def test_a_proposal_with_other_parameters_is_only_archived(site):
    site.configure(JOB + MAILS + "params = { id = 1 }").write("next", "id\n1\n")
    operations.propose(site.project, "a", "to see", {"id": 2}, "me")
    said, run = approve(site)
    assert said == "Approving runs a for 2027-03-02, and only archives what it makes."
    assert (run.status, run.published, reports(site)) == ("succeeded", False, 0)


def test_a_notice_and_the_command_say_the_same(site):
    night(site.configure('notify.urls = "json://127.0.0.1:1/"' + JOB + ASKS), 10)
    said = "Approving publishes it at out.csv."
    assert said in compose(site.project, notices.get(site.project.ledger, 1)).text
    assert said in site.cli("decisions").stdout
