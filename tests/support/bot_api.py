"""A strict stand-in for Telegram's Bot API on loopback, written from its documented limits."""

import email
import html
import json
import random
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

TOKEN = "123456:Zq8-stand-in_Token0123456789abcdefghi"
CHAT, USER, STRANGER = -4001, 7001, 6666
_BOT = {"id": 123456, "is_bot": True, "first_name": "Night", "username": "night_bot"}
_TAGS = {"b", "i", "u", "s", "code", "pre", "blockquote"}


class Refusal(Exception):
    def __init__(self, status, description, **parameters):
        self.status, self.description, self.parameters = status, description, parameters


def _units(text):
    return len(text.encode("utf-16-le")) // 2


def plain(markup):
    """What the reader sees. Stricter than Telegram, which lets a bare & or > through."""
    opened, text = [], ""
    for n, part in enumerate(re.split(r"(<[^<>]*>)", markup)):
        if n % 2 == 0 and not re.search(r"[<>]|&(?!(lt|gt|amp|quot|#\d+);)", part):
            text += html.unescape(part)
        elif n % 2 and part[1:-1] in _TAGS:
            opened.append(part[1:-1])
        elif not (opened and part == f"</{opened.pop()}>"):
            raise Refusal(400, f"Bad Request: can't parse entities: {part[:30]!r}")
    if opened:
        raise Refusal(400, "Bad Request: can't parse entities: Can't find end tag")
    return text


class Message:
    def __init__(self, number, chat):
        self.id, self.chat = number, chat
        self.text, self.rows, self.file, self.edits = "", [], None, 0

    @property
    def buttons(self):
        return [button["text"] for row in self.rows for button in row]

    def data(self, label):
        return next(button["callback_data"] for row in self.rows for button in row if button["text"] == label)


class BotApi:
    def __init__(self):
        self.messages, self.calls = [], []
        self.answers = {}  # by the id of the tap
        self.violations = []  # requests that Telegram would refuse for their content
        self.faults = {}  # method -> what its next calls meet: a Refusal, or a function to call first
        self.chats, self.moved, self.webhook = {CHAT, USER, STRANGER}, {}, ""
        self.conflicts, self.pending, self.handed = 0, [], set()
        self._next_update, self._polls, self._taps = random.Random(0).randrange(10**8), 0, {}
        self._changed, self._closed = threading.Condition(), False
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._server.shutdown()
        self._server.server_close()

    def toml(self, chat=CHAT, users=(USER,)):
        known = f"chat_id = {chat}\n" if chat else ""
        return (
            f'[telegram]\ntoken = "{TOKEN}"\napi_url = "{self.url}"\n{known}allowed_users = {list(users)}\n'
        )

    def find(self, words):
        return next((one for one in reversed(self.messages) if words in one.text), None)

    # What people do.

    def push(self, **content):
        with self._changed:
            self._next_update += 1
            self.pending.append(update := {"update_id": self._next_update, **content})
            self._changed.notify_all()
        return update

    def replay(self, update):
        with self._changed:
            self.pending.append(update)
            self._changed.notify_all()

    def idle_week(self):
        self._next_update = 5

    def say(self, text, user=USER, chat=CHAT, **more):
        return self.push(message={**_head(900_000, chat), "from": _user(user), "text": text, **more})

    def tap(self, message, label=None, user=USER, data=None, chat=None, age=0):
        """The data need not match a button, as with a real client."""
        self._taps[tap := str(len(self._taps) + 1)] = age
        about = {"id": tap, "from": _user(user), "chat_instance": "1", "data": data or message.data(label)}
        return self.push(callback_query={**about, "message": _head(message.id, chat or message.chat)})

    def answer(self, update):
        return self.answers.get(update["callback_query"]["id"])

    # The methods.

    def serve(self, token, method, given):
        if token != TOKEN:
            raise Refusal(401, "Unauthorized")
        self.calls.append(method)
        if self.faults.get(method):
            if isinstance(fault := self.faults[method].pop(0), Refusal):
                raise fault
            fault()
        if not hasattr(self, f"_{method}"):
            raise Refusal(404, "Not Found")
        with self._changed:
            return getattr(self, f"_{method}")(given)

    def _require(self, condition, description):
        if not condition:
            self.violations.append(description)
            raise Refusal(400, f"Bad Request: {description}")

    def _getMe(self, given):
        return _BOT

    def _setMyCommands(self, given):
        return True

    def _getWebhookInfo(self, given):
        return {"url": self.webhook, "has_custom_certificate": False, "pending_update_count": 0}

    def _getChat(self, given):
        gifts = (
            "unlimited_gifts",
            "limited_gifts",
            "unique_gifts",
            "premium_subscription",
            "gifts_from_channels",
        )
        more = {
            "accent_color_id": 0,
            "max_reaction_count": 1,
            "accepted_gift_types": dict.fromkeys(gifts, False),
        }
        return _head(0, self._chat(given))["chat"] | more

    def _getUpdates(self, given):
        if self.webhook:
            raise Refusal(409, "Conflict: can't use getUpdates method while webhook is active")
        self._polls = mine = self._polls + 1
        self._changed.notify_all()
        offset = int(given.get("offset", 0))

        def ready():
            self.pending[:] = [one for one in self.pending if one["update_id"] >= offset]
            return self.pending or self._polls != mine or self._closed

        self._changed.wait_for(lambda: self._polls != mine or ready(), int(given.get("timeout", 0)))
        if self._polls != mine:
            self.conflicts += 1
            raise Refusal(409, "Conflict: terminated by other getUpdates request")
        self.handed |= {one["update_id"] for one in self.pending[:100]}
        return self.pending[:100]

    def _chat(self, given):
        if (chat := int(given["chat_id"])) in self.moved:
            text = "Bad Request: group chat was upgraded to a supergroup chat"
            raise Refusal(400, text, migrate_to_chat_id=self.moved[chat])
        if chat not in {*self.chats, *self.moved.values()}:
            raise Refusal(400, "Bad Request: chat not found")
        return chat

    def _content(self, given):
        try:
            text = plain(given["text"]) if given.get("parse_mode") == "HTML" else given["text"]
        except Refusal as refusal:
            self.violations.append(refusal.description)
            raise
        self._require(text.strip(), "message text is empty")
        self._require(_units(text) <= 4096, "message is too long")
        rows = json.loads(given.get("reply_markup", "{}")).get("inline_keyboard", [])
        self._require(sum(map(len, rows)) <= 100 and all(len(row) <= 8 for row in rows), "too many buttons")
        sizes = (len(button["callback_data"].encode()) for row in rows for button in row)
        self._require(all(0 < size <= 64 for size in sizes), "BUTTON_DATA_INVALID")
        return text, rows

    def _sendMessage(self, given):
        message = Message(len(self.messages) + 1, self._chat(given))
        message.text, message.rows = self._content(given)
        self.messages.append(message)
        return _head(message.id, message.chat)

    def _sendDocument(self, given):
        message = Message(len(self.messages) + 1, self._chat(given))
        message.file = given["document"]
        self._require(0 < len(message.file[1]) <= 50 * 2**20, "file must be non-empty and under 50 MB")
        self.messages.append(message)
        return _head(message.id, message.chat)

    def _editMessageText(self, given):
        place, content = (self._chat(given), int(given["message_id"])), self._content(given)
        if not (message := next((one for one in self.messages if (one.chat, one.id) == place), None)):
            raise Refusal(400, "Bad Request: message to edit not found")
        if content == (message.text, message.rows):
            raise Refusal(400, "Bad Request: message is not modified")
        (message.text, message.rows), message.edits = content, message.edits + 1
        return _head(message.id, message.chat)

    def _answerCallbackQuery(self, given):
        tap, text = given["callback_query_id"], given.get("text", "")
        self._require(_units(text) <= 200, "MESSAGE_TOO_LONG")
        if tap in self.answers or self._taps.get(tap, 999) > 15:
            raise Refusal(
                400, "Bad Request: query is too old and response timeout expired or query ID is invalid"
            )
        self.answers[tap] = text
        return True


def _user(number):
    return {"id": number, "is_bot": False, "first_name": "Ada <b>" if number == USER else "Someone"}


def _head(number, chat):
    kind = {"type": "group", "title": "On call"} if chat < 0 else {"type": "private"}
    return {"message_id": number, "date": int(time.time()), "chat": {"id": chat, **kind}}


def _fields(kind, body):
    if not kind.startswith("multipart/"):
        return dict(parse_qsl(body.decode()))
    found = {}
    for part in email.message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + body).get_payload():
        name, content = part.get_param("name", header="content-disposition"), part.get_payload(decode=True)
        found[name] = (part.get_filename(), content) if part.get_filename() else content.decode()
    return found


def _handler(api):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            token, _, method = self.path.removeprefix("/bot").partition("/")
            try:
                given = _fields(self.headers.get("Content-Type", ""), body)
                status, reply = 200, {"ok": True, "result": api.serve(token, method, given)}
            except Refusal as refusal:
                status = refusal.status
                reply = {"ok": False, "error_code": status, "description": refusal.description}
                reply |= {"parameters": refusal.parameters} if refusal.parameters else {}
            # A proxy's error page is not JSON, and quotes the URL.
            data = f"<h1>Cannot reach {self.path}</h1>" if status == 502 else json.dumps(reply)
            try:
                self.send_response(status)
                self.send_header("Content-Length", str(len(data.encode())))
                self.end_headers()
                self.wfile.write(data.encode())
            except ConnectionError:
                pass  # the bot was killed

        def log_message(self, *_):
            pass

    return Handler
