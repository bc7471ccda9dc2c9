"""Mail, Slack, ntfy, webhooks and the rest, through Apprise."""

import hashlib
import logging
import re
from html import escape

from lastgood.errors import UsageError, require
from lastgood.notify.message import Message, Unsent, clip

MAX_FILE = 15_000_000  # bytes: encoded, it stays under the 20 to 25 MB that mail servers take
_PATIENCE = 90  # seconds
_EVERYONE = re.compile(r"(?i)@(?=(all|channel|everyone|here|room)\b)")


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

    def send(self, message: Message, parts: set[str]) -> None:
        import apprise

        self._track(parts)
        plugin, files, remark = self._plugin, apprise.AppriseAttachment(), None
        if file := message.file:
            refusal = None if plugin.attachment_support else f"{self.name} takes no files."
            if not (remark := refusal or file.obstacle(MAX_FILE)):
                from apprise.attachment.file import AttachFile

                files.add(AttachFile(str(file.path), name=file.name))  # type: ignore[no-untyped-call]
        title = clip(message.title, plugin.title_maxlen or 100)
        # Of the services that take HTML, those with short messages are chats, which have no tables.
        if message.html and plugin.resolve_format() == "html" and plugin.body_maxlen > 10_000:
            body, form = message.html + (f"<p>{escape(remark)}</p>" if remark else ""), "html"
        else:
            text = _EVERYONE.sub("@\u200b", "\n\n".join(filter(None, (message.text, remark))))
            room = plugin.body_maxlen - (0 if plugin.title_maxlen else len(title) + 4)
            body, form = clip(text, max(room, 20)), "text"
        with self._apprise.notify(body, title, message.tone, form, attach=files or None) as result:
            if not result:
                said = dict.fromkeys(entry.message for entry in result.logs())
                raise Unsent(f"{self.name}: {' '.join(said) or 'it gave no answer in time'}")
