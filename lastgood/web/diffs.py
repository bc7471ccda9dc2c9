"""Two versions' differences, bounded for a page."""

from dataclasses import dataclass

from lastgood.errors import Refused
from lastgood.review import diff
from lastgood.runner import archives
from lastgood.storage.ledger.rows import Version
from lastgood.web.pages import project, shown

_WIDTH = 2000  # characters of one line


@dataclass(frozen=True)
class Diff:
    old: Version
    new: Version
    lines: list[tuple[str, str]]  # each with its class
    cut: bool


def predecessor(version: Version) -> Version | None:
    """The good version before it; for one that is held, what approval would replace."""
    try:
        return diff.pair(project(), version.series, new=version.id)[0]
    except Refused:
        return None


def compare(old: Version, new: Version, limit: int) -> Diff:
    lines = list(diff.diff(project(), old, new, limit + 1))
    single = not archives.path(project(), new).is_dir()
    # One file's two heading lines say what the page's heading says.
    start = 2 if single and lines and lines[0].startswith("--- ") else 0
    return Diff(old, new, [_classed(line, single) for line in lines[start:limit]], len(lines) > limit)


def _classed(line: str, single: bool) -> tuple[str, str]:
    heading = not single and line.startswith(("--- version ", "+++ version "))
    text = shown(line)
    kind = "hunk" if heading else {"+": "added", "-": "removed", "@": "hunk"}.get(line[:1], "")
    return kind, text if len(text) <= _WIDTH else f"{text[:_WIDTH]}…"
