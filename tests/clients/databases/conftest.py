import math
from zoneinfo import ZoneInfo

import pytest

from lastgood.clients.databases.client import Database
from lastgood.config.config import Config
from lastgood.config.db import Db
from lastgood.resilience.retry import Policy, Retrier
from tests.support import shops


@pytest.fixture(params=shops.KINDS)
def shop(request, tmp_path):
    return shops.shop(request.param, request, tmp_path)


@pytest.fixture
def connect(tmp_path):
    def connect(url, zone="UTC", timeout=math.inf, retrier=None, **keys):
        config = Config(tmp_path / "lastgood.toml", dbs={"shop": Db(url, **keys)})
        return Database(config, "shop", retrier or Retrier(Policy(retries=0)), ZoneInfo(zone), timeout)

    return connect
