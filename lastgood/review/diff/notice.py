"""What changed, in the one line that a decision's notice has room for."""

from collections.abc import Iterator
from contextlib import suppress

from lastgood.errors import Refused
from lastgood.logs import one_line
from lastgood.review.diff import pairs
from lastgood.review.diff.compare import compare, sources
from lastgood.review.diff.parts import Budget, Part
from lastgood.runner.project import Project
from lastgood.storage.ledger.rows import Version
from lastgood.units import count, show_size

SECONDS = 3  # other notices wait meanwhile
MAX_FILE = 50_000_000  # bytes; opening a larger one may take longer than that, and cannot be interrupted
_PARTS, _LENGTH = 4, 500


def summary(project: Project, version: Version) -> str | None:
    """None if nothing came before it. What cannot be compared in time is told by its size."""
    old = pairs.previous(project, version)
    if old is None:
        return None
    said = _sizes(old, version)
    with suppress(Refused, OSError):
        if all(path.stat().st_size <= MAX_FILE for path in sources(project, old, version)):
            said = "; ".join(_summaries(compare(project, old, version, Budget(SECONDS))))
    said = one_line(project.mask(said))
    if len(said) > _LENGTH:
        said = said[:_LENGTH] + "…"
    return f"Against {pairs.name(project, old)}: {said}."


def _summaries(parts: Iterator[Part]) -> Iterator[str]:
    for number, part in enumerate(parts):
        if number == _PARTS:
            yield "and more"
            return
        yield part.headline
        if part.kind == "files":
            return


def _sizes(old: Version, new: Version) -> str:
    if old.records is not None and new.records is not None:
        return f"{count(new.records, 'record')} instead of {old.records:,}; the content was not compared"
    return f"{show_size(new.size)} instead of {show_size(old.size)}; the content was not compared"
