"""Connecting to a ClickHouse server over HTTP, with no retries but lastgood's own."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

import clickhouse_connect
import urllib3
from clickhouse_connect.driver import Client, httputil

from lastgood.clients.clickhouse.errors import plain
from lastgood.config.clickhouse import Database
from lastgood.config.config import Config
from lastgood.errors import UsageError
from lastgood.logs import one_line
from lastgood.resilience.errors.classify import classify, classify_http
from lastgood.resilience.errors.verdict import Failure, UserRule

_PORTS = {"http": 8123, "https": 443}
_WAKING = 120  # seconds to connect. An idle ClickHouse Cloud service makes its first caller wait.
_SILENCE = 24 * 3600  # A slow query sends nothing. The attempt's timeout is the deadline.


class ServerError(Failure):
    """An error reply. Unlike the client's own error, it keeps the wait that the server states."""

    def __init__(self, response: Any, rules: Sequence[UserRule]) -> None:
        code = response.headers.get("X-ClickHouse-Exception-Code", "")
        self.code = int(code) if code.isdigit() else None
        body = httputil.get_response_data(response).decode(errors="replace")
        verdict = classify_http(response.status, response.headers, "" if self.code else body, rules)
        if self.code:  # The code says more than the status, which is 500 for most things.
            coded = classify(one_line(body[:10_000]), rules)
            verdict = replace(coded, message=plain(body)[:1000], retry_after=verdict.retry_after)
        super().__init__(verdict)
        self.args = (body,)  # whole, where the verdict's message may be cut


def _once(
    request: Callable[..., Any], rules: Sequence[UserRule], method: str, url: str, **options: Any
) -> Any:
    """One request. The client replays after urllib3's errors whatever it is told, so it sees none."""
    try:
        response = request(method, url, **options | {"retries": False})
        if response.status >= 300 or "X-ClickHouse-Exception-Code" in response.headers:
            raise ServerError(response, rules)
    except urllib3.exceptions.HTTPError as error:
        raise ConnectionError(f"ClickHouse at {urlsplit(url).netloc} did not answer: {error}") from error
    return response


def _address(config: Config, settings: Database) -> tuple[SplitResult, str, int]:
    """The url in its parts, its host and its port."""
    try:
        url = urlsplit(settings.url or "")
        host, port = url.hostname, url.port
    except ValueError:
        host = None
    if not host or url.scheme not in _PORTS:
        raise UsageError(
            f"{config.file}: a ClickHouse url names the HTTP interface, "
            "as in http://host:8123 or https://host:8443/database."
        )
    return url, host, port or _PORTS[url.scheme]


def _pool(config: Config, settings: Database, scheme: str, host: str, port: int) -> Any:
    ca_cert = settings.ca_cert and config.path(settings.ca_cert)
    if ca_cert and not ca_cert.is_file():
        raise UsageError(f"{config.file}: ca_cert: there is no file {ca_cert}.")
    proxy: dict[str, Any] = {f"{scheme}_proxy": httputil.check_env_proxy(scheme, host, port)}
    pool = httputil.get_pool_manager(ca_cert=str(ca_cert) if ca_cert else None, **proxy)
    pool.request = partial(_once, pool.request, config.errors)
    return pool


def connect(config: Config, settings: Database, patience: float = _SILENCE) -> Client:
    url, host, port = _address(config, settings)
    extra = dict(parse_qsl(url.query))
    user, password, database = (extra.pop(key, "") for key in ("user", "password", "database"))
    return clickhouse_connect.get_client(
        interface=url.scheme,
        host=host,
        port=port,
        username=settings.user or unquote(url.username or "") or user or None,
        password=settings.password or unquote(url.password or "") or password,
        database=settings.database or unquote(url.path.strip("/")) or database or None,
        settings=extra,
        pool_mgr=_pool(config, settings, url.scheme, host, port),
        query_retries=0,
        connect_timeout=_WAKING,
        send_receive_timeout=int(min(patience, _SILENCE)) + 1,
        autogenerate_session_id=False,  # A retry would find its session still locked by the lost query.
        tz_mode="aware",
        client_name="lastgood",
    )
