"""Tables, times and outcomes, as a person reads them."""

import shutil
import sys
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lastgood.cli.base import App
from lastgood.logs import one_line, printable
from lastgood.units import count, show_duration

if TYPE_CHECKING:
    from lastgood.runner.project import Project
    from lastgood.storage.ledger.rows import RunRow

_COLOURS = {
    "succeeded": "green",
    "running": "cyan",
    "held": "yellow",
    "waiting": "yellow",
    "missed": "yellow",
    "unreachable": "yellow",
    "uncopied": "yellow",
}
_COLOURS |= dict.fromkeys(
    ("failed", "overdue", "stalled", "missing", "changed", "gap", "outdated", "blocked"), "red"
)


def table(app: App, heads: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """One line a row. On a terminal the last column is cut to fit."""
    cells = [
        [" ".join(printable(app.mask("" if cell is None else str(cell))).split()) for cell in row]
        for row in [heads, *rows]
    ]
    widths = [max(len(row[column]) for row in cells) for column in range(len(heads) - 1)]
    room = (
        max(30, shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths))
        if sys.stdout.isatty()
        else 300
    )
    lines = []
    for number, (*row, last) in enumerate(cells):
        padded = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        styled = [
            click.style(cell, fg=_COLOURS[cell.strip()]) if cell.strip() in _COLOURS else cell
            for cell in padded
        ]
        line = "  ".join([*styled, last if len(last) <= room else last[: room - 1] + "…"]).rstrip()
        lines.append(line if number else click.style(line, bold=True))
    click.echo("\n".join(lines))


def moment(at: datetime | None) -> str:
    return f"{at:%Y-%m-%d %H:%M}{f':{at:%S}' if at.second else ''}" if at else ""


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
        made = output_of(project, run)
        return f"{run.series} ({run.date}): trial. {one_line(run.note or '')}" + (
            f" It made: {near(Path(made))}" if made else ""
        )
    if run.status == "succeeded":
        if run.published and run.output:
            head += f", published {near(project.config.place(run.output))}"
        return f"{head}. {one_line(run.note or '')}".rstrip()
    if run.status == "cancelled":
        return f"{head}."
    if run.error:
        return f"{head}: {run.error.message.rstrip('.')}.\n{run.note or ''}".rstrip()
    return f"{head}: {one_line(run.note)}." if run.note else f"{head}."
