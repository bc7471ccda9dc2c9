"""An appended file is a base plus one part for each slot. This is where the parts are, and moving them."""

import datetime as dt
import mmap
import shutil
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, date, datetime
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct, structs

from lastgood.resilience.suffixes import meaning

MOST_PARTS = 500  # that are remembered; older ones become base
_BLOCK = 1 << 20


class Part(Struct, frozen=True, array_like=True):
    slot: datetime
    date: dt.date
    span: tuple[int, int] | None  # its bytes in the file; None once an edit has made that uncertain
    made: datetime = datetime.min.replace(tzinfo=UTC)  # tells a rerun's part from the one that it replaces


class Layout(Struct, frozen=True):
    parts: tuple[Part, ...] = ()  # oldest slot first
    complete: bool = True  # False if nights older than the first part may be in the base

    def find(self, slot: datetime, day: date | None) -> Part | None:
        """The slot's part. With `day`, that date's only part counts too, whatever its hour."""
        same_day = [part for part in self.parts if part.date == day]
        exact = [part for part in self.parts if part.slot == slot]
        if exact:
            return exact[0]
        return same_day[0] if len(same_day) == 1 and self._was_daily_before(same_day[0]) else None

    def _was_daily_before(self, part: Part) -> bool:
        """If the date before had several parts, this is the first of its date's, and not its only one."""
        earlier = [one.date for one in self.parts if one.date < part.date][-2:]
        return len(set(earlier)) == len(earlier)

    def has_forgotten(self, slot: datetime) -> bool:
        return not self.complete and bool(self.parts) and slot < self.parts[0].slot

    def noting(self, part: Part, day: date | None) -> "Layout":
        """With this part as its night's, at a place that is not known."""
        old = self.find(part.slot, day)
        others = [one for one in self.parts if one != old]
        return _ordered([*others, structs.replace(part, span=None)], self.complete)


def _ordered(parts: list[Part], complete: bool) -> Layout:
    parts = sorted(parts, key=lambda part: part.slot)
    return Layout(tuple(parts[-MOST_PARTS:]), complete and len(parts) <= MOST_PARTS)


class Addition(Struct, frozen=True):
    part: Part
    body: Path
    replaces: Part | None


def put(old: Path | None, layout: Layout, additions: Sequence[Addition], target: Path) -> Layout:
    """Write `old` to `target` with each new part: in place of the one that it replaces, or else by slot."""
    size = old.stat().st_size if old else 0
    placed = sorted((_place(layout, one, size), one.part.slot, at) for at, one in enumerate(additions))
    replaced = {one.replaces for one in additions}
    added, shifts, reached = [], [], 0
    with target.open("wb") as whole:
        for (start, end), _, at in placed:
            _copy(old, reached, start, whole)
            begins = whole.tell()
            with additions[at].body.open("rb") as body:
                shutil.copyfileobj(body, whole)
            added.append(structs.replace(additions[at].part, span=(begins, whole.tell())))
            shifts.append((end, whole.tell() - end))
            reached = end
        _copy(old, reached, size, whole)
    others = [_moved(part, shifts) for part in layout.parts if part not in replaced]
    return _ordered(others + added, layout.complete)


def _place(layout: Layout, new: Addition, size: int) -> tuple[int, int]:
    """The bytes of the old file that it takes the place of."""
    if new.replaces and new.replaces.span:
        return new.replaces.span
    later = [part.span[0] for part in layout.parts if part.span and part.slot > new.part.slot]
    return min(later, default=size), min(later, default=size)


def _moved(part: Part, shifts: Sequence[tuple[int, int]]) -> Part:
    """`shifts` says, in order, by how much all from an old offset on has moved."""
    if part.span is None:
        return part
    by = next((by for offset, by in reversed(shifts) if offset <= part.span[0]), 0)
    return structs.replace(part, span=(part.span[0] + by, part.span[1] + by))


def grown(layout: Layout, size: int, new_size: int) -> Layout:
    """The file has been given its last line's end, which belongs to the part that ends there."""
    parts = [
        structs.replace(part, span=(part.span[0], new_size)) if part.span and part.span[1] == size else part
        for part in layout.parts
    ]
    return Layout(tuple(parts), layout.complete)


def extract(file: Path, span: tuple[int, int], target: Path) -> Path:
    with target.open("wb") as part:
        _copy(file, *span, part)
    return target


def contains(file: Path, other: Path, span: tuple[int, int]) -> bool:
    """Whether the file has the bytes of this span of the other."""
    if not file.stat().st_size or span[0] == span[1]:
        return False
    with _mapped(file) as ours, _mapped(other) as theirs:
        return ours.find(theirs[span[0] : span[1]]) >= 0


def _mapped(file: Path) -> mmap.mmap:
    with file.open("rb") as source:
        return mmap.mmap(source.fileno(), 0, access=mmap.ACCESS_READ)


def without(file: Path, layout: Layout, unwanted: Callable[[Part], bool], target: Path) -> Path:
    """Copy the file, less those of these parts whose place is known."""
    reached = 0
    with target.open("wb") as rest:
        for start, end in sorted(part.span for part in layout.parts if part.span and unwanted(part)):
            _copy(file, reached, start, rest)
            reached = end
        _copy(file, reached, file.stat().st_size, rest)
    return target


def after_edit(layout: Layout, old: Path | None, new: Path) -> Layout:
    """A part keeps its place if all above it, or all below it, is as it was. `old` may be lost."""
    if old is None:
        return Layout(tuple(structs.replace(part, span=None) for part in layout.parts), layout.complete)
    old_size, new_size = old.stat().st_size, new.stat().st_size
    head = _alike(_forwards(old), _forwards(new))
    tail = min(_alike(_backwards(old), _backwards(new)), old_size - head, new_size - head)
    parts = []
    for part in layout.parts:
        if part.span and part.span[1] <= head and _ends_a_line(new, part.span[1]):
            parts.append(part)
        elif part.span and part.span[0] >= old_size - tail:
            moved = _moved(part, [(0, new_size - old_size)])
            assert moved.span
            parts.append(moved if _ends_a_line(new, moved.span[0]) else structs.replace(part, span=None))
        else:
            parts.append(structs.replace(part, span=None))
    return Layout(tuple(parts), layout.complete)


def _copy(file: Path | None, start: int, end: int, target: BinaryIO) -> None:
    if file is None:
        return
    with file.open("rb") as source:
        source.seek(start)
        while start < end and (block := source.read(min(_BLOCK, end - start))):
            target.write(block)
            start += len(block)


def _ends_a_line(file: Path, offset: int) -> bool:
    """Or the file. A part that an edit has run into its neighbour's line is no longer a part."""
    if offset in (0, file.stat().st_size) or meaning(file).compression:  # each stream ends with its line
        return True
    with file.open("rb") as source:
        source.seek(offset - 1)
        return source.read(1) == b"\n"


def _forwards(file: Path) -> Iterator[bytes]:
    with file.open("rb") as source:
        yield from iter(lambda: source.read(_BLOCK), b"")


def _backwards(file: Path) -> Iterator[bytes]:
    with file.open("rb") as source:
        for end in range(file.stat().st_size, 0, -_BLOCK):
            start = source.seek(max(0, end - _BLOCK))
            yield source.read(end - start)[::-1]


def _alike(ours: Iterator[bytes], theirs: Iterator[bytes]) -> int:
    """The number of bytes with which both begin."""
    length = 0
    for one, other in zip(ours, theirs, strict=False):
        if one != other:
            differing = (at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
            return length + next(differing, min(len(one), len(other)))
        length += len(one)
    return length
