"""The figures of a job over its nights, for a page to draw."""

from collections.abc import Sequence
from datetime import date

from msgspec import Struct

from lastgood.resilience.history.column_checks import measures
from lastgood.resilience.history.structs import Night, Part


class Figure(Struct, frozen=True):
    table: str
    name: str  # "rows", "bytes", or the column whose total this is
    points: tuple[tuple[date, float], ...]


def figures(nights: Sequence[Night], most: int = 6) -> list[Figure]:
    """Those that the latest night has: each table's rows, then its first columns of numbers."""
    if not nights:
        return []
    # Each table's first figure comes before any table's second.
    ranked = [(rank, part, name) for part in nights[-1].profile.parts for rank, name in enumerate(_of(part))]
    ranked.sort(key=lambda entry: entry[0])
    chosen: dict[tuple[str, str, str], list[tuple[date, float]]] = {
        (part.identity, part.name, name): [] for _, part, name in ranked[:most]
    }
    for night in nights:
        for part in night.profile.parts:
            for name, value in _of(part).items():
                if (key := (part.identity, part.name, name)) in chosen:
                    chosen[key].append((night.date, value))
    drawn = [Figure(table, name, tuple(points)) for (_, table, name), points in chosen.items()]
    return [figure for figure in drawn if not _always_one_row(figure)]


def _always_one_row(figure: Figure) -> bool:
    return figure.name == "rows" and {value for _, value in figure.points} == {1}


def _of(part: Part) -> dict[str, float]:
    if part.rows is None:
        return {"bytes": part.size}
    totals = {one.name: one.total for one in part.columns if one.kind == "number" and measures(one.name)}
    return {"rows": part.rows, **totals}
