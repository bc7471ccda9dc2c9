"""`diff`."""

import sys
from collections.abc import Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import click

from lastgood.cli.base import App, command, job_names

if TYPE_CHECKING:
    from lastgood.review.diff.parts import Part

_BATCH = 1000  # lines; the first batch sets the widths of a table's columns
_WIDEST = 40  # a longer cell is printed whole, and pushes its neighbours along


@command("diff")
@click.argument("job", shell_complete=job_names)
@click.argument("old", type=int, required=False)
@click.argument("new", type=int, required=False)
@click.option("--date", "day", metavar="DATE", help="Compare the version of this date [the latest].")
def diff(app: App, job: str, old: int | None, new: int | None, day: str | None) -> None:
    """Show what changed since the night before."""
    from lastgood.errors import UsageError
    from lastgood.review.diff import pairs, wording
    from lastgood.review.diff.compare import compare
    from lastgood.series import named

    app.config.job(job)
    if day and new is not None:
        raise UsageError("Give --date or a second version, not both.")
    project = app.project
    older, newer = pairs.pair(project, named(job), old, new, app.day(day, job) if day else None)
    parts = compare(project, older, newer)
    app.say(f"{job}: {pairs.name(project, older)} → {pairs.name(project, newer)}")
    for number, part in enumerate(parts):
        if number:
            app.say()
        app.say(part.headline)
        if method := wording.method(part):
            app.say(method)
        if app.json:
            _emit(app, part)
            continue
        lines = chain(_table(app, part), (line.text for line in part.lines))
        while batch := list(islice(lines, _BATCH)):
            app.say("\n".join(batch))


def _table(app: App, part: "Part") -> Iterator[str]:
    from rich.cells import cell_len

    from lastgood.review.diff import wording

    def padded(text: str, width: int) -> str:
        if text.isascii():
            return text.ljust(width)
        return text + " " * (width - cell_len(text))  # a Chinese character takes two places, an accent none

    def rows() -> Iterator[list[str]]:
        for change in part.changes if part.columns else ():
            cells = wording.cells(part, change, app.project.mask)
            texts = [cell.text if cell.was is None else f"{cell.was} → {cell.text}" for cell in cells]
            yield [wording.SIGNS[change.kind], *texts]

    rest = rows()
    if not (first := list(islice(rest, _BATCH))):
        return
    first.insert(0, [" ", *part.columns])
    widths = [min(_WIDEST, max(map(cell_len, column))) for column in zip(*first, strict=True)]
    for row in chain(first, rest):
        yield "  ".join(map(padded, row, widths)).rstrip()


def _emit(app: App, part: "Part") -> None:
    """Not app.emit(), which is slow for a million rows, and would turn an exact decimal into text."""
    import msgspec

    from lastgood.review.diff.wording import masked

    encode = msgspec.json.Encoder(decimal_format="number").encode
    where = {name: value for name, value in (("file", part.file), ("table", part.table)) if value}
    for kind, key, old, new in _records(part):
        data = masked({"key": key, "old": old, "new": new, **where}, app.project.mask)
        sys.stdout.buffer.write(encode({"change": kind, **data}) + b"\n")
    sys.stdout.buffer.flush()


def _records(part: "Part") -> Iterator[tuple[str, Any, Any, Any]]:
    """For each change: its kind, its key, the old value and the new."""
    for line in part.lines:
        if line.kind == "added":
            yield line.kind, line.number, None, line.text[1:]
        elif line.kind == "removed":
            yield line.kind, line.number, line.text[1:], None
    for change in part.changes:
        old, new = change.old, change.new
        row = new or old or {}
        if part.kind == "paths":
            yield change.kind, row["path"], old and old["value"], new and new["value"]
        elif part.kind == "rows":
            yield change.kind, {name: row[name] for name in part.key} or None, old, new
        else:
            yield change.kind, row.get("file"), old and old["bytes"], new and new["bytes"]
