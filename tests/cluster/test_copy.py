import pytest
from sqlalchemy import delete, select

from lastgood import operations
from lastgood.cluster.copy import copy
from lastgood.errors import Refused, UsageError
from lastgood.runner import holds
from lastgood.runner.claim import claimed
from lastgood.runner.queue.enqueue import Request, request
from lastgood.storage.ledger.memos import Memos
from lastgood.storage.ledger.schema import metadata, runs
from tests.support.site import Site

JOBS = """
    [jobs.a]
    schedule = "0 2 * * *"
    command = 'echo $LASTGOOD_DATE > "$LASTGOOD_OUTPUT"'
    output = "a.txt"
    [jobs.b]
    command = "true"
    approval = "run"
"""


@pytest.fixture
def moved(site, postgres):
    """The same folder as `site`, once its configuration names an empty database."""
    site.configure(JOBS)
    made = Site(site.root, postgres.create()).configure(JOBS)
    yield made
    made.close()
    postgres.drop(made.database)


def everything(site):
    return {
        t.name: site.project.ledger.rows(select(t).order_by(*t.primary_key)) for t in metadata.sorted_tables
    }


def test_every_row_arrives_and_the_project_carries_on(site, moved):
    site.tick().skip(days=1).tick().skip(days=3).tick().run("b")
    Memos(site.project.ledger, "a").put("topic", {"żółw": [1.5, None], "nothing": None})
    gone = request(site.project, Request(["a"])).runs[0]
    site.project.ledger.transact(lambda db: db.execute(delete(runs).filter_by(id=gone)))
    assert "lastgood copy-ledger" in moved.cli("status", status=1).stderr

    assert moved.json("copy-ledger")[0]["runs"] == len(site.runs())
    assert everything(moved) == everything(site)
    moved.now = site.now
    operations.decide(moved.project, holds.waiting(moved.project)[0].id, True, "test")
    moved.skip(days=1).tick()
    assert [(run.id > gone, run.status) for run in moved.runs()[-2:]] == [
        (False, "succeeded"),
        (True, "succeeded"),
    ]
    operations.restore(moved.project, "a")
    assert moved.read("a.txt") == "2027-03-06\n"
    with pytest.raises(Refused, match="nothing was copied"):
        copy(site.project.ledger.file, moved.project)


def test_a_ledger_in_use_is_not_copied(site, moved):
    with (
        claimed(site.project, request(site.project, Request(["a"])).runs[0]),
        pytest.raises(Refused, match="under way"),
    ):
        copy(site.project.ledger.file, moved.project)
    assert not moved.runs()


def test_a_wrong_source_or_target_is_named(site, moved):
    with pytest.raises(UsageError, match="no ledger at"):
        copy(site / "nothing.db", moved.project)
    with pytest.raises(Refused, match="not a database"):
        copy(site.file, moved.project)
    with pytest.raises(UsageError, match="Name the database"):
        copy(site.file, site.project)
