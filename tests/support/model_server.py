"""A scriptable OpenAI-compatible server on loopback.

    with ModelServer(error(429, "Slow down", retry_after=196), "Hello") as server:
        settings = server.settings()        # for Config(models={"default": settings}); or server.toml()
        ...
        server.requests                     # each request's JSON body; also .prompts, .headers, .paths

Each request takes the next step of the script, and the last step repeats. A step is:

* text: a good reply, plain or streamed as the request asks;
* a dict or list: a good reply whose text is that JSON;
* a Response, from completion(), tool_call(), error(), drip() or RESET;
* a function of the request's body that returns any of these. It runs in the request's thread.
"""

import contextlib
import json
import socket
import struct
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from lastgood.config.llm import Model

USAGE = {"prompt_tokens": 100, "completion_tokens": 20}


@dataclass(frozen=True)
class Response:
    """Either a completion's `choice`, or raw `chunks` sent `gap` seconds apart."""

    status: int = 200
    headers: dict = field(default_factory=dict)
    choice: dict | None = None
    usage: dict | None = None
    chunks: object = ()
    gap: float = 0
    cut: bool = False  # hang up after the chunks


RESET = Response(status=0)


def completion(text, finish="stop", usage=USAGE, **message):
    message = {"role": "assistant", "content": text, **message}
    return Response(choice={"index": 0, "message": message, "finish_reason": finish}, usage=usage)


def tool_call(name, arguments):
    """`arguments` as data, or as text to be sent just so."""
    function = {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
    return completion(
        None, "tool_calls", tool_calls=[{"id": "call_1", "type": "function", "function": function}]
    )


def error(status, message="It failed.", code=None, retry_after=None):
    headers = {} if retry_after is None else {"retry-after": str(retry_after)}
    return Response(status, headers, chunks=[json.dumps({"error": {"message": message, "code": code}})])


def event(finish=None, **delta):
    return f"data: {json.dumps({'choices': [{'index': 0, 'delta': delta, 'finish_reason': finish}]})}\n\n"


def stream(*chunks, **options):
    return Response(headers={"content-type": "text/event-stream"}, chunks=chunks, **options)


def drip(filler="\n", first="", content_type="application/json", gap=0.02):
    """A reply that never ends."""
    return Response(headers={"content-type": content_type}, chunks=[first, *[filler] * 100_000], gap=gap)


def _rendered(response, request):
    if response.choice is None:
        return response
    head = {"id": "chatcmpl-test", "model": request.get("model")}
    if not request.get("stream"):
        return Response(chunks=[json.dumps(head | {"choices": [response.choice], "usage": response.usage})])
    message = dict(response.choice["message"])
    text = message.pop("content") or ""
    if "tool_calls" in message:
        message["tool_calls"] = [{"index": n, **call} for n, call in enumerate(message["tool_calls"])]
    half = len(text) // 2
    return stream(
        event(content=text[:half], **message),
        event(content=text[half:]),
        event(response.choice["finish_reason"]),
        f"data: {json.dumps(head | {'choices': [], 'usage': response.usage})}\n\n",
        "data: [DONE]\n\n",
    )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        step = self.server.take(request, self.path, {k.lower(): v for k, v in self.headers.items()})
        step = step(request) if callable(step) else step
        if not isinstance(step, Response):
            step = completion(step if isinstance(step, str) else json.dumps(step))
        self.close_connection = True
        if step is RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
            return
        with contextlib.suppress(ConnectionError):  # the client may hang up first
            self._send(_rendered(step, request))

    def _send(self, response):
        self.send_response(response.status)
        framing = {"transfer-encoding": "chunked", "connection": "close"}
        for name, value in ({"content-type": "application/json"} | response.headers | framing).items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in filter(None, response.chunks):
            data = chunk.encode() if isinstance(chunk, str) else chunk
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            if self.server.stopping.wait(response.gap):
                return
        if not response.cut:
            self.wfile.write(b"0\r\n\r\n")


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, *script, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.base_url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.paths, self.headers = [], [], []
        self.stopping, self._lock = threading.Event(), threading.Lock()
        self.play(*script or ["OK"])

    def play(self, *script):
        """Replace what is left of the script."""
        self._script = list(script)

    def take(self, request, path, headers):
        with self._lock:
            self.requests.append(request)
            self.paths.append(path)
            self.headers.append(headers)
            return self._script.pop(0) if len(self._script) > 1 else self._script[0]

    @property
    def prompts(self):
        """Each request's messages, as one text."""
        return [
            "\n".join(str(turn.get("content") or "") for turn in one["messages"]) for one in self.requests
        ]

    def settings(self, **keys):
        return Model(
            **{"model": "test-model", "base_url": self.base_url, "api_key": "test-key-123456"} | keys
        )

    def toml(self, name="default"):
        """The [llm.NAME] table. More of its keys can follow."""
        return (
            f'[llm.{name}]\nmodel = "test-model"\nbase_url = "{self.base_url}"\napi_key = "test-key-123456"\n'
        )

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exc):
        self.stopping.set()
        self.shutdown()
        self.server_close()
