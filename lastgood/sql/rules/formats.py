"""Other databases' date formats and SQLite's date modifiers, as ClickHouse expressions."""

import re
from collections.abc import Mapping

from lastgood.sql.rules.draft import literal

# No Month or Day without FM: PostgreSQL pads them to nine characters, which few writers intend.
_POSTGRES = {
    "FMMonth": "%M", "FMDay": "%W", "YYYY": "%Y", "IYYY": "%G", "HH24": "%H", "HH12": "%I", "DDD": "%j",
    "Mon": "%b", "Dy": "%a", "YY": "%y", "MM": "%m", "DD": "%d", "HH": "%I", "MI": "%i", "SS": "%S",
    "US": "%f", "AM": "%p", "PM": "%p", "IW": "%V", "ID": "%u", "Q": "%Q",
}  # fmt: skip
_POSTGRES |= {key.lower(): value for key, value in _POSTGRES.items() if key.isupper() and value != "%p"}
_PATTERN = re.compile("|".join([*sorted(_POSTGRES, key=len, reverse=True), r'"[^"%]*"', r"[-/:., _]"]))
MAX_MODIFIERS = 5  # A month's shift repeats the whole expression so far, so the text grows fast.
_WEEK = "leftPad(toString(toWeek({{0}}, {})), 2, '0')"
# For each % letter: ClickHouse's pattern, or an expression where it has none.
SQLITE = {letter: f"%{letter}" for letter in "YmdHSjwuFTRIpGV%"} | {"M": "%i", "W": _WEEK.format(5)}
MYSQL = {letter: f"%{letter}" for letter in "abdfHhIijMmpSsTWwYy%"} | {
    "c": "toString(toMonth({0}))",
    "D": "concat(toString(toDayOfMonth({0})), transform(toDayOfMonth({0}), [1, 2, 3, 21, 22, 23, 31], "
    "['st', 'nd', 'rd', 'st', 'nd', 'rd', 'st'], 'th'))",
    "e": "toString(toDayOfMonth({0}))",
    "k": "toString(toHour(toDateTime({0})))",
    "l": "toString((toHour(toDateTime({0})) + 11) % 12 + 1)",
    "r": "%I:%i:%S %p",
    "U": _WEEK.format(0),
    "u": _WEEK.format(1),
    "V": _WEEK.format(2),
    "v": "%V",
    "X": "toString(intDiv(toYearWeek({0}, 2), 100))",
    "x": "%G",
}
_COMPUTED_SHIFT = re.compile(
    r"(?s)(?:'([-+])' *\|\| *)?(\()?(.+?) *\|\| *' (second|minute|hour|day|month|year)s?'(?(2)\))"
)
_SHIFT = re.compile(r"([-+]?\d+) (second|minute|hour|day|month|year)s?")


def postgres_format(pattern: str) -> str | None:
    pieces = _PATTERN.findall(pattern)
    if "".join(pieces) != pattern:
        return None
    return "".join(_POSTGRES.get(piece, piece.strip('"')) for piece in pieces)


def formatted(value: str, pattern: str, letters: Mapping[str, str]) -> str | None:
    """The value as text, by a pattern in another database's % letters."""
    pieces = [""]  # patterns and expressions in turn
    for piece in re.findall(r"%.?|[^%]+", pattern):
        ours = letters.get(piece[1:]) if piece.startswith("%") else piece
        if ours is None:
            return None
        if piece.startswith("%") and "{0}" in ours:
            pieces += [ours.format(value), ""]
        else:
            pieces[-1] += ours
    pieces[::2] = [one and f"formatDateTime({value}, '{one}')" for one in pieces[::2]]
    texts = [one for one in pieces if one]
    return f"concat({', '.join(texts)})" if len(texts) > 1 else "".join(texts)


def moment(value: str) -> str:
    """Other databases take a string where ClickHouse wants a date."""
    text = literal(value)
    if text is None:
        return value
    if text == "now":
        return "now()"
    if len(text) == len("2025-03-01"):
        return f"toDate({value})"
    return f"toDateTime({value})"


def _shift(modifier: str) -> tuple[str, str]:
    """The amount and the unit of '-7 days' or of '-' || n || ' days'. Both are empty for anything else."""
    if written := _SHIFT.fullmatch((literal(modifier) or "").lower()):
        return str(int(written[1])), written[2]
    if computed := _COMPUTED_SHIFT.fullmatch(modifier):
        sign = "-" if computed[1] == "-" else ""
        return f"{sign}({computed[3]})", computed[4]
    return "", ""


def sqlite_moment(value: str, *modifiers: str) -> str | None:
    if len(modifiers) > MAX_MODIFIERS:
        return None
    value, on_first = moment(value), False
    for written in modifiers:
        modifier = literal(written) or ""
        amount, unit = _shift(written)
        if start := re.fullmatch(r"start of (day|month|year)", modifier.lower()):
            value, on_first = f"toStartOf{start[1].title()}({value})", start[1] != "day"
        elif unit in ("month", "year") and not on_first:
            # From the 31st, SQLite runs over into the next month, where ClickHouse stops at the last day.
            into = f"(toDayOfMonth({value}) - 1)"
            value = f"addDays(add{unit.title()}s(subtractDays({value}, {into}), {amount}), {into})"
        elif unit:
            value = f"add{unit.title()}s({value}, {amount})"
            on_first = on_first and unit in ("month", "year")
        elif weekday := re.fullmatch(r"weekday ([0-6])", modifier):
            value, on_first = f"addDays({value}, ({int(weekday[1]) + 7} - toDayOfWeek({value})) % 7)", False
        elif modifier == "unixepoch":
            value = f"toDateTime({value}, 'UTC')"
        else:
            return None
    return value
