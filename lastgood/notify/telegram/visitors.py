"""Who has written to the bot: how a new user learns the ids that [telegram] needs."""

import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from lastgood.logs import one_line
from lastgood.notify.message import Unsent
from lastgood.notify.telegram.bot import Bot
from lastgood.storage.ledger.exclusive import exclusive

LOCK = "telegram-poller"
KEPT, DAY = 20, 86400
Visitor = dict[str, Any]  # chat_id, chat, user_id, user


def name(user: Any) -> str:
    return _plain(user.full_name)


def _plain(text: str) -> str:
    return one_line(text)[:64]


def _is_from_a_person(message: Any) -> bool:
    return bool(message and message.from_user and not message.from_user.is_bot)


def _visitor(message: Any) -> Visitor:
    user, chat = message.from_user, message.chat
    where = f"the group {_plain(chat.title)}" if chat.title else "a private chat"
    who = name(user) + (f" (@{_plain(user.username)})" if user.username else "")
    return {"chat_id": chat.id, "chat": where, "user_id": user.id, "user": who}


def _recent(bot: Bot) -> list[list[Any]]:
    """Pairs of a time and a visitor."""
    horizon = bot.project.now().timestamp() - DAY
    return [pair for pair in bot.memos.get("telegram", "visitors") or () if pair[0] > horizon]


def greet(bot: Bot, message: Any) -> None:
    """Note a writer. While the set-up is unfinished, answer /start with their own ids and nothing else."""
    if not _is_from_a_person(message):
        return
    visitor, recent, settings = bot.project.mask.deep(_visitor(message)), _recent(bot), bot.settings
    if not any(visitor == known for _, known in recent):
        bot.memos.put("telegram", {"visitors": [*recent, [bot.project.now().timestamp(), visitor]][-KEPT:]})
    if (settings.chat_id is None or not settings.allowed_users) and (message.text or "").startswith("/start"):
        text = f"Add this under [telegram] in lastgood.toml:\n{settings_for(visitor)}"
        with suppress(Unsent):
            bot.call("send_message", chat_id=message.chat.id, text=text)


def settings_for(visitor: Visitor) -> str:
    return f"chat_id = {visitor['chat_id']}\nallowed_users = [{visitor['user_id']}]"


def find(bot: Bot, seconds: float) -> list[Visitor]:
    """Who has written in the last day, waiting up to `seconds` for the first.

    No update is confirmed, so a daemon loses no tap.
    """
    deadline = time.monotonic() + seconds
    while True:
        found = [visitor for _, visitor in _recent(bot)]
        with exclusive(bot.project.ledger, LOCK) as ours:  # else a daemon polls, and notes them
            if ours:
                messages = [update.message for update in bot.updates(None, 0)]
                found += map(_visitor, filter(_is_from_a_person, messages))
        if found or time.monotonic() >= deadline:
            return _distinct(found)
        time.sleep(1)


def _distinct(found: Iterable[Visitor]) -> list[Visitor]:
    return list({(one["chat_id"], one["user_id"]): one for one in found}.values())
