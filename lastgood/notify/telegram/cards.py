"""A message with buttons. What each does is kept in the ledger: no text from a chat can name an action."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from html import escape
from typing import Any

from sqlalchemy import delete, insert, update

from lastgood.errors import UsageError
from lastgood.logs import printable
from lastgood.notify.message import clip, units
from lastgood.notify.telegram.bot import Bot, Rejected
from lastgood.storage.ledger.schema import cards

MAX_MESSAGE, MAX_TITLE = 4096, 200
MAX_TEXT = MAX_MESSAGE - 2 * MAX_TITLE - 4  # room is left for the title and the footer
Button = tuple[Any, ...]  # its label, the name of its action, and that action's arguments


@dataclass(frozen=True)
class Card:
    title: str
    text: str
    rows: Sequence[Sequence[Button]] = ()
    footer: str = ""
    fixed: bool = False  # in a font of fixed width
    decision: int | None = None
    life: timedelta | None = timedelta(days=1)  # of its buttons

    @property
    def cut(self) -> bool:
        return units(printable(self.text)) > MAX_TEXT


def show(bot: Bot, card: Card, instead_of: int | None = None) -> None:
    """Send it, or put it in the place of a message. Buttons are stored first: a tap may beat the reply."""
    from telegram import InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions

    project, chat, token = bot.project, bot.chat, secrets.token_urlsafe(12)
    if chat is None:
        raise UsageError("[telegram] has no chat_id. `lastgood telegram` finds it.")
    actions, keyboard = list[Button](), []
    for row in filter(None, card.rows):
        numbered = enumerate(row, len(actions))
        keyboard.append([InlineKeyboardButton(one[0], callback_data=f"{token}:{n}") for n, one in numbered])
        actions += [one[1:] for one in row]
    if actions:
        facts = {"chat": chat, "message": instead_of, "decision": card.decision, "actions": actions}
        expires = card.life and project.now() + card.life
        with project.ledger.write() as db:
            db.execute(delete(cards).where(cards.c.expires_at < project.now()))
            db.execute(insert(cards), {"token": token, "expires_at": expires, **facts})
    content = {"chat_id": chat, "text": _html(bot, card), "parse_mode": "HTML"}
    content |= {
        "reply_markup": InlineKeyboardMarkup(keyboard) if keyboard else None,
        "link_preview_options": LinkPreviewOptions(is_disabled=True),
    }
    if instead_of is None:
        sent = bot.call("send_message", **content)
        if actions:
            placed = update(cards).where(cards.c.token == token).values(message=sent.message_id)
            project.ledger.transact(lambda db: db.execute(placed))
        return
    try:
        bot.call("edit_message_text", message_id=instead_of, **content)
    except Rejected as error:  # "not modified" is success, and a deleted message needs no edit
        if not any(words in str(error).lower() for words in ("not modified", "not found", "can't be edited")):
            raise


def _html(bot: Bot, card: Card) -> str:
    def shown(text: str, limit: int) -> str:
        # Masked before the cut, which could halve a secret; cut before escaping, which could halve an entity.
        return escape(clip(bot.project.mask(printable(text)).strip(), limit), quote=False)

    text, footer = shown(card.text, MAX_TEXT), shown(card.footer, MAX_TITLE)
    body = f"<pre>{text}</pre>" if card.fixed and text else text
    return f"<b>{shown(card.title, MAX_TITLE)}</b>\n{body}" + (f"\n\n<b>{footer}</b>" if footer else "")
