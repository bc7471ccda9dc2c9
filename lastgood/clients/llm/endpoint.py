"""One HTTP exchange with a model's server, under a deadline that nothing the server does can stretch."""

import asyncio
import functools
import json
import math
import os
import platform
import ssl
import threading
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

import openai
from httpx2 import EventSource

from lastgood.clients.llm.reply import Draft, Json
from lastgood.config.llm import Model
from lastgood.resilience.errors.bodies import MAX_BODY
from lastgood.units import show_duration, show_size

# The SDK's responses and errors are httpx's in version 2, and httpx2's from version 3.
if TYPE_CHECKING or not openai.__version__.startswith("2."):
    import httpx2 as httpx
else:
    import httpx

MAX_REPLY = 32_000_000
_CONNECT_TIMEOUT = 30
_PATH = "/chat/completions"
_starting = threading.Lock()


class Rejected(Exception):
    """An answer with an error status, in the shape that the classifier reads."""

    def __init__(self, status_code: int, headers: httpx.Headers, body: bytes) -> None:
        super().__init__(f"HTTP {status_code}")
        self.status_code, self.headers, self.body = status_code, headers, body


def preload() -> None:
    """Do ahead of a fork what a process's first request would. It leaves no connection and no thread."""
    _trust()
    platform.platform()  # The SDK asks for it, and the first call runs `uname`.
    import_module("anyio._backends._asyncio")
    import_module("concurrent.futures.thread")


@functools.cache
def _trust() -> ssl.SSLContext:
    """Reading the system's certificates takes longer than a short request."""
    return httpx.create_ssl_context()


@functools.cache
def _runtime(pid: int) -> tuple[asyncio.AbstractEventLoop, openai.AsyncOpenAI]:
    """The SDK's timeout restarts with every byte. Only a task can be cancelled on time, hence a loop.

    One for each process, since a fork leaves the thread behind.
    """
    # A redirect would carry the prompt and any custom headers to another address.
    http = openai.DefaultAsyncHttpxClient(
        verify=_trust(), follow_redirects=False, event_hooks={"response": [_reject]}
    )
    client = openai.AsyncOpenAI(
        api_key="unused",  # so that OPENAI_API_KEY never goes to a server that it was not meant for
        timeout=httpx.Timeout(None, connect=_CONNECT_TIMEOUT),
        max_retries=0,
        http_client=http,
    )
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="lastgood-llm", daemon=True).start()
    return loop, client


class Endpoint:
    """Safe to use from several threads."""

    def __init__(self, settings: Model) -> None:
        self.settings = settings
        url = urlsplit(settings.base_url.strip())
        self.host = url.netloc.rpartition("@")[2]
        # Azure's portal hands out the whole address, with the path and api-version on it.
        self._base = url._replace(path=url.path.rstrip("/").removesuffix(_PATH), query="").geturl()
        self._query = dict(parse_qsl(url.query)) | settings.query
        # Older SDKs replace or omit a header of their own only if its letter case is the same.
        self._headers: dict[str, Any] = {
            name.title(): value.strip() for name, value in settings.headers.items()
        }
        key = settings.api_key.strip()
        if key and ("api-version" in self._query or (url.hostname or "").endswith(".azure.com")):
            self._headers.setdefault("Api-Key", key)
        self._headers.setdefault("Authorization", f"Bearer {key}" if key else openai.omit)
        if url.hostname != "api.openai.com":  # the SDK takes these from the environment, for OpenAI alone
            custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
            names = ("OpenAI-Organization", "OpenAI-Project", *(line.split(":")[0] for line in custom))
            self._headers = {name.strip(): openai.omit for name in names} | self._headers

    def send(self, body: Json, draft: Draft, timeout: float) -> None:
        """Make one request, and fill the draft with what comes back."""
        with _starting:
            loop, shared = _runtime(os.getpid())
        body = dict(body)
        query = self._query | body.pop("extra_query", {})
        client = shared.with_options(base_url=self._base, default_query=query)
        pending = asyncio.run_coroutine_threadsafe(self._timed(client, body, draft, timeout), loop)
        try:
            pending.result()
        finally:
            pending.cancel()  # on Ctrl-C

    async def _timed(self, client: openai.AsyncOpenAI, body: Json, draft: Draft, timeout: float) -> None:
        headers = self._headers | body.pop("extra_headers", {})
        try:
            async with (
                asyncio.timeout(None if math.isinf(timeout) else timeout),
                asyncio.timeout(None) as stall,
            ):
                response = await client.post(
                    _PATH, body=body, cast_to=httpx.Response, stream=True, options={"headers": headers}
                )
                try:
                    await self._receive(response, draft, stall)
                finally:
                    await response.aclose()
        except TimeoutError:
            if draft.endings:  # the reply is whole, and only its usage or [DONE] is missing
                return
            if stall.expired():
                limit = show_duration(self.settings.stall_timeout)
                raise draft.fault("timeout", f"the reply stood still for {limit}", "stall_timeout") from None
            raise draft.fault("timeout", f"no whole reply in {show_duration(timeout)}", "deadline") from None
        except openai.APIConnectionError as error:
            if isinstance(error.__cause__, Rejected):  # older SDKs wrap whatever a hook raises
                raise error.__cause__ from None
            raise
        except httpx.TransportError:
            if not draft.endings:
                raise

    async def _receive(self, response: httpx.Response, draft: Draft, stall: asyncio.Timeout) -> None:
        draft.begin(response.headers)
        if not response.headers.get("content-type", "").lower().startswith("text/event-stream"):
            body = bytearray()
            await _read(response, body, MAX_REPLY)
            self._check_size(len(body), draft)
            if not body.lstrip().startswith(b"data:"):
                return draft.take(bytes(body), whole=True)
            # A stream under the wrong content type.
            headers = {"content-type": "text/event-stream"}
            response = httpx.Response(200, headers=headers, content=bytes(body), request=response.request)
        async for event in EventSource(response, MAX_REPLY):
            if event.data.strip() == "[DONE]":
                draft.close()
                return
            if event.event == "error":
                raise draft.error(event.data)
            if event.event == "ping" or not event.data.strip():
                continue
            before = draft.size
            draft.take(event.data, whole=False)
            self._check_size(draft.size, draft)
            # Keep-alives are no progress. Before the first token a model may think for minutes in silence.
            if draft.size > before and math.isfinite(self.settings.stall_timeout):
                stall.reschedule(asyncio.get_running_loop().time() + self.settings.stall_timeout)

    @staticmethod
    def _check_size(size: int, draft: Draft) -> None:
        if size > MAX_REPLY:
            raise draft.fault(
                "malformed_reply", f"it is over the limit of {show_size(MAX_REPLY)}", "reply's size"
            )


async def _read(response: httpx.Response, body: bytearray, limit: int) -> None:
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > limit:
            return


async def _reject(response: httpx.Response) -> None:
    """Read an error's body before the SDK does: if it is cut short, the SDK loses the status and the wait."""
    if response.is_success:
        return
    body = bytearray()
    with suppress(httpx.RequestError, TimeoutError):
        async with asyncio.timeout(10):
            await _read(response, body, MAX_BODY)
    if response.has_redirect_location:
        target = response.headers["location"].partition("?")[0]
        body[:] = json.dumps({"message": f"base_url redirects to {target}"}).encode()
    raise Rejected(response.status_code, response.headers, bytes(body))
