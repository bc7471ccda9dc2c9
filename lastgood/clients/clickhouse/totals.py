"""A CSV file's closing row of totals, which would double every sum."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from lastgood.resilience.checks.tabular import Malformed

_NO_NAME = r"(?i)grand totals?:?|totals:?|total:|sum:?"
_WORDS = r"(?i)\b((sub)?tota(l|ls|le|al|ux)|sum|suma|summe|somme|all|overall|gesamt\w*|razem|ogółem)\b"
_FIGURE = re.compile(r"[-+(\u2212]?\d[\d.,'\u2019\s]*[-)]?")
_ROUNDING = 1e-3  # A spreadsheet adds up more digits than it saves.
_BY_CHANCE = 5  # Two or more columns may add up by chance, with no more terms than this in all.
_TERMS_OF_A_LONE_SUM = 4  # Beside figures that are no sums, a sum of fewer terms may be chance.
_DWARFED = 2000  # A figure is no total once the sizes above it come to this many times its own.


def refuse_total(last: list[str], first_rows: list[list[str]], rows: Iterable[list[str]]) -> None:
    """Raise Malformed if a file's last row looks like the totals of the others.

    `rows` is the whole file, and is read only for as long as the last row may be its sum.
    """
    cells = [cell.strip() for cell in last]
    others = [row for row in first_rows if row != last]
    if not (others and last):
        return
    shown = ", ".join(last)[:100]
    at = next((at for at, cell in enumerate(cells) if re.search(_WORDS, cell)), 0)
    named = bool(cells[at]) and not re.search(_WORDS, cells[at])
    figures, summed = _sums(cells, rows, needed=2 if named else 1)
    # A label that other rows have too says nothing.
    own_label = not any(row[at : at + 1] == last[at : at + 1] for row in others)
    if own_label and (_says_total(cells, at, others, summed) or _adds_up(cells, at, figures, summed)):
        raise Malformed(f"has a last row of totals ({shown}): remove that row, or move it up if it is data")
    if len(summed) > 1 and sum(summed.values()) > _BY_CHANCE:
        raise Malformed(
            f"may have a last row of totals ({shown}), as {len(summed)} of its figures are their columns' "
            "sums: remove that row, or move it up if it is data"
        )


def _says_total(cells: list[str], at: int, others: list[list[str]], summed: dict[int, int]) -> bool:
    """Whether the row's label says that it holds totals.

    A bare "Total" could be a company's name, so it also takes a sum, subtotals above, or an unusual gap.
    """
    if any(cells[:at]):
        return False
    if cells[at].lower() != "total":
        return bool(re.fullmatch(_NO_NAME, cells[at]))
    subtotals = any(re.search(r"(?i)total", cell) for row in others for cell in row[at : at + 1])
    gaps = (n for n, cell in enumerate(cells) if not cell)
    gap = any(all("".join(row[n : n + 1]).strip() for row in others) for n in gaps)
    return bool(summed) or subtotals or gap


def _adds_up(cells: list[str], at: int, figures: set[int], summed: dict[int, int]) -> bool:
    """Whether a row with no label, or a word for totals in it, has each figure the sum of those above it.

    Averages may stand beside the sums, so one sum will do if it has too many terms to be chance.
    """
    if re.search(_WORDS, cells[at]):
        least = 1
    elif not cells[at] and all(map(_FIGURE.fullmatch, filter(None, cells))):
        least = 2
    else:
        return False
    if summed.keys() != figures:
        least = _TERMS_OF_A_LONE_SUM
    return max(summed.values(), default=0) >= least


def _sums(last: list[str], rows: Iterable[list[str]], needed: int) -> tuple[set[int], dict[int, int]]:
    """The columns where the last row has a figure, and the number of terms of each that is its column's sum.

    Either decimal mark will do. It gives up once fewer than `needed` columns can be sums.
    """
    readings = {(at, mark): _number(cell, mark) for at, cell in enumerate(last) for mark in ".,"}
    readings = {key: figure for key, figure in readings.items() if figure}
    figures = {at for at, _ in readings}
    sums, sizes = defaultdict[tuple[int, str], float](float), defaultdict[tuple[int, str], float](float)
    terms = Counter[tuple[int, str]]()
    for count, row in enumerate(rows, 1):
        for at, mark in readings:
            if at < len(row) and (value := _number(row[at].strip(), mark)):
                sums[at, mark] += value
                sizes[at, mark] += abs(value)
                terms[at, mark] += 1
        if count % 1000 == 0:
            readings = {
                key: figure for key, figure in readings.items() if sizes[key] < _DWARFED * abs(figure)
            }
        if len({at for at, _ in readings}) < needed:
            return figures, {}
    return figures, {
        at: terms[at, mark] - 1
        for (at, mark), figure in readings.items()
        if math.isclose(sums[at, mark], 2 * figure, rel_tol=_ROUNDING)
    }


def _number(cell: str, mark: str) -> float:
    if not _FIGURE.fullmatch(cell) or cell.count(mark) > 1:
        return 0
    size = float(re.sub(rf"[^\d{mark}]", "", cell).replace(",", "."))
    return -size if re.search(r"[-(\u2212]", cell) else size
