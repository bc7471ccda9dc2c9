"""Will anyone hear of a failure tonight? For `check`."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from lastgood.errors import UsageError
from lastgood.notify import backlog, channels, heartbeat
from lastgood.notify.channels import TELEGRAM, Channel
from lastgood.notify.message import Message
from lastgood.notify.services import Service
from lastgood.runner.preflight import CheckLine
from lastgood.runner.project import Project
from lastgood.units import count

_SILENT = "no channel is set, so failures would be silent. Add [telegram], or [notify] with urls"


def preflight(project: Project) -> list[CheckLine]:
    """Sends nothing."""
    config = project.config
    found = [("fault", key, config.unusable[key]) for key in ("telegram", "notify") if key in config.unusable]
    if not (found or config.telegram or channels.of(config, "people")):
        found.append(("warning", "notices", _SILENT))
    if config.telegram and config.telegram.chat_id is None:
        found.append(
            ("fault", TELEGRAM, "it has no chat_id, so nothing is sent. `lastgood telegram` finds it")
        )
    elif config.telegram and not config.telegram.allowed_users:
        text = "allowed_users is empty, so no button and no command works. `lastgood telegram` finds your id"
        found.append(("warning", TELEGRAM, text))
    found += _each(project, channels.every(config), _probe)
    found += _fileless(project)
    for waiting in backlog.waiting(project):
        channel, last = waiting.channel, waiting.last
        if last and last.error and (unsent := len(backlog.lacking(project, channel))):
            found.append(("warning", channel.name, f"{count(unsent, 'notice')} not sent yet: {last.error}"))
    return found


def _fileless(project: Project) -> Iterator[CheckLine]:
    for job in project.config.jobs:
        for channel in channels.of(project.config, "recipients", job):
            if "://" not in channel.address:
                continue
            try:
                service = Service(channel.address)
            except Exception:  # its probe has reported that
                continue
            if not service.takes_files:
                text = f"this {service.name} address takes no files, so it gets the text alone"
                yield "warning", channel.name, text
            elif service.takes_only_pictures:
                yield "warning", channel.name, f"{service.name} takes no files but pictures"


def send_test(project: Project) -> list[CheckLine]:
    """To the channels that notices go to: not to a job's recipients, nor to its monitor."""
    people = channels.of(project.config, "people")
    return _each(project, people, _test) or [("fault", "notices", "there is no channel to send a test to")]


def _each(
    project: Project, chosen: list[Channel], step: Callable[[Project, Channel], str]
) -> list[CheckLine]:
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(partial(_tried, project, step), chosen))


def _tried(project: Project, step: Callable[[Project, Channel], str], channel: Channel) -> CheckLine:
    try:
        return "ok", channel.name, step(project, channel)
    except UsageError as error:
        return "fault", channel.name, str(error)
    except Exception as error:
        return "fault", channel.name, channel.explain(project, error)


def _probe(project: Project, channel: Channel) -> str:
    if channel.audience == "heartbeat":
        if heartbeat.is_kuma(heartbeat.parse(channel.address)):
            return "is an Uptime Kuma push URL"
        return "is a valid URL"
    if channel.address != TELEGRAM:
        return f"{Service(channels.url_of(project.config, channel)).name}: the URL is valid"
    from lastgood.notify.telegram.bot import Bot

    with Bot(project) as bot:
        return bot.probe()


def _test(project: Project, channel: Channel) -> str:
    message = Message("Test notice", f"lastgood can reach you here. The project is {project.config.file}.")
    if channel.address == TELEGRAM:
        from lastgood.notify.telegram.bot import Bot
        from lastgood.notify.telegram.cards import Card, show

        with Bot(project) as bot:
            show(bot, Card(message.title, message.text))
    else:
        Service(channels.url_of(project.config, channel)).send(message, set())
    return "a test notice was sent"
