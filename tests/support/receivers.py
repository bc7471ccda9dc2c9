"""Where notices arrive in tests: a web server and a real SMTP server, both on loopback."""

import email
import email.policy
import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller


class Web:
    """A webhook and a heartbeat monitor."""

    def __init__(self):
        self.taken = []  # (path, JSON body or None), of the requests that it accepted
        self.tries, self.headers = 0, None
        self.status = lambda path, body: 200
        self.answer = lambda status: b""
        self.open = threading.Event()  # clear it, and requests hang
        self.open.set()
        web = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                with suppress(ValueError):  # an upload stays bytes
                    body = json.loads(body or "null")
                web.tries, web.headers = web.tries + 1, self.headers
                web.open.wait()
                if (status := web.status(self.path, body)) == 200:
                    web.taken.append((self.path, body))
                with suppress(ConnectionError):
                    self.send_response(status)
                    answer = web.answer(status)
                    self.send_header("Content-Length", str(len(answer)))
                    self.end_headers()
                    self.wfile.write(answer)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.open.set()
        self._server.shutdown()
        self._server.server_close()

    def toml(self, *paths):
        return f"[notify]\nurls = {[f'json://{self.host}/{path}' for path in paths or ['hook']]}\n"

    def titles(self, path=None):
        return [body["title"] for at, body in self.taken if body and path in (None, at)]

    def texts(self):
        return [body["message"] for _, body in self.taken if body]

    def pings(self):
        return [path for path, body in self.taken if body is None]


class Smtp:
    def __init__(self):
        self.mails = []  # (recipients, message)
        self.unknown = set()  # recipients that it refuses
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self._controller = Controller(self, hostname="127.0.0.1", port=port, server_hostname="localhost")
        self.url = f"mailto://127.0.0.1:{port}?from=night@example.org"

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.unknown:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.mails.append((envelope.rcpt_tos, message))
        return "250 OK"
