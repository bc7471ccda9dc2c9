import pytest

from lastgood.notify.sender import Sender
from tests.support.bot_api import BotApi
from tests.support.receivers import Smtp, Web


@pytest.fixture
def api():
    with BotApi() as server:
        yield server
    assert server.violations == []


@pytest.fixture
def web():
    with Web() as server:
        yield server


@pytest.fixture
def smtp():
    with Smtp() as server:
        yield server


@pytest.fixture
def send(site):
    """Send all that is due, on the site's clock."""
    return lambda: Sender(site.project).flush()
