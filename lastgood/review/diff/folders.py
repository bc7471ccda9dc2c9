"""Which files of a folder were added, removed and changed. Links are compared, and never followed."""

import filecmp
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from lastgood.review.diff.parts import Budget, Change, Part, tally

_Entry = os.DirEntry[str]


def compare(old: Path, new: Path, budget: Budget) -> tuple[Part, list[str]]:
    """The list, and the names of the plain files that changed."""
    before, after = dict(_files(str(old), "", budget)), dict(_files(str(new), "", budget))
    changes, changed = [], []
    for name in sorted(before.keys() | after.keys()):
        budget.check()
        was, now = before.get(name), after.get(name)
        if not (was and now):
            changes.append(Change(_row(name, was), _row(name, now)))
        elif not _same(was, now):
            changes.append(Change(_row(name, was), _row(name, now), ("bytes",)))
            if not (was.is_symlink() or now.is_symlink()):
                changed.append(name)
    if not changes:
        return Part("same", "the same files"), []
    summary = tally(Counter(change.kind for change in changes), "file")
    return Part("files", summary, columns=("file", "bytes"), key=("file",), changes=changes), changed


def _files(folder: str, prefix: str, budget: Budget) -> Iterator[tuple[str, _Entry]]:
    budget.check()
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            yield from _files(entry.path, f"{prefix}{entry.name}/", budget)
        else:
            yield prefix + entry.name, entry


def _same(old: _Entry, new: _Entry) -> bool:
    if old.is_symlink() or new.is_symlink():
        return _size_or_link(old) == _size_or_link(new)
    # The archive keeps an unchanged file once, so most need no reading.
    return os.path.samestat(old.stat(), new.stat()) or filecmp.cmp(old, new, shallow=False)


def _row(name: str, entry: _Entry | None) -> dict[str, object] | None:
    if entry is None:
        return None
    return {"file": shown_name(name), "bytes": _size_or_link(entry)}


def _size_or_link(entry: _Entry) -> int | str:
    if entry.is_symlink():
        return f"a link to {shown_name(str(Path(entry).readlink()))}"
    return entry.stat().st_size


def shown_name(name: str) -> str:
    """A file's name may hold bytes that are not text."""
    return os.fsencode(name).decode(errors="backslashreplace")
