"""A browser's tabs on a site's page. With SCREENSHOTS=FOLDER, each look() leaves a picture there."""

import os
from pathlib import Path

WIDTHS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 375, "height": 700}}


class Screen:
    def __init__(self, server, window, visit, name):
        self._server, self._window, self._visit, self._name = server, window, visit, name
        self._origin = f"http://127.0.0.1:{server.port}"
        self._visitor, self._errors, self._looks = None, [], 0

    def open(self, url, **options):
        """A new tab, signed in, which agrees to each confirmation and keeps its words in `tab.asked`."""
        if not self._visitor:
            self._visitor = self._visit(**options)
            self._server.app = self._visitor.app
        tab = self._window.new_page()
        tab.asked = []
        tab.on("dialog", lambda dialog: (tab.asked.append(dialog.message), dialog.accept()))
        tab.on("pageerror", lambda error: self._errors.append(error))
        tab.goto(f"{self._origin}{url}{'&' if '?' in url else '?'}token={self._visitor.token}")
        return tab

    def go(self, tab, url):
        tab.goto(self._origin + url)

    def look(self, tab):
        """Nothing may be wider than the window."""
        self._looks += 1
        if folder := os.environ.get("SCREENSHOTS"):
            tab.screenshot(path=Path(folder, f"{self._name}-{self._looks}.png"))
        assert tab.evaluate("document.documentElement.scrollWidth") <= tab.viewport_size["width"]

    def close(self):
        for tab in self._window.pages:
            tab.close()
        self._window.clear_cookies()
        assert not self._errors
