"""Procrastinate's schema, set up and upgraded with the ledger's."""

import pytest

from lastgood.cluster import engine
from lastgood.errors import Refused
from tests.support.together import together

JOB = "[jobs.a]\ncommand = 'true'"


def start_at_once(cluster):
    together(6, lambda: cluster.request("a"))
    assert len(cluster.runs()) == 6
    with cluster.project.ledger.connect() as db:
        assert engine.is_current(db)


def test_processes_that_start_at_once_set_up_both_schemas(cluster):
    start_at_once(cluster.configure(JOB))


def test_processes_that_start_at_once_upgrade_an_older_queue(cluster, postgres):
    older = [file for file in engine.migrations() if file.name < "03.02"]
    for file in older:
        postgres.execute(file.read_text(), cluster.database)
    postgres.execute(f"COMMENT ON TABLE procrastinate_jobs IS 'lastgood {older[-1].name}'", cluster.database)
    start_at_once(cluster.configure(JOB))


@pytest.mark.parametrize(("comment", "cause"), [("NULL", "Another program"), ("'lastgood 99'", "newer")])
def test_a_queue_that_is_not_this_releases_own_is_left_alone(cluster, postgres, comment, cause):
    postgres.execute(engine.APP.schema_manager.get_schema(), cluster.database)
    postgres.execute(f"COMMENT ON TABLE procrastinate_jobs IS {comment}", cluster.database)
    with pytest.raises(Refused, match=cause):
        cluster.configure(JOB).runs()
    assert postgres.execute("SELECT to_regclass('runs')", cluster.database) == [(None,)]
