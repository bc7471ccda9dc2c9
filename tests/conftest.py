import os

import pytest

from tests.support import mariadb as maria
from tests.support.postgres import Postgres, missing
from tests.support.site import Site

# Users do not have it, and it would hide a job's output that is stuck in a buffer.
os.environ.pop("PYTHONUNBUFFERED", None)


@pytest.fixture
def site(tmp_path, request):
    """An empty project folder. See tests/support/site.py."""
    url = request.getfixturevalue("database") if "database" in request.fixturenames else None
    made = Site(tmp_path / "site", database=url)
    yield made
    made.close()


@pytest.fixture(scope="session")
def postgres():
    """One server for the whole session. A test that stops a server starts its own."""
    if why := missing():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(why)
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    if why := maria.missing():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(why)
    with maria.MariaDB() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """The `database` setting, once for each kind; None for SQLite. `site` follows it."""
    if request.param == "sqlite":
        yield None
        return
    server = request.getfixturevalue("postgres")
    yield (url := server.create())
    server.drop(url)
