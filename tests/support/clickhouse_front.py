"""A proxy on loopback before a real ClickHouse server, with faults on demand.

    with ClickHouseFront(setup="CREATE TABLE t ...") as front:
        front.settings()                              # for Config(databases=...); or front.toml()
        front.fail("FROM t", http(503, retry_after=196), RESET)
        front.seen("FROM t")                          # the requests whose SQL holds this, as (sql, options)

fail() gives the next requests whose SQL holds the text one fault each. Both pass over the requests that only
parse or analyse a query.
"""

import contextlib
import socket
import struct
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import urllib3

from lastgood.config.clickhouse import Database
from tests.support.clickhouse_server import PASSWORD, USER, ClickHouseServer

_ANALYSIS = ("DESCRIBE", "EXPLAIN", "SELECT formatQuery")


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


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def do_POST(self):
        options = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {
            name: self.headers[name] for name in ("Authorization", "Content-Type") if name in self.headers
        }

        def forward():
            real = urllib3.request(
                "POST", self.server.real.url + self.path, body=body, headers=headers, retries=False
            )
            kept = {name: value for name, value in real.headers.items() if name.startswith("X-ClickHouse")}
            return Reply(real.status, real.data, kept)

        reply = self.server.answer(options.get("query", "") + body.decode(), options, forward)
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
        self.real = ClickHouseServer(setup)
        self.reset()

    def reset(self):
        self.requests, self._faults = [], []

    def fail(self, text, *faults):
        self._faults += [(text, fault) for fault in faults]

    def seen(self, text):
        return [(sql, options) for sql, options in self.requests if text in sql]

    def answer(self, sql, options, forward):
        if sql.startswith(_ANALYSIS):
            return forward()
        self.requests.append((sql, options))
        fault = next((pair for pair in self._faults if pair[0] in sql), None)
        if not fault:
            return forward()
        self._faults.remove(fault)
        return fault[1] if isinstance(fault[1], Reply) else fault[1](forward().body)

    def settings(self, **keys):
        return Database(**{"url": self.url, "user": USER, "password": PASSWORD} | keys)

    def toml(self, name="default"):
        return f'[clickhouse.{name}]\nurl = "{self.url}"\nuser = "{USER}"\npassword = "{PASSWORD}"\n'

    def handle_error(self, request, address):
        """A client that hangs up is part of the tests."""

    def __enter__(self):
        self.real.__enter__()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exc):
        self.shutdown()
        self.server_close()
        self.real.__exit__()
