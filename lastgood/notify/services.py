"""Mail, Slack, ntfy, webhooks and the rest, through Apprise."""

import hashlib
import logging
import re
from html import escape
from urllib.parse import quote_plus

from lastgood.errors import UsageError, require
from lastgood.notify.message import Attachment, Message, Unsent, clip
from lastgood.units import show_size

MAX_FILE = 15_000_000  # bytes: encoded, it stays under the 20 to 25 MB that mail servers take
_PATIENCE = 90  # seconds
_EVERYONE = re.compile(r"(?i)@(?=(all|channel|everyone|here|room)\b)")

# Apprise's plugins that take any file, leave out all but pictures, and report success.
_PICTURES_ONLY = {
    "NotifyBlueSky",
    "NotifyDot",
    "NotifyGroupMe",
    "NotifyMastodon",
    "NotifyPushSafer",
    "NotifyPushover",
    "NotifySMSEagle",
    "NotifySparetext",
    "NotifyTwitter",
}
# How Apprise logs HTTP 413, and ntfy's codes for "attachments not allowed" and "attachment too large".
_FILE_REFUSED = re.compile(r"error=(413|40014|41301)\b")
_NTFY_TEXT = 4095  # bytes: ntfy makes a file of a longer message
_NTFY_REQUEST = 7000  # escaped: Apprise makes a file of 8,000 bytes of JSON, and proxies refuse such a URL


class Service:
    def __init__(self, url: str) -> None:
        require("apprise", "notify")
        import apprise

        logging.getLogger("apprise").propagate = False  # its lines quote the URL
        asset = apprise.AppriseAsset(app_id="lastgood", app_desc="lastgood", service_timeout=_PATIENCE)
        self._apprise = apprise.Apprise(asset=asset)
        if not (plugin := apprise.Apprise.instantiate(url, asset=asset)):
            raise UsageError("Apprise does not accept this URL: check its scheme and its parts")
        self._apprise.add(plugin)
        self._plugin, self.name = plugin, str(plugin.service_name)

    @property
    def takes_files(self) -> bool:
        plugin = self._plugin
        kind = type(plugin).__name__
        if kind == "NotifySlack":  # a webhook or a workflow drops them, and reports success
            return bool(vars(plugin)["mode"] == "bot")
        return bool(plugin.attachment_support) and kind != "NotifySignalgrid"

    @property
    def takes_only_pictures(self) -> bool:
        return type(self._plugin).__name__ in _PICTURES_ONLY

    def send(self, message: Message, parts: set[str], stuck: bool = False) -> str | None:
        """Returns why the file was left out, which the text then says too.

        `stuck`: the message keeps failing, so the file may be the cause though the service does not say so.
        """
        file = message.file
        remark = self._obstacle(file) if file else None
        if file is None or remark:
            self._post(message, parts, remark)
            return remark
        try:
            self._post(message, parts, file=file)
            return None
        except Unsent as error:
            if not (stuck or _FILE_REFUSED.search(str(error))):
                raise
        remark = f"{file.name} ({show_size(file.size)}) is not attached: {self.name} refused it."
        self._post_without_file(message, parts, remark)
        return remark

    def _post_without_file(self, message: Message, parts: set[str], remark: str) -> None:
        earlier = set(parts)
        self._post(message, parts, remark)
        # Some services, such as Discord, send the text ahead of the file. Then the text has gone already, the
        # call above sent nothing, and the remark needs a message of its own. That shows in Apprise's marks:
        # it adds one for each recipient that it writes to, and one for the whole.
        if earlier and len(parts - earlier) <= 1:
            parts &= earlier  # so that if this fails too, the next try starts from the file
            self._post(Message(message.title, remark, "warning"), set())

    def _obstacle(self, file: Attachment) -> str | None:
        if not self.takes_files:
            return f"{file.name} is not attached: this {self.name} address takes no files."
        if self.takes_only_pictures and not file.name.lower().endswith((".png", ".jpg", ".jpeg", ".gif")):
            return f"{file.name} is not attached: {self.name} takes only pictures."
        return file.obstacle(MAX_FILE)

    def _track(self, parts: set[str]) -> None:
        """One URL may name many recipients. If one refuses, each retry must not write to the others again."""
        earlier = frozenset(parts)

        def digest(key: object) -> str:
            return hashlib.sha256(repr(key).encode()).hexdigest()[:12]

        # These two are how a plugin asks Apprise, whose own memory ends with the call.
        vars(self._plugin).update(
            is_delivered=lambda key, *_, **__: digest(key) in earlier,
            mark_delivered=lambda key, *_, **__: parts.add(digest(key)),
        )

    def _post(
        self, message: Message, parts: set[str], remark: str | None = None, file: Attachment | None = None
    ) -> None:
        import apprise
        from apprise.attachment.file import AttachFile

        self._track(parts)
        plugin, files = self._plugin, apprise.AppriseAttachment()
        if file:
            files.add(AttachFile(str(file.path), name=file.name))  # type: ignore[no-untyped-call]
        title = clip(message.title, plugin.title_maxlen or 100)
        # Of the services that take HTML, those with short messages are chats, which have no tables.
        if message.html and plugin.resolve_format() == "html" and plugin.body_maxlen > 10_000:
            body, form = message.html + (f"<p>{escape(remark)}</p>" if remark else ""), "html"
        else:
            text = _EVERYONE.sub("@\u200b", "\n\n".join(filter(None, (message.text, remark))))
            body, form = self._fitted(title, text), "text"
        with self._apprise.notify(body, title, message.tone, form, attach=files or None) as result:
            if not result:
                said = dict.fromkeys(entry.message for entry in result.logs())
                raise Unsent(f"{self.name}: {' '.join(said) or 'it gave no answer in time'}")

    def _fitted(self, title: str, text: str) -> str:
        plugin = self._plugin
        room = plugin.body_maxlen - (0 if plugin.title_maxlen else len(title) + 4)
        body = clip(text, max(room, 20))
        if type(plugin).__name__ == "NotifyNtfy":
            while len(body.encode()) > _NTFY_TEXT or len(quote_plus(title + body)) > _NTFY_REQUEST:
                room = room * 9 // 10
                body = clip(text, room)
        return body
