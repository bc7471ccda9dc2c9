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
    series: dict[tuple[str, str, str], list[tuple[date, float]]] = {}
    if nights:
        latest = [
            (rank, part, name) for part in nights[-1].profile.parts for rank, name in enumerate(_of(part))
        ]
        latest.sort(key=lambda one: one[0])
        series = {(part.identity, part.name, name): [] for _, part, name in latest[:most]}
    for night in nights:
        for part in night.profile.parts:
            for name, value in _of(part).items():
                if (points := series.get((part.identity, part.name, name))) is not None:
                    points.append((night.date, value))
    drawn = [Figure(table, name, tuple(points)) for (_, table, name), points in series.items()]
    return [one for one in drawn if one.name != "rows" or {value for _, value in one.points} != {1}]


def _of(part: Part) -> dict[str, float]:
    if part.rows is None:
        return {"bytes": part.size}
    totals = {one.name: one.total for one in part.columns if one.kind == "number" and measures(one.name)}
    return {"rows": part.rows, **totals}
