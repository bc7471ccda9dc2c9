"""A CSV file's closing row of totals, which would double every sum."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from lastgood.resilience.checks.tabular import Malformed

_BARE = r"(?i)(grand )?(totals?|sum):?"
_WORDS = r"(?i)\b((sub)?tota(l|ls|le|al|ux)|sum|suma|summe|somme|all|overall|gesamt\w*|razem|ogółem)\b"
_FIGURE = re.compile(r"[-+(\u2212]?\d[\d.,'\u2019\s]*[-)]?")
_ROUNDING = 1e-3  # A spreadsheet adds up more digits than it saves.


def refuse_total(last: list[str], first_rows: list[list[str]], rows: Iterable[list[str]]) -> None:
    """`rows` is the whole file, and is read only if the last row's label leaves a doubt."""
    cells = [cell.strip() for cell in last]
    others = [row for row in first_rows if row != last]
    if not (others and last):
        return
    at = next((at for at, cell in enumerate(cells) if re.search(_WORDS, cell)), 0)
    label = cells[at]
    if any(row[at : at + 1] == last[at : at + 1] for row in others):
        return  # A label that other rows have too is data.
    bare = re.fullmatch(_BARE, label) and not any(cells[:at])
    doubtful = re.search(_WORDS, label) if label else all(map(_FIGURE.fullmatch, filter(None, cells)))
    if bare or (doubtful and _adds_up(cells, rows, least=1 if label else 2)):
        raise Malformed(f"has a last row of totals ({', '.join(last)[:100]}): remove that row")


def _adds_up(last: list[str], rows: Iterable[list[str]], least: int) -> bool:
    """Whether each figure is the sum of `least` or more above it, or one is the sum of too many for chance.

    The second allows for averages beside the sums. Either decimal mark will do.
    """
    readings = [(at, mark) for at, cell in enumerate(last) for mark in ".," if _number(cell, mark)]
    sums, terms = defaultdict[tuple[int, str], float](float), Counter[tuple[int, str]]()
    for row in rows:
        for at, mark in readings:
            if at < len(row) and (value := _number(row[at].strip(), mark)):
                sums[at, mark] += value
                terms[at, mark] += 1
    summed = {
        at: terms[at, mark] - 1
        for at, mark in readings
        if math.isclose(sums[at, mark], 2 * _number(last[at], mark), rel_tol=_ROUNDING)
    }
    return max(summed.values(), default=0) >= (least if summed.keys() == dict(readings).keys() else 4)


def _number(cell: str, mark: str) -> float:
    if not _FIGURE.fullmatch(cell) or cell.count(mark) > 1:
        return 0
    size = float(re.sub(rf"[^\d{mark}]", "", cell).replace(",", "."))
    return -size if re.search(r"[-(\u2212]", cell) else size
