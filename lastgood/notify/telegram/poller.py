"""Long-poll for taps and commands, and let only the allowed users of the configured chat through."""

import time
import traceback
from collections import deque
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from lastgood.errors import Refused, UsageError
from lastgood.logs import printable
from lastgood.notify.message import Unsent, clip
from lastgood.notify.telegram import actions, views, visitors
from lastgood.notify.telegram.bot import Bot
from lastgood.notify.telegram.cards import Card, show
from lastgood.notify.telegram.taps import Tap
from lastgood.notify.threads import in_thread
from lastgood.resilience.errors.verdict import Failure
from lastgood.runner.project import Project
from lastgood.storage.ledger import cards
from lastgood.storage.ledger.cards import StoredCard
from lastgood.storage.ledger.connection import LedgerDown
from lastgood.storage.ledger.exclusive import exclusive

STALE = "This card is out of date. Send /status for a new one."
_POLL = 50  # seconds
_TURN = 10.0  # Telegram keeps a press for only 150 s, so polling goes on while a slow action ends.
_DOUBLE_TAP = timedelta(seconds=2)
_HELP = Card("lastgood", "/status lists the jobs, with buttons to run, pause, fetch and restore.")


def poll_for_ever(project: Project) -> None:
    while True:
        with suppress(LedgerDown), exclusive(project.ledger, visitors.LOCK) as confirm:
            if confirm:
                with Bot(project) as bot:
                    Poller(bot).run(confirm)
        time.sleep(3)


class Poller:
    def __init__(self, bot: Bot) -> None:
        self.bot, self.project = bot, bot.project
        self._offset: int | None = None
        # A list, and not just the highest id: after an idle week, Telegram starts its ids anywhere.
        self._handled = deque[str](bot.memos.get("telegram", "handled") or (), maxlen=200)
        self._last_tap: tuple[str, datetime] | None = None

    def run(self, confirm: Callable[[], None]) -> None:
        trouble, failures = None, 0
        with suppress(Unsent):  # the chat's menu, so that nothing need be typed
            self.bot.call("set_my_commands", commands=[("status", "The jobs, with buttons")])
        self.project.log("telegram_polling")
        while True:
            confirm()
            begun = time.monotonic()
            try:
                if not self.poll(_POLL):  # a proxy may answer at once
                    time.sleep(max(0, 0.5 - (time.monotonic() - begun)))
                if trouble:
                    self.project.log("telegram_recovered")
                trouble, failures = None, 0
            except Unsent as error:
                if str(error) != trouble:
                    trouble = str(error)
                    self.project.log("telegram_trouble", "warning", message=trouble)
                time.sleep(min(2**failures, 30) if error.wait is None else error.wait)
                failures = min(failures + 1, 5)

    def poll(self, seconds: int) -> int:
        """An update is confirmed by the next poll, so one whose action was cut short comes again."""
        updates = self.bot.updates(self._offset, seconds)
        self._offset = None
        for update in updates:
            future = in_thread(partial(self._handle, update))
            # A slow action is left to end by itself, unless the ledger is what holds it up.
            # An empty transaction waits for the ledger, or raises and so leaves the update unconfirmed.
            if not wait([future], _TURN).done:
                self.project.ledger.transact(lambda db: None)
            if wait([future], 1).done:
                future.result()
            self._offset = update.update_id + 1
        return len(updates)

    def _handle(self, update: Any) -> None:
        query = update.callback_query
        identity = f"tap {query.id}" if query else f"update {update.update_id}"
        if identity in self._handled:
            return
        heeded = False  # a stranger's updates are not remembered, or they would push the others out
        try:
            if query:
                heeded = self._tap(query)
            elif update.message:
                heeded = self._message(update.message)
        except LedgerDown:
            raise  # it is left unconfirmed
        except Exception as error:
            text = str(error) if isinstance(error, Unsent | OSError) else traceback.format_exc()
            self.project.log("telegram_update_failed", "error", message=text)
            heeded = True
        if heeded:
            self._handled.append(identity)
            self.bot.memos.put("telegram", {"handled": list(self._handled)})

    def _allowed(self, user: Any, message: Any) -> bool:
        return bool(
            user
            and message
            and user.id in self.bot.settings.allowed_users
            and message.chat.id == self.bot.chat
        )

    def _message(self, message: Any) -> bool:
        if message.migrate_to_chat_id and message.chat.id == self.bot.chat:
            self.bot.follow(message.migrate_to_chat_id)
        visitors.greet(self.bot, message)
        if not self._allowed(message.from_user, message):
            return False
        words = (message.text or "").lower().split()
        word = words[0].partition("@")[0] if words else ""  # in a group it is /status@the_bot
        if word in ("/status", "status"):
            _patiently(lambda: show(self.bot, views.status(self.project)))
        elif word in ("/start", "/help") or (word and message.chat.type == "private"):
            _patiently(lambda: show(self.bot, _HELP))
        return True

    def _tap(self, query: Any) -> bool:
        user, now = query.from_user, self.project.now()
        if not self._allowed(user, query.message):
            self.project.log("telegram_refused", "warning", user=user.id)
            self._answer(query, "You are not among this project's allowed users.", alert=True)
            return False
        token, _, number = (query.data or "").partition(":")
        card = self._card(printable(token), query.message)
        action = card and {str(n): one for n, one in enumerate(card.actions)}.get(number)
        if not card or not action:
            self._answer(query, STALE, alert=True)
        elif self._is_double_tap(query, now):
            self._answer(query, "")
        else:
            self._perform(query, card, action, now)
        return True

    def _is_double_tap(self, query: Any, now: datetime) -> bool:
        if self._last_tap is None:
            return False
        button, at = self._last_tap
        return button == query.data and abs(now - at) < _DOUBLE_TAP

    def _perform(self, query: Any, card: StoredCard, action: list[object], now: datetime) -> None:
        user = query.from_user
        tap = Tap(self.bot, card, f"{visitors.name(user)} (Telegram user {user.id})")
        try:
            answer, refused = tap.perform(actions.load(action)), False
        except LedgerDown:
            raise
        except (Refused, UsageError, Failure, OSError) as error:
            answer, refused = str(error), True
        self._last_tap = (query.data, now)
        self.project.log("telegram_tap", action=action, by=tap.by, refused=answer if refused else None)
        self._answer(query, answer, alert=refused)
        try:
            for step in tap.then:
                _patiently(step)
        except (Unsent, OSError) as error:
            if answer:  # the person has been told what happened
                raise
            show(self.bot, Card("That could not be shown", f"{error}. Press the button again."))

    def _card(self, token: str, message: Any) -> StoredCard | None:
        """The card with this token, if it belongs to this very message and has not expired."""
        for _ in range(10):  # its sender may be about to record which message it is
            card = cards.get(self.project.ledger, token)
            if card is None or card.message:
                break
            time.sleep(0.1)
        else:  # its sender died first, or never heard the reply
            with self.project.ledger.write() as db:
                cards.place_if_unknown(db, token, message.message_id)
            card = cards.get(self.project.ledger, token)
        if card is None or (card.chat, card.message) != (message.chat.id, message.message_id):
            return None
        return None if card.expires_at and card.expires_at < self.project.now() else card

    def _answer(self, query: Any, text: str, alert: bool = False) -> None:
        text = clip(self.project.mask(printable(text)), 200)
        with suppress(Unsent):  # a late answer fails, and the card says the same
            self.bot.call("answer_callback_query", callback_query_id=query.id, text=text, show_alert=alert)


def _patiently(step: Callable[[], None]) -> None:
    """If Telegram asks for a short pause, wait and try once more."""
    try:
        step()
    except Unsent as error:
        if error.wait is None or error.wait > 65:
            raise
        time.sleep(error.wait)
        step()
