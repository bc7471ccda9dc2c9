import json

import pytest

from lastgood import operations
from lastgood.errors import Refused
from lastgood.review import health
from lastgood.runner import archives, holds
from lastgood.series import Series
from lastgood.storage.ledger import versions
from tests.runner.test_outputs import COPY, night

pytestmark = pytest.mark.usefixtures("database")
LARGE = json.dumps(["x" * 2000])


def decide(site, approve=True):
    (waiting,) = holds.waiting(site.project)
    taken = operations.decide(site.project, waiting.id, approve, "ann")
    site.work()
    return taken


@pytest.mark.parametrize(
    ("before", "after", "setting", "status"),
    [
        (LARGE, '["x"]', "", "held"),
        (LARGE, json.dumps(["x" * 1100]), "", "succeeded"),
        (json.dumps(["x" * 900]), '["x"]', "", "succeeded"),
        (LARGE, '["x"]', "validate.max_shrink = 1", "succeeded"),
        ("[1]", "[]", "", "held"),
        ("[]", "[]", "", "succeeded"),
        (LARGE, "[]", "validate.allow_empty = true", "succeeded"),
    ],
    ids=range(7),
)
def test_a_shrunken_or_empty_output_is_held(site, before, after, setting, status):
    night(site.configure(COPY + setting), before)
    assert night(site, after).status == status
    assert site.read("out.json") == (before if status == "held" else after)


def test_approval_publishes_the_bytes_that_were_shown_and_is_taken_once(site):
    night(site.configure(COPY), "[1]")
    night(site, "[]")
    site.write("next", "[3]")
    taken = decide(site)
    assert (site.read("out.json"), taken.decided_by, taken.decided_at) == ("[]", "ann", site.now)
    assert (site.runs()[1].status, site.runs()[1].attempts) == ("succeeded", 1)
    with pytest.raises(Refused, match="approved by ann"):
        operations.decide(site.project, taken.id, False, "bob")


def test_a_held_version_that_was_changed_is_not_published(site):
    night(site.configure(COPY), "[1]")
    run = night(site, "[]")
    archives.path(site.project, versions.get(site.project.ledger, run.version)).write_text("[666]")
    decide(site)
    assert (site.read("out.json"), site.runs()[1].status) == ("[1]", "failed")


def test_a_rejected_output_is_never_previous(site):
    night(site.configure(COPY), "[1]")
    night(site, "[]")
    decide(site, approve=False)
    night(site, "[3]")
    assert (site.runs()[1].status, site.read("saw")) == ("rejected", "[1]")


def test_only_a_newer_success_at_the_same_path_withdraws_a_decision(site):
    night(site.configure(COPY), "[1]")
    night(site, "[]")
    night(site, "broken")
    night(site, "[0]", "2027-03-01")
    assert len(holds.waiting(site.project)) == 1
    night(site, "[4]")
    assert holds.waiting(site.project) == []


def test_a_decision_at_a_dated_path_outlives_later_nights_and_pruning(site):
    site.configure(COPY.replace("out.json", "{date}.json") + "keep = 2")
    for text in ("[1]", "[]", "[5]", "[6]", "[7]"):
        night(site, text)
    decide(site)
    assert site.read("2027-03-04.json") == "[]"


def test_an_edit_during_the_run_goes_to_a_person(site):
    site.configure(COPY.replace("cp next", """echo [7] > out.json; cp next"""))
    assert night(site, "[1]").status == "held"
    assert site.read("out.json") == "[7]\n"
    decide(site)
    assert site.read("out.json") == "[1]"
    assert "[7]\n" in [
        archives.path(site.project, one).read_text()
        for one in versions.listing(site.project.ledger, Series("a"))
    ]


def test_an_edit_while_it_is_held_is_asked_about_again(site):
    night(site.configure(COPY + 'approval = "publish"'), "[1]")
    site.write("out.json", "[7]")
    decide(site)
    assert site.read("out.json") == "[7]"
    assert "edited" in decide(site).why
    assert site.read("out.json") == "[1]"


def test_approval_to_run_comes_first_and_blocks_no_later_slot(site):
    site.configure('[jobs.a]\nschedule = "@daily"\ncommand = "echo $LASTGOOD_DATE >> ran"\napproval = "run"')
    site.at("2027-03-01T00:00Z").tick().skip(days=1).tick()
    assert [(run.status, run.attempts) for run in site.runs()] == [("held", 0)] * 2
    operations.decide(site.project, holds.waiting(site.project)[1].id, True, "ann")
    assert site.work().read("ran") == "2027-03-02\n"


def test_expiry_means_reject_and_only_if_it_is_set(site):
    site.configure("""
        defaults = { command = "true", approval = "run" }
        jobs.a.approval_timeout = "1d"
        jobs.b = {}
    """)
    site.run("a"), site.run("b")
    assert [one.job for one in holds.waiting(site.skip(days=900).project)] == ["b"]
    assert site.runs("a")[0].status == "rejected"


def test_a_proposal_runs_its_job_once_with_its_parameters_as_data(site):
    site.write(
        "jobs.py",
        """
        def watch(run):
            run.propose("clean", "the disk is full", {"path": "$(touch hacked); x"})
            raise SystemExit(75 if run.attempt == 1 else 0)
    """,
    )
    site.configure("""
        jobs.watch.call = "jobs:watch"
        jobs.clean.command = 'echo "$LASTGOOD_PARAM_PATH" >> cleaned; exit 75'
    """)
    assert site.run("watch").attempts == 2
    assert not (site / "cleaned").exists()
    assert "$(touch hacked)" in decide(site).why
    assert site.read("cleaned") == "$(touch hacked); x\n"
    assert not (site / "hacked").exists()


@pytest.mark.parametrize(("command", "shown"), [("true", "held"), ("exit 78", "failed")])
def test_a_proposal_shows_in_the_status_but_hides_no_failure(site, command, shown):
    site.configure(f'jobs.a.command = "{command}"').run("a")
    operations.propose(site.project, "a", "why not", {}, "ann")
    assert health.status(site.project)[0].state(site.now) == shown


def test_held_nights_of_an_append_job_that_are_approved_in_order_all_stay(site):
    site.configure("""
        [jobs.a]
        schedule = "0 2 * * *"
        command = 'echo ran >> ran; printf "day,n\\n$LASTGOOD_DATE,1\\n" > "$LASTGOOD_OUTPUT"'
        output = "a.csv"
        append = true
        approval = "publish"
    """)
    for _ in range(3):
        site.skip(days=1).run("a")
    while waiting := holds.waiting(site.project):
        first = min(waiting, key=lambda decision: decision.run)
        shown = archives.path(site.project, versions.get(site.project.ledger, first.version)).read_text()
        before = (site / "a.csv").exists() and site.read("a.csv")
        operations.decide(site.project, first.id, True, "me")
        site.work()
        assert site.read("a.csv") == (before or "day,n\n") + shown.removeprefix("day,n\n")
    assert site.read("a.csv") == "day,n\n2027-03-03,1\n2027-03-04,1\n2027-03-05,1\n"
    assert site.read("ran") == "ran\n" * 3


def test_a_proposal_neither_hides_a_failed_night_nor_is_rerun_without_its_parameters(site):
    site.configure("""[jobs.a]\nschedule = "0 2 * * *"\ncommand = 'exit ${LASTGOOD_PARAM_CODE:-64}' """)
    night = site.run("a")
    for code in (0, 65):
        operations.decide(
            site.project, operations.propose(site.project, "a", "why", {"code": code}, "me").id, True, "me"
        )
        site.work()
        assert health.status(site.project)[0].latest.id == night.id
    assert site.runs()[-1].note.endswith("""lastgood propose a --why retry --params '{"code": 65}'""")


def test_a_job_with_no_output_cannot_ask_for_a_hold_in_vain(site):
    site.write("jobs.py", "def a(run):\n    run.hold('look')\n")
    assert "no output to hold" in site.configure('[jobs.a]\ncall = "jobs:a"').run("a").error.message


def test_a_held_version_is_not_restored_past_its_decision(site):
    site.configure(f'{COPY}approval = "publish"')
    held = night(site, "[1]")
    with pytest.raises(Refused, match="lastgood approve"):
        operations.restore(site.project, "a", held.version)
    assert not (site / "out.json").exists()
