"""Keeping secrets out of what is stored and shown."""

import re
from collections.abc import Iterable
from itertools import takewhile
from operator import eq
from typing import Any

MASK = "***"
_FRAGMENT = 8  # characters of a secret that are enough to tell it by
_BESIDE_A_CUT = 4  # and that are enough where a text was cut
# A quote, a bracket or the text's end after 20 characters with no quote: libraries cut there with no mark.
_LONG_QUOTATION_ENDS = r"""(['")]|$)(?<=[^'"]{19}.)"""

_WORD = r"""(?:'[^'\n]{1,200}'|"[^"\n]{1,200}"|[^\s"']+)"""
# Credentials that give themselves away by their shape. A pattern is tried only on text that has its clue,
# for speed. Its group is kept, and what follows the group is masked.
_SHAPES = (
    (":", r"(://[^\s/:@\"']{0,200}:)[^\s/\"']{1,500}(?=@)"),
    (
        "=",
        r"(?i)([?&;](?:[\w-]{0,30}(?:password|token|secret|signature)|api[-_]?key|key|sig|pass)=)[^\s&\"']+",
    ),
    ("=", rf"(?i)(--(?:[\w-]{{0,30}}-)?(?:password|passphrase|secret|token|api-?key)=){_WORD}"),
    ("=", rf"((?:PASSWORD|PASSPHRASE|_PWD|SECRET|TOKEN|(?:API|ACCESS|SECRET)_KEY)=){_WORD}"),
    (":", r"(?i)(authorization[\"']?: ?[\"']?(?:bearer|basic) )[\w.~+/=-]+"),
    ("/bot", r"(/bot)\d+(?::|%3A)[\w-]+"),
)


class Masker:
    """Replaces known secrets, and anything shaped like a credential, in text or JSON-like data."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self.secrets = sorted(secrets, key=len, reverse=True)
        # Parts of these are masked too. Of a URL that is only the path, since a host is no secret.
        self._private = [re.sub(r"^.*://[^/]*", "", secret) for secret in self.secrets]

    def __call__(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, MASK)
        for clue, shape in _SHAPES:
            if clue in text:
                text = re.sub(shape, rf"\1{MASK}", text)
        if self.secrets and ("..." in text or "…" in text):
            text = self._round_cuts(text, r"(…|\.{3,})", _BESIDE_A_CUT)
        return text

    def _round_cuts(self, text: str, mark: str, least: int) -> str:
        """Mask the start of a secret before each mark, its end after one, and its middle between two."""
        parts = re.split(mark, text)
        for at in range(0, len(parts), 2):
            part, cut_before, cut_after = parts[at], at > 0, at < len(parts) - 1
            if cut_before and cut_after and len(part) >= least and self._is_in_a_secret(part):
                part = MASK
            if cut_after and (size := _overlap(part, self._private, least)):
                part = part[:-size] + MASK
            if cut_before and (size := _overlap(_backwards(part), map(_backwards, self._private), least)):
                part = MASK + part[size:]
            parts[at] = part
        return "".join(parts)

    def _is_in_a_secret(self, part: str) -> bool:
        return any(part in secret for secret in self._private)

    def excerpt(self, text: str) -> str:
        """For a message that quotes other text and cuts it short, perhaps in the middle of a secret."""
        text = self._round_cuts(self(text), "(…)", 1)  # lastgood's own mark, so a cut for certain
        text = self._round_cuts(text, _LONG_QUOTATION_ENDS, _BESIDE_A_CUT)
        for secret in self._private:
            if len(secret) > _FRAGMENT:
                text = _mask_starts(text, secret)
                text = _backwards(_mask_starts(_backwards(text), _backwards(secret)))  # and so its ends
        return text

    def deep(self, value: Any) -> Any:
        if isinstance(value, dict):
            if isinstance(message := value.get("message"), str):
                value = value | {"message": self.excerpt(message)}
            return {self(str(key)): self.deep(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.deep(item) for item in value]
        return value if value is None or isinstance(value, int | float) else self(str(value))


def _backwards(text: str) -> str:
    return text[::-1]


def _mask_starts(text: str, secret: str) -> str:
    """Wherever the secret's first characters stand, mask them and as much of its rest as follows."""
    head, *rests = text.split(secret[:_FRAGMENT])
    tails = [rest[common_start(rest, secret[_FRAGMENT:]) :] for rest in rests]
    return MASK.join([head, *tails])


def common_start(one: str, other: str) -> int:
    """How many characters the two have in common before they first differ."""
    return len(list(takewhile(bool, map(eq, one, other))))


def _overlap(text: str, secrets: Iterable[str], least: int) -> int:
    """The most characters, if `least` or more, with which the text ends and a secret begins."""
    most = 0
    for secret in filter(None, secrets):
        end = text[-len(secret) :]
        at = end.find(secret[:least])
        while at >= 0 and not secret.startswith(end[at:]):
            at = end.find(secret[:least], at + 1)
        if at >= 0:
            most = max(most, len(end) - at)
    return most
