"""Two versions' differences, bounded for a page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

from lastgood.masking import common_start
from lastgood.review.diff import compare as comparing
from lastgood.review.diff import wording
from lastgood.review.diff.parts import Budget, Kind, Line, Part, TooLong
from lastgood.review.diff.wording import Cell
from lastgood.storage.ledger.rows import Version
from lastgood.web.pages import project, shown

_PARTS, _COLUMNS = 30, 12
_LINE, _CELL = 2000, 200  # characters
_LEAST = 20  # rows of each part, however many those before it had


@dataclass(frozen=True)
class Section:
    part: Part
    method: str
    columns: list[str]
    rows: list[tuple[Kind, list[Cell]]]
    lines: list[tuple[str, str]]  # each with its class
    cut: bool


@dataclass(frozen=True)
class Diff:
    old: Version
    new: Version
    sections: list[Section]
    cut: bool


def compare(old: Version, new: Version, limit: int, seconds: float) -> Diff:
    """`limit` is in rows or lines. There is no section if the time is up before the first."""
    sections: list[Section] = []
    try:
        for part in comparing.compare(project(), old, new, Budget(seconds)):
            if len(sections) == _PARTS:
                return Diff(old, new, sections, cut=True)
            section = _section(part, max(limit, _LEAST))
            sections.append(section)
            limit -= len(section.rows) + len(section.lines)
    except TooLong:
        return Diff(old, new, sections, cut=True)
    return Diff(old, new, sections, any(section.cut for section in sections))


def _section(part: Part, limit: int) -> Section:
    changes = list(islice(part.changes, limit + 1)) if part.columns else []
    lines = list(islice(part.lines, limit + 1))
    places = _places(part)
    rows = []
    for change in changes[:limit]:
        cells = wording.cells(part, change, project().mask)
        rows.append((change.kind, [_clipped(cells[at]) for at in places]))
    columns = [part.columns[at] for at in places]
    cut = len(changes) + len(lines) > limit
    return Section(part, wording.method(part), columns, rows, list(_lines(lines[:limit])), cut)


def _places(part: Part) -> list[int]:
    """Of a wide table, the key and the columns that changed most come before the others."""
    telling = dict.fromkeys([*part.key, *part.touched, *part.columns])
    wanted = max(_COLUMNS, min(len(part.key) + len(part.touched), 3 * _COLUMNS))
    return sorted(map(part.columns.index, islice(telling, wanted)))


def _clipped(cell: Cell) -> Cell:
    if cell.was is None:
        return Cell(_excerpt(cell.text, "", _CELL))
    return Cell(_excerpt(cell.text, cell.was, _CELL), _excerpt(cell.was, cell.text, _CELL))


def _lines(lines: Sequence[Line]) -> Iterator[tuple[str, str]]:
    """Each with its kind. A long line is cut round where it differs from its counterpart."""
    kinds, blocks = [], []
    for kind, block in groupby(lines, lambda line: line.kind):
        kinds.append(kind)
        blocks.append([shown(line.text) for line in block])
    for at, (kind, texts) in enumerate(zip(kinds, blocks, strict=True)):
        counterparts: Iterator[str] = iter(())
        if kind == "removed" and at + 1 < len(blocks):
            counterparts = iter(blocks[at + 1])
        elif kind == "added" and at > 0:
            counterparts = iter(blocks[at - 1])
        for text in texts:
            sign, other = text[:1], next(counterparts, "")
            yield kind, sign + _excerpt(text[1:], other[1:], _LINE)


def _excerpt(text: str, other: str, width: int) -> str:
    """A long text is cut round the place where it first differs from the other."""
    if len(text) <= width:
        return text
    start = max(0, common_start(text, other) - 40)
    excerpt = text[start : start + width]
    if start > 0:
        excerpt = "…" + excerpt
    if start + width < len(text):
        excerpt += "…"
    return excerpt
