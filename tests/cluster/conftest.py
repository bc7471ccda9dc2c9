import pytest

from tests.support.cluster import Cluster
from tests.support.postgres import Postgres


@pytest.fixture
def cluster(tmp_path, postgres):
    """A site with [cluster], on a database of its own."""
    made = Cluster(tmp_path / "site", database=postgres.create())
    yield made
    made.close()
    postgres.drop(made.database)


@pytest.fixture
def fragile(tmp_path, postgres):
    """The same on a server of its own, `fragile.server`, which the test may stop."""
    with Postgres() as server:
        made = Cluster(tmp_path / "site", database=server.create())
        made.server = server
        yield made
        made.close()
