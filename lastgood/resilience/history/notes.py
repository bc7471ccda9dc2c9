"""Compares a file of notes that a job has rewritten with the one that it replaces."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from lastgood.resilience.checks.source import Source
from lastgood.resilience.history.structs import Finding
from lastgood.resilience.history.wording import finding, percent
from lastgood.units import show_size

_MAX_TEXT = 8_000_000  # characters that are compared; past them only the size is
_WORTH_KEEPING = 300  # characters
_MUCH = 0.5
_REST = r"(?:rest|remainder|remaining|previous|existing|earlier|other|older|everything else)"
_LEFT = r"(?:unchanged|omitted|truncated|the same|as before|as above|kept|preserved|here|continues?)"
_OPENS = r"\W*(?:\.\.\.|…|[\[(<])\W*"
# A short line that stands in for text: in brackets, beside an ellipsis, or saying nothing else.
_ELISION = (
    rf"(?=.*(?:\.\.\.|…)|\W*[\[(<](?![ xX]\])).*\b{_REST}\b.*\b{_LEFT}\b.*"
    rf"|\W*(?:the )?{_REST}(?: of(?: the)?)?(?: \w+){{0,3}} (?:unchanged|omitted|the same|as before)\W*"
    rf"|{_OPENS}(?:unchanged|truncated|snip|same as (?:before|above)|omitted)(?: for brevity)?\W*"
    rf"|{_OPENS}(?:the )?(?:rest of (?:the )?|existing |previous )\w+\W*"
)


def findings(old: Path, new: Path, earlier_kept: Sequence[float]) -> tuple[list[Finding], float]:
    """Also the share of `old` that `new` keeps. `earlier_kept` has those of earlier nights, oldest first."""
    before, after = _text(old), _text(new)
    if before is None or after is None:
        return [], 1.0
    kept = _kept(before, after)
    if len(before) >= _MAX_TEXT:
        kept = min(1, _size(new) / _size(old))
    found = []
    if line := _elision(before, after):
        message = f'the new text says "{line}" in place of text that it left out'
        found.append(finding("elided", None, message))
    elif kept < _MUCH and len(before) >= _WORTH_KEEPING and not _written_anew(earlier_kept, before, after):
        sizes = f"{show_size(_size(old))} became {show_size(_size(new))}"
        found.append(
            finding("lost", None, f"the new text keeps {percent(kept)} of what it replaces: {sizes}")
        )
    return found, round(kept, 3)


def _files(path: Path) -> list[Path]:
    paths = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [file for file in paths if file.is_file()]


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in _files(path))


def _text(path: Path) -> str | None:
    """Of a file, or of all in a folder. None if there is only binary data."""
    sources = list(map(Source, _files(path)))
    texts = [source for source in sources if "\0" not in source.opening]
    if sources and not texts:
        return None
    chunks, length = [], 0
    for chunk in chain.from_iterable(chain(source.chunks(), "\n") for source in texts):
        chunks.append(chunk)
        length += len(chunk)
        if length >= _MAX_TEXT:
            break
    return "".join(chunks)


def _phrases(text: str) -> Iterator[int]:
    """Pairs of words, which outlast reordering, rewrapping and a light edit."""
    words = re.findall(r"[\u3040-\u9fff]|\w+", text[:1_000_000].casefold())
    return map(hash, zip(words, islice(words, 1, None), strict=False))


def _kept(before: str, after: str) -> float:
    """The share of `before` that is still in `after`."""
    # Whole lines that are still there need no closer look.
    old_lines, new_lines = set(before.splitlines()), set(after.splitlines())
    gone = "\n".join(line for line in before.splitlines() if line not in new_lines)
    phrases = set(_phrases(gone))
    if not phrases:
        return 1.0
    added = "\n".join(line for line in after.splitlines() if line not in old_lines)
    lost = len(phrases.difference(_phrases(added))) / len(phrases)
    return 1 - lost * len(gone) / len(before)


def _elision(before: str, after: str) -> str | None:
    """A new line such as "(rest unchanged)", where old lines have gone."""
    old_lines, new_lines = set(before.splitlines()), after.splitlines()
    if old_lines.issubset(new_lines):
        return None
    added = (line.strip() for line in new_lines if len(line) <= 120 and line not in old_lines)
    return next((line for line in added if re.fullmatch(_ELISION, line, re.IGNORECASE)), None)


def _written_anew(earlier_kept: Sequence[float], before: str, after: str) -> bool:
    """Whether this job usually replaces its notes whole, so that losing the old text is no news.

    Not if the file has grown to far more than the job writes: then it holds someone else's text.
    """
    recent = earlier_kept[-7:]
    anew = sum(kept < _MUCH for kept in recent)
    return anew * 2 >= max(len(recent), 1) and len(after) * 4 > len(before)
