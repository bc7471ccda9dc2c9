import os

import pytest

from tests.support.cluster import Cluster
from tests.support.postgres import Postgres

if not os.environ.get("CI"):
    pytest.importorskip("procrastinate", reason="the cluster extra is not installed")


@pytest.fixture
def cluster(tmp_path, postgres):
    """A site with [cluster], on a database of its own."""
    made = Cluster(tmp_path / "cluster", database=postgres.create())
    yield made
    made.close()
    postgres.drop(made.database)


@pytest.fixture
def fragile(tmp_path, postgres):
    """The same on a server of its own, `fragile.server`, which the test may stop."""
    with Postgres() as server:
        made = Cluster(tmp_path / "cluster", database=server.create())
        made.server = server
        yield made
        made.close()
