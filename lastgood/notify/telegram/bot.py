"""python-telegram-bot, for code that has threads and no event loop. Its errors never hold the token."""

import asyncio
import logging
import os
import threading
from datetime import timedelta
from typing import Any, Self

from lastgood.errors import UsageError, require
from lastgood.masking import MASK
from lastgood.notify.message import Unsent
from lastgood.runner.project import Project
from lastgood.storage.ledger.memos import Memos

NO_CHAT = "[telegram] has no chat_id. `lastgood telegram` finds it."
MAX_FILE = 50_000_000  # bytes that a bot may upload
_DEADLINE = 110.0  # seconds for a call; the library's timeouts are for each read and write


class Rejected(Unsent):
    """HTTP 400 or 403: the same request will fail again."""


class Bot:
    def __init__(self, project: Project) -> None:
        if (settings := project.config.telegram) is None:
            raise UsageError(
                project.config.unusable.get("telegram")
                or "There is no [telegram] table. Get a token from @BotFather, and add the table "
                'with token = "${TELEGRAM_TOKEN}".'
            )
        require("telegram", "telegram")
        self.project, self.settings, self.memos = project, settings, Memos(project.ledger, "")
        self._token = settings.token.strip()
        if not settings.well_formed:
            raise UsageError("telegram.token is not a bot's token, which looks like 123456:ABC-def.")
        os.environ["PTB_TIMEDELTA"] = "true"  # else reading a stated wait prints a deprecation warning
        import telegram
        from telegram.request import HTTPXRequest

        for name in ("telegram", "httpx"):  # they log URLs and bodies
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
        self._http = HTTPXRequest(
            read_timeout=15, write_timeout=15, connect_timeout=10, media_write_timeout=100
        )
        address = f"{settings.api_url.rstrip('/')}/bot"
        self._api = telegram.Bot(self._token, address, request=self._http, get_updates_request=self._http)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._http.shutdown(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def chat(self) -> int | None:
        """The configured chat, or the supergroup that it has become."""
        configured = self.settings.chat_id
        return configured and (self.memos.get("moved", str(configured)) or configured)

    def follow(self, new: int) -> None:
        self.memos.put("moved", {str(self.settings.chat_id): new})
        self.project.log("telegram_chat_moved", "warning", message=f"The group's chat_id is now {new}.")

    def call(self, method: str, **arguments: Any) -> Any:
        from telegram import error as errors

        request = asyncio.wait_for(getattr(self._api, method)(**arguments), _DEADLINE)
        try:
            return asyncio.run_coroutine_threadsafe(request, self._loop).result(_DEADLINE + 5)
        except errors.ChatMigrated as error:
            self.follow(error.new_chat_id)
            raise Unsent("the group has a new id", wait=0) from None
        except errors.RetryAfter as error:
            wait = error.retry_after
            seconds = wait.total_seconds() if isinstance(wait, timedelta) else wait
            raise Unsent(f"Telegram asks for a pause of {seconds:.0f} s", seconds) from None
        except errors.InvalidToken:
            raise Unsent("Telegram does not accept the token") from None
        except errors.Conflict:
            raise Unsent("another program polls this bot, or it has a webhook (HTTP 409)") from None
        except (errors.TelegramError, TimeoutError) as error:
            kind = Rejected if isinstance(error, errors.BadRequest | errors.Forbidden) else Unsent
            cause = self.project.mask(str(error).replace(self._token, MASK)) or "no answer in time"
            raise kind(f"Telegram: {cause[:300]}") from None

    def updates(self, offset: int | None, seconds: int) -> Any:
        """An offset confirms, and so discards, every update before it."""
        return self.call(
            "get_updates", offset=offset, timeout=seconds, allowed_updates=["message", "callback_query"]
        )

    def probe(self) -> str:
        name = self.call("get_me").username
        if self.chat is None:
            raise UsageError(NO_CHAT)
        try:
            self.call("get_chat", chat_id=self.chat)
            hooked = self.call("get_webhook_info").url
        except Rejected as error:
            raise Unsent(f"{error}. Write to @{name} first, or add it to the group") from None
        except Unsent:  # a pause, or a group that has moved: neither is a fault
            return f"@{name} answers"
        if hooked:
            raise Unsent(f"@{name} has a webhook, so its buttons cannot reach lastgood. Use a bot of its own")
        return f"@{name} can reach the chat"
