import os

import pytest

from tests.support import mariadb as maria
from tests.support.postgres import Postgres, missing
from tests.support.site import Site

# Users do not have it, and it would hide a job's output that is stuck in a buffer.
os.environ.pop("PYTHONUNBUFFERED", None)

# These start a browser or more servers, kill processes, or go through a corpus. `make test-long` has them.
LONG = (
    "tests/cli/test_demo.py",
    "tests/clients/clickhouse/test_zones.py",
    "tests/clients/llm/test_provider_faults.py",
    "tests/cluster/",
    "tests/crashes/test_hangs.py",
    "tests/crashes/test_properties.py",
    "tests/crashes/test_signals.py",
    "tests/crashes/test_steps.py",
    "tests/jobs/report/test_five_sources.py",
    "tests/offsite/",
    "tests/runner/test_objects.py",
    "tests/sql/test_corpus.py",
    "tests/sql/test_dialects.py",
    "tests/sql/test_second_corpus.py",
    "tests/storage/test_rows.py",
    "tests/test_customers_example.py",
    "tests/test_docs.py::test_the_tutorial",
    "tests/upgrade/",
    "tests/web/test_browser.py",
    "tests/web/test_in_use.py",
    "tests/web/test_mornings.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        params = item.callspec.params if hasattr(item, "callspec") else {}
        if item.nodeid.startswith(LONG) or params.get("database") == "postgresql":
            item.add_marker("long")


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
