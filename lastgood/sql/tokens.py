"""SQL text as ClickHouse's lexer sees it, with brackets paired.

The guard rests on this and not on sqlglot, whose idea of where a string or comment ends differs from the
engine's in corners, and which rejects some sound ClickHouse.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from lastgood.sql import words

MAX_LENGTH = 100_000
MAX_DEPTH = 40

_TOKEN = re.compile(
    r"""
      (?P<space>[ \t-\r\x85\xa0\u180e\u2000-\u200d\u2028\u2029\u202f\u205f\u2060\u3000\ufeff]+
              | (?:--|//|\#[ !])[^\n]*)
    | (?P<comment>/\*)
    | (?P<string>'(?:[^'\\]|\\.|'')*+' | \u2018[^\u2019]*\u2019)
    | (?P<quoted>"(?:[^"\\]|\\.|"")*+" | `(?:[^`\\]|\\.|``)*+` | \u201c[^\u201d]*\u201d)
    | (?P<parameter>\{\s*\w+\s*:\s*[A-Za-z][\w(), ]*(?:'[\w/+-]*'[) ]*)?\})
    | (?P<number>(?:0[xX][\da-fA-F]+|0[bB][01]+|\d+(?:_\d+)*(?:\.\d*)?(?:[eE][-+]?\d+)?)(?!\w))
    | (?P<word>\w+)
    | (?P<symbol>->>|->|::|<=>|<=|>=|<>|!=|==|\|\||&&|!?~\*?|@[@>]|\#>>?|[-+*/%=<>()\[\],.;:?^\u2212])
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")


class Unreadable(Exception):
    """The text cannot be split into tokens."""


class Token(NamedTuple):
    kind: str  # string, quoted, parameter, number, word or symbol
    text: str
    start: int
    end: int
    key: str  # a word in capitals, or a symbol; otherwise empty

    @property
    def is_name(self) -> bool:
        return self.kind in ("word", "quoted")

    @property
    def is_operator(self) -> bool:
        """A symbol that something must follow."""
        return self.kind == "symbol" and self.key not in (")", "]")

    @property
    def value(self) -> str:
        """Without its quotes."""
        return self.text[1:-1] if self.kind in ("string", "quoted") else self.text


_NOTHING = Token("", "", 0, 0, "")


def lex(sql: str) -> Iterator[Token]:
    """Every token but spaces and comments."""
    at = 0
    while at < len(sql):
        found = _TOKEN.match(sql, at)
        if not found:
            what = "a quote that is never closed" if sql[at] in "'\"`" else f"the character {sql[at]!r}"
            raise Unreadable(f"{what}, at {sql[at : at + 30]!r}")
        kind, text, at = found.lastgroup or "", found[0], found.end()
        if kind == "comment":
            at = _comment_end(sql, at)
        elif kind != "space":
            yield Token(kind, text, found.start(), at, text.upper() if kind in ("word", "symbol") else "")


def _comment_end(sql: str, at: int) -> int:
    depth = 1
    for mark in _COMMENT_MARK.finditer(sql, at):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    raise Unreadable("a comment that is never closed")


@dataclass(frozen=True)
class Call:
    """`name(...)`. Its parts are ranges of token indexes."""

    name: str
    first: int
    last: int  # the closing bracket
    arguments: tuple[range, ...]

    @property
    def inside(self) -> range:
        return range(self.first + 2, self.last)


class Tokens:
    def __init__(self, sql: str) -> None:
        self.sql = sql
        self.items = list(lex(sql))
        while self.items and self.items[-1].key == ";":
            self.items.pop()
        self.mate: dict[int, int] = {}
        stack: list[int] = []
        for index, token in enumerate(self.items):
            if token.key in ("(", "["):
                stack.append(index)
                if len(stack) > MAX_DEPTH:
                    raise Unreadable(f"brackets nested more than {MAX_DEPTH} deep")
            elif token.key in (")", "]"):
                if not stack or self.items[stack[-1]].key + token.key not in ("()", "[]"):
                    raise Unreadable(f"a {token.key!r} that closes nothing")
                self.mate[stack[-1]], self.mate[index] = index, stack[-1]
                stack.pop()
        if stack:
            raise Unreadable("a bracket that is never closed")
        self.all = range(len(self.items))

    def __getitem__(self, index: int) -> Token:
        """An empty token beyond either end, so that looking around needs no test."""
        return self.items[index] if 0 <= index < len(self.items) else _NOTHING

    def follows(self, index: int, *keys: str) -> bool:
        """Whether these words or symbols stand in a row, starting at `index`."""
        return all(self[index + offset].key == key for offset, key in enumerate(keys))

    def is_keyword(self, index: int, *keys: str) -> bool:
        """ClickHouse reserves no word: `AS where` and `a = where` use it as a name."""
        before = self[index - 1]
        return self[index].key in keys and not (before.is_operator or before.key in words.BEFORE_OPERAND)

    def text(self, part: range) -> str:
        return self.sql[self[part[0]].start : self[part[-1]].end] if part else ""

    def between(self, start: int, end: int) -> range:
        """The tokens in a stretch of the text."""
        first, stop = (bisect_left(self.items, at, key=lambda token: token.start) for at in (start, end))
        return range(first, stop)

    def level(self, part: range) -> Iterator[int]:
        """The tokens of a range, stepping over what is in brackets."""
        index = part.start
        while index < part.stop:
            yield index
            index = max(index, self.mate.get(index, 0)) + 1

    def find(self, part: range, *keys: str) -> int | None:
        return next((index for index in self.level(part) if self.follows(index, *keys)), None)

    def split(self, part: range) -> tuple[range, ...]:
        """Cut a range at the commas that are not in brackets."""
        cuts = [part.start - 1, *(i for i in self.level(part) if self[i].key == ","), part.stop]
        return tuple(range(a + 1, b) for a, b in pairwise(cuts)) if part else ()

    def dotted(self, index: int) -> range:
        """`a.b.c`, starting at `a`."""
        last = index
        while self[last + 1].key == "." and self[last + 2].is_name:
            last += 2
        return range(index, last + 1)

    def call(self, index: int) -> Call | None:
        if not (self[index].is_name and self[index + 1].key == "("):
            return None
        last = self.mate[index + 1]
        return Call(self[index].value, index, last, self.split(range(index + 2, last)))

    def calls(self, *names: str) -> Iterator[Call]:
        """Outermost first. With names, in capitals, only the calls of those."""
        for index in self.all:
            if (not names or self[index].key in names) and (call := self.call(index)):
                yield call


def quote(name: str) -> str:
    """A name as it must be written in a query."""
    if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"
