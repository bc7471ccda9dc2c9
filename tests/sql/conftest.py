import pytest

from lastgood.sql.check import Checker
from tests.sql.scoring import engine


@pytest.fixture(scope="module")
def shop():
    """The first corpus's tables. A process holds one engine, so a module uses this or `fleet`."""
    with engine("corpus") as clickhouse:
        yield Checker(clickhouse, {})


@pytest.fixture(scope="module")
def fleet():
    with engine("second_corpus") as clickhouse:
        yield Checker(clickhouse, {})
