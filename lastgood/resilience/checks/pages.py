"""The check for an HTML page that has no </body> or </html>, which the standard lets it leave out."""

import re
from collections import Counter
from html.parser import HTMLParser

from lastgood.resilience.checks.source import Source

_HEAD = {"html", "head", "body", "title", "meta", "link", "base", "style"}
_VOID = "area base br col embed hr img input link meta param source track wbr"
_OPTIONAL = "html head body p li dt dd rt rp optgroup option caption colgroup thead tbody tfoot tr td th"
_NEED_NO_END = set(f"{_VOID} {_OPTIONAL}".split())
_LONGEST_TAG = 20_000_000  # characters; the parser reads an unfinished tag or script again with each chunk


class _Elements(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.open: Counter[str] = Counter()
        self.has_body = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.has_body |= tag not in _HEAD
        if tag not in _NEED_NO_END:
            self.open[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        if self.open[tag]:
            self.open[tag] -= 1

    def handle_data(self, data: str) -> None:
        if not self.has_body and not self.open.total():
            self.has_body = not data.isspace()


def check_unclosed(source: Source) -> None:
    elements = _Elements()
    for chunk in source.chunks():
        elements.feed(chunk)
        if len(elements.rawdata) > _LONGEST_TAG:
            raise ValueError("it opens <html> and never closes it")
    if tag := next((tag for tag, count in elements.open.items() if count), None):
        raise ValueError(f"it opens <{tag}> and never closes it")
    # A minified page is one line. Any other ends its last line, or at least its last tag.
    if "\n" in source.opening and not source.closing.endswith(("\n", ">")):
        raise ValueError("it opens <html>, never closes it, and stops in the middle of a line")
    if re.match(r"<[!/a-zA-Z]|<$", elements.rawdata) or not elements.has_body:
        raise ValueError("it opens <html> and never closes it")
