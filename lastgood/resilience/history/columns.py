"""Sums up one column of cells in a few figures."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from zlib import crc32

from msgspec.structs import replace

from lastgood.resilience.history.structs import Column

NULLS = frozenset({"", "NULL", "null", "\\N", "NaN", "nan", "NaT", "<NA>"})
# What programs and spreadsheets write where they have no value.
_PLACEHOLDERS = NULLS | {"NA", "N/A", "n/a", "#N/A", "None", "nil", "<nil>", "undefined", "[object Object]"}
_MAX_GROUPS = 30
_HUGE = 1e100  # a hash such as 12e345 is no number
HIDDEN = "#"  # starts a label that is kept only as a hash
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:$|[ T]\d\d:\d\d)")
_CLOCK = r"(?m)^(?:[\d./-]{6,10}[ T])?(\d\d?):([0-5])\d(?::[\d.]+)? ?([AP]M)?"
_AMOUNT = r"([-+]?)[$€£¥]? ?(\d(?:[\d.,' \xa0]*\d)?) ?[%€]?"
_WORDS = r"[^\W\d_]{1,16}(?:[ ./&'_-]{1,3}[^\W\d_]{1,16})*(?:[ _-]?\d{1,3})?"
_SECRET = r"(?i)pass|pwd|secret|token|key|auth|credential"


def describe(name: str, cells: Iterable[str], weight: float = 1) -> Column:
    """Each cell stands for `weight` rows."""
    counts = Counter(cells)
    rows = counts.total()
    for nothing in [*_PLACEHOLDERS.intersection(counts), *filter(str.isspace, counts)]:
        del counts[nothing]
    filled = counts.total()
    if not filled:
        return Column(name)
    empty, commonest = _short(1 - filled / rows), _short(max(counts.values()) / filled)
    column = Column(name, empty=empty, commonest=commonest)
    numbers = _numbers(counts)
    if len(numbers) * 2 > filled:
        column = replace(column, kind="number", stray=_short(1 - len(numbers) / filled))
        return _with_sizes(column, numbers, weight)
    times = list(filter(_DATE.match, counts))
    timed = sum(counts[time] for time in times)
    if timed * 2 > filled:
        stray = _short(1 - timed / filled)
        return replace(
            column, kind="time", stray=stray, half_hours=_half_hours(times), newest=max(times)[:19]
        )
    return replace(
        column,
        kind="text",
        stray=_short((len(numbers) + timed) / filled),
        typical=_short(sum(len(text) * count for text, count in counts.items()) / filled),
        half_hours=_half_hours(counts),
        groups=_groups(name, counts, rows),
    )


def number(text: str) -> float | None:
    """Also as spreadsheets show it: 1,234.50, 1.234,50, $5 or 12%."""
    try:
        value = float(text)
    except ValueError:
        value = _shown(text)
    return value if abs(value) < _HUGE else None


def _shown(text: str) -> float:
    if not (amount := re.fullmatch(_AMOUNT, text.strip())):
        return math.nan
    digits = re.sub(r"[' \xa0]", "", amount[2])
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?|\d+(\.\d+)?", digits):
        return float(amount[1] + digits.replace(",", ""))
    if re.fullmatch(r"\d+(\.\d{3})*,\d+", digits):
        return float(amount[1] + digits.replace(".", "").replace(",", "."))
    return math.nan


def _numbers(counts: Counter[str]) -> list[float]:
    """One for each cell that holds one."""
    with suppress(ValueError):  # the usual column needs no look at each cell
        numbers = list(map(float, counts.elements()))
        if sum(map(abs, numbers)) < _HUGE:
            return numbers
    numbers = []
    for text, count in counts.items():
        if text[0].isalpha() or _DATE.match(text):  # to find that it is no number would take far longer
            continue
        if (value := number(text)) is not None:
            numbers += [value] * count
    return numbers


def _with_sizes(column: Column, numbers: list[float], weight: float) -> Column:
    sizes = list(map(abs, filter(None, numbers)))
    if not sizes:
        return replace(column, whole=True)
    negatives = sum(value < 0 for value in numbers)
    return replace(
        column,
        typical=_short(math.exp(sum(map(math.log, sizes)) / len(sizes))),
        total=_short(sum(numbers) * weight, 10),
        largest=_short(max(sizes), 6),
        negative=_short(negatives / len(sizes)),
        whole=all(map(float.is_integer, sizes)),
    )


def _half_hours(texts: Iterable[str]) -> int:
    """In how many of the day's half hours some text has a time."""
    if not (lines := "\n".join(text[:30] for text in texts if ":" in text)):
        return 0
    clocks = set(re.findall(_CLOCK, lines))
    return len({(int(hour), tens >= "3", noon) for hour, tens, noon in clocks})


def _groups(name: str, counts: Counter[str], rows: int) -> dict[str, float]:
    if not 1 < len(counts) <= _MAX_GROUPS:
        return {}
    return {_label(name, text): _short(count / rows, 2) for text, count in counts.items()}


def _label(column: str, text: str) -> str:
    """Only a few plain words are kept as they are. Anything else might be a secret, or someone's address."""
    if len(text) <= 32 and re.fullmatch(_WORDS, text) and not re.search(_SECRET, column):
        return text
    return f"{HIDDEN}{crc32(text.encode(errors='replace')) & 0xFFFF:x}"


def _short(value: float, digits: int = 4) -> float:
    """Rounded to so many significant digits, which keeps a stored profile small."""
    return float(f"{value:.{digits}g}")
