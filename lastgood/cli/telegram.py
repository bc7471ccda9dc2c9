"""`telegram`."""

import click

from lastgood.cli.base import App, command


@command("telegram")
@click.option(
    "--wait", type=click.IntRange(0, 3600), default=120, metavar="SECONDS", help="How long to wait [120]."
)
def telegram(app: App, wait: int) -> None:
    """Find your Telegram chat and user ids."""
    from lastgood.errors import Refused
    from lastgood.notify.message import Unsent
    from lastgood.notify.telegram import visitors
    from lastgood.notify.telegram.bot import Bot

    try:
        with Bot(app.project) as bot:
            name = bot.call("get_me").username
            app.say(
                f"Send /start to @{name} (https://t.me/{name}), or /start@{name} in a group that it is in."
            )
            found = visitors.find(bot, wait)
    except Unsent as error:
        raise Refused(f"{error}.") from None
    if not found:
        raise Refused(f"Nobody has written to @{name}. Write to it, and run this again.")
    for one in found:
        if app.json:
            app.emit(one)
        else:
            app.say()
            app.line(f"{one['user']} wrote in {one['chat']}. If that is you, add under [telegram]:")
            app.say(visitors.settings_for(one))
