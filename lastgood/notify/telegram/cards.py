"""A message with buttons. What each does is kept in the ledger: no text from a chat can name an action."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from html import escape

from lastgood.errors import UsageError
from lastgood.logs import printable
from lastgood.notify.message import clip, utf16_length
from lastgood.notify.telegram import actions
from lastgood.notify.telegram.bot import NO_CHAT, Bot, Rejected
from lastgood.storage.ledger import cards
from lastgood.storage.ledger.cards import StoredCard

MAX_MESSAGE, MAX_TITLE = 4096, 200
MAX_TEXT = MAX_MESSAGE - 2 * MAX_TITLE - 4  # room is left for the title and the footer


@dataclass(frozen=True)
class Button:
    label: str
    action: actions.Action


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
        return utf16_length(printable(self.text)) > MAX_TEXT


def show(bot: Bot, card: Card, instead_of: int | None = None) -> None:
    """Send it, or put it in the place of a message. Buttons are stored first: a tap may beat the reply."""
    from telegram import InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions

    project, chat, token = bot.project, bot.chat, secrets.token_urlsafe(12)
    if chat is None:
        raise UsageError(NO_CHAT)
    stored: list[list[object]] = []
    keyboard = []
    for row in filter(None, card.rows):
        keys = []
        for button in row:
            keys.append(InlineKeyboardButton(button.label, callback_data=f"{token}:{len(stored)}"))
            stored.append(actions.dump(button.action))
        keyboard.append(keys)
    if stored:
        expires_at = project.now() + card.life if card.life else None
        with project.ledger.write() as db:
            cards.drop_expired(db, project.now())
            cards.add(db, StoredCard(token, chat, instead_of, card.decision, stored, expires_at))
    content: dict[str, object] = {
        "chat_id": chat,
        "text": _html(bot, card),
        "parse_mode": "HTML",
        "reply_markup": InlineKeyboardMarkup(keyboard) if keyboard else None,
        "link_preview_options": LinkPreviewOptions(is_disabled=True),
    }
    if instead_of is None:
        sent = bot.call("send_message", **content)
        if stored:
            project.ledger.transact(lambda db: cards.place(db, token, sent.message_id))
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
    if card.fixed and text:
        text = f"<pre>{text}</pre>"
    if footer:
        text += f"\n\n<b>{footer}</b>"
    return f"<b>{shown(card.title, MAX_TITLE)}</b>\n{text}"
