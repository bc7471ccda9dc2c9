import sys

import pytest

from lastgood.notify.preflight import preflight, send_test
from tests.support.bot_api import TOKEN

JOB = '[jobs.a]\ncommand = "true"\n'


def troubles(site, toml):
    return [finding for finding in preflight(site.configure(toml).project) if finding[0] != "ok"]


def test_silence_is_warned_of(site):
    ((level, _, message),) = troubles(site, '[notify]\nurls = ["${NIGHT_UNSET:-}"]\n' + JOB)
    assert level == "warning" and "failures would be silent" in message
    assert send_test(site.project)[0][0] == "fault"


@pytest.mark.parametrize(
    ("toml", "subject", "words"),
    [
        ('[notify]\nurls = "${NIGHT_UNSET}"', "notify", "NIGHT_UNSET"),
        ('[notify]\nurls = "nosuch://s3cret"', "notify.urls[0]", "does not accept"),
        ('[notify]\nurls = "s3cret@example.org"', "notify.urls[0]", "expected an Apprise URL"),
        (JOB + 'heartbeat = "file:///s3cret"', "jobs.a.heartbeat", "starts with https://"),
        (JOB + 'deliver = { to = "ann@example.org" }', "jobs.a.deliver.to[0]", "needs a mailto://"),
        (JOB + 'deliver = { to = "telegram" }', "jobs.a.deliver.to[0]", "no [telegram]"),
    ],
)
def test_a_channel_that_cannot_work_is_a_fault(site, toml, subject, words):
    level, about, message = troubles(site, toml)[-1]
    assert (level, about) == ("fault", subject) and words in message and "s3cret" not in message


def test_each_way_to_set_telegram_up_wrongly_is_named(site, api):
    for toml, level, words in (
        (api.toml(chat=None), "fault", "no chat_id"),
        (api.toml(chat=5), "fault", "Write to @night_bot first"),
        (api.toml(users=()), "warning", "allowed_users is empty"),
        (api.toml().replace(TOKEN, "1:wrong"), "fault", "does not accept the token"),
        (api.toml().replace(TOKEN, "<your token>"), "fault", "not a bot's token"),
    ):
        ((found, _, message),) = troubles(site, toml)
        assert found == level and words in message


def test_a_missing_extra_gives_its_command(site, api, web, monkeypatch):
    for module in ("telegram", "apprise"):
        monkeypatch.setitem(sys.modules, module, None)
    first, second = troubles(site, api.toml() + web.toml())
    assert "pip install '.[telegram]'" in first[2] and "pip install '.[notify]'" in second[2]
