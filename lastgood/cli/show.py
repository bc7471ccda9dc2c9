"""Tables, times and outcomes, as a person reads them."""

import shutil
import sys
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lastgood.cli.base import App
from lastgood.logs import one_line
from lastgood.units import count, show_duration

if TYPE_CHECKING:
    from lastgood.runner.project import Project
    from lastgood.storage.ledger.rows import RunRow

_WARNINGS = ("held", "waiting", "missed", "unreachable", "uncopied")
_FAULTS = ("failed", "overdue", "stalled", "missing", "changed", "gap", "outdated", "blocked")
_COLOURS = {
    "succeeded": "green",
    "running": "cyan",
    **dict.fromkeys(_WARNINGS, "yellow"),
    **dict.fromkeys(_FAULTS, "red"),
}


def table(app: App, heads: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """One line a row. On a terminal the last column is cut to fit."""
    cells = [[_cell(app, value) for value in row] for row in [heads, *rows]]
    widths = [max(len(row[column]) for row in cells) for column in range(len(heads) - 1)]
    room = 300  # for the last column
    if sys.stdout.isatty():
        room = max(30, shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths))
    lines = []
    for *row, last in cells:
        if len(last) > room:
            last = last[: room - 1] + "…"
        lines.append("  ".join([*map(_padded, row, widths), last]).rstrip())
    lines[0] = click.style(lines[0], bold=True)
    click.echo("\n".join(lines))


def _cell(app: App, value: object) -> str:
    return "" if value is None else one_line(app.mask(str(value)))


def _padded(cell: str, width: int) -> str:
    """A status also gets its colour."""
    if cell in _COLOURS:
        return click.style(cell.ljust(width), fg=_COLOURS[cell])
    return cell.ljust(width)


def moment(at: datetime | None) -> str:
    if at is None:
        return ""
    return f"{at:%Y-%m-%d %H:%M:%S}" if at.second else f"{at:%Y-%m-%d %H:%M}"


def ago(at: datetime, now: datetime) -> str:
    return f"{show_duration(max(0, round((now - at).total_seconds())))} ago"


def near(path: Path | str) -> str:
    """Relative to the current folder, if it is inside it. An s3:// address stays as it is."""
    if isinstance(path, str):
        return path
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else str(path)


def outcome(project: "Project", run: "RunRow") -> str:
    """What happened, what is safe and what to do."""
    from lastgood.review.runs import output_of, shown_status

    head = f"{run.series} ({run.date}): {shown_status(run, project.now())}"
    if run.attempts > 1:
        head += f" after {count(run.attempts, 'attempt')}"
    if run.status == "succeeded" and run.trigger == "trial":
        said = f"{run.series} ({run.date}): trial. {one_line(run.note or '')}"
        if made := output_of(project, run):
            said += f" It made: {near(Path(made))}"
        return said
    if run.status == "succeeded":
        if run.published and run.output:
            head += f", published {near(project.config.place(run.output))}"
        return f"{head}. {one_line(run.note or '')}".rstrip()
    if run.status == "cancelled":
        return f"{head}."
    if run.error:
        return f"{head}: {run.error.message.rstrip('.')}.\n{run.note or ''}".rstrip()
    return f"{head}: {one_line(run.note)}." if run.note else f"{head}."
