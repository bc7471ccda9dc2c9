"""ClickHouse's HTTP interface on loopback, over the real engine, with faults on demand.

    with ClickHouseFront(setup="CREATE TABLE t ...") as front:
        front.settings()                              # for Config(databases=...); or front.toml()
        front.fail("FROM t", http(503, retry_after=196), RESET)
        front.account = {"readonly": 1}               # the account's own settings
        front.seen("FROM t")                          # the requests whose SQL holds this, as (sql, options)

fail() gives the next requests whose SQL holds the text one fault each. The engine has a process of its own,
because a process can hold only one, and the tests use this one's for the embedded client.
"""

import base64
import contextlib
import functools
import multiprocessing
import re
import socket
import struct
import threading
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from lastgood.config.clickhouse import Database

USER, PASSWORD = "reporter", "front-password-123"
_TRANSPORT = {
    "query",
    "query_id",
    "database",
    "wait_end_of_query",
    "client_protocol_version",
    "default_format",
}


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    whole: bool = True  # False: hang up without ending the chunked body


RESET = Reply(status=0)


def _exception(code, text):
    return f"Code: {code}. DB::Exception: {text} (version 26.11.1.1)\n".encode()


def http(status, body="<html>Bad luck</html>", retry_after=None):
    """A proxy's error, with no ClickHouse code."""
    return Reply(status, body.encode(), {} if retry_after is None else {"Retry-After": retry_after})


def error(code, text="Injected. (INJECTED)", status=500, retry_after=None):
    headers = {"X-ClickHouse-Exception-Code": code} | http(status, retry_after=retry_after).headers
    return Reply(status, _exception(code, text), headers)


def cut(result):
    """Half of the result, and then the connection closes."""
    return Reply(body=result[: len(result) // 2], whole=False)


def midstream(code, framed=True):
    """The rows so far and then an error, as servers send it from version 25.11 on, or before."""

    def fault(result):
        message, tag = _exception(code, "Injected. (INJECTED)"), b"abcdefghijklmnop"
        if not framed:
            return Reply(body=result + message)
        frame = b"\r\n__exception__\r\n%s\r\n%s%d %s\r\n__exception__\r\n" % (tag, message, len(message), tag)
        return Reply(body=result + frame, headers={"X-ClickHouse-Exception-Tag": tag.decode()}, whole=False)

    return fault


@functools.cache
def _session(statements):
    import chdb

    session = chdb.connect(":memory:")
    for statement in statements:
        session.query(statement)
    return session


def _execute(sql, parameters, database, *profiles):
    """In the engine's process. The account's settings come first, and in each profile readonly comes last."""
    statements = [f"USE {database}"]
    for profile in profiles:
        statements += [f"SET {key} = '{profile[key]}'" for key in sorted(profile, key="readonly".__eq__)]
    try:
        return Reply(
            body=_session(tuple(statements)).query(sql, "TabSeparated", params=parameters).bytes() or b""
        )
    except Exception as failure:
        code, text = re.search(r"(?s)Code: (\d+)\. DB::Exception: (.*)", str(failure)).groups()
        return error(code, text)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def do_POST(self):
        options = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get_content_type() == "multipart/form-data":
            form = message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode() + body)
            for part in form.get_payload():
                options[part.get_param("name", header="content-disposition")] = part.get_payload(
                    decode=True
                ).decode()
            body = b""
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        reply = self.server.answer(options.get("query", "") + body.decode(), options, login)
        if reply is RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        else:
            with contextlib.suppress(ConnectionError):  # the client may hang up first
                self._send(reply)
        self.close_connection = reply is RESET or not reply.whole

    do_GET = do_POST

    def _send(self, reply):
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Transfer-Encoding": "chunked"}).items():
            self.send_header(name, value)
        self.end_headers()
        for start in range(0, len(reply.body), 1 << 20):
            chunk = reply.body[start : start + (1 << 20)]
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        if reply.whole:
            self.wfile.write(b"0\r\n\r\n")


class ClickHouseFront(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, setup=""):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._engine = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._setup = setup
        self.reset()

    def reset(self):
        self.account, self.requests, self._faults = {}, [], []

    def fail(self, text, *faults):
        self._faults += [(text, fault) for fault in faults]

    def seen(self, text):
        return [(sql, options) for sql, options in self.requests if text in sql]

    def execute(self, sql):
        """As an administrator."""
        reply = self._engine.submit(_execute, sql, {}, "default").result()
        assert reply.status == 200, reply.body
        return reply.body.decode()

    def answer(self, sql, options, login):
        self.requests.append((sql, options))
        if login != f"{USER}:{PASSWORD}":
            return error(516, "Authentication failed: password is incorrect. (AUTHENTICATION_FAILED)", 403)
        fault = next((pair for pair in self._faults if pair[0] in sql), None)
        if fault:
            self._faults.remove(fault)
            if isinstance(fault[1], Reply):
                return fault[1]
        parameters = {key[6:]: value for key, value in options.items() if key.startswith("param_")}
        settings = {k: v for k, v in options.items() if k not in _TRANSPORT and not k.startswith("param_")}
        database = options.get("database", "default")
        reply = self._engine.submit(_execute, sql, parameters, database, self.account, settings).result()
        return fault[1](reply.body) if fault else reply

    def settings(self, **keys):
        return Database(**{"url": self.url, "user": USER, "password": PASSWORD} | keys)

    def toml(self, name="default"):
        return f'[clickhouse.{name}]\nurl = "{self.url}"\nuser = "{USER}"\npassword = "{PASSWORD}"\n'

    def handle_error(self, request, address):
        """A client that hangs up is part of the tests."""

    def __enter__(self):
        if self._setup:
            self.execute(self._setup)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exc):
        self.shutdown()
        self.server_close()
        self._engine.shutdown()
