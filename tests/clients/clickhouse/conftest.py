from zoneinfo import ZoneInfo

import pytest

from lastgood.clients.clickhouse.client import ClickHouse
from lastgood.config.config import Config
from lastgood.resilience.retry import Retrier
from tests.support.clickhouse_front import ClickHouseFront

SETUP = """
CREATE TABLE events (at DateTime('UTC') COMMENT 'when', name String) ENGINE = Memory COMMENT 'All; of them';
INSERT INTO events SELECT toDateTime('2027-03-27 00:00:00', 'UTC') + 3600 * number, 'tick' FROM numbers(96);
"""


@pytest.fixture
def setup_script():
    return SETUP


@pytest.fixture(scope="session")
def started_front():
    with ClickHouseFront(SETUP) as front:
        yield front


@pytest.fixture
def front(started_front):
    started_front.reset()
    return started_front


@pytest.fixture
def server(started_front):
    return started_front.real


@pytest.fixture
def waits():
    return []


@pytest.fixture
def connect(tmp_path, waits):
    """A client under the default policy, whose waits are recorded and not slept."""
    made = []

    def connect(settings, timeout=3600, zone="Europe/Warsaw"):
        config = Config(tmp_path / "lastgood.toml", databases={"default": settings})
        retrier = Retrier(sleep=waits.append)
        made.append(ClickHouse(config, "default", retrier, ZoneInfo(zone), timeout))
        return made[-1]

    yield connect
    for client in made:
        client.close()
