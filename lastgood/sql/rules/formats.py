"""Other databases' date formats and SQLite's date modifiers, as ClickHouse expressions."""

import re

from lastgood.sql.rules.draft import literal

# No Month or Day without FM: PostgreSQL pads them to nine characters, which few writers intend.
_POSTGRES = {
    "FMMonth": "%M", "FMDay": "%W", "YYYY": "%Y", "IYYY": "%G", "HH24": "%H", "HH12": "%I", "DDD": "%j",
    "Mon": "%b", "Dy": "%a", "YY": "%y", "MM": "%m", "DD": "%d", "HH": "%I", "MI": "%i", "SS": "%S",
    "US": "%f", "AM": "%p", "PM": "%p", "IW": "%V", "ID": "%u", "Q": "%Q",
}  # fmt: skip
_POSTGRES |= {key.lower(): value for key, value in _POSTGRES.items() if key.isupper() and value != "%p"}
_PATTERN = re.compile("|".join([*sorted(_POSTGRES, key=len, reverse=True), r'"[^"%]*"', r"[-/:., _]"]))
MAX_MODIFIERS = 5  # each may repeat the expression so far
_SQLITE = {"M": "i"} | {letter: letter for letter in "YmdHSjwuFTRIpGV%"}
_SHIFT = re.compile(r"([-+]?\d+) (second|minute|hour|day|month|year)s?")


def postgres_format(pattern: str) -> str | None:
    pieces = _PATTERN.findall(pattern)
    if "".join(pieces) != pattern:
        return None
    return "".join(_POSTGRES.get(piece, piece.strip('"')) for piece in pieces)


def sqlite_format(pattern: str) -> str | None:
    if any(letter not in _SQLITE for letter in re.findall(r"%(.?)", pattern)):
        return None
    return re.sub(r"%(.)", lambda found: "%" + _SQLITE[found[1]], pattern)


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


def sqlite_moment(value: str, *modifiers: str) -> str | None:
    if len(modifiers) > MAX_MODIFIERS:
        return None
    value, on_first = moment(value), False
    for modifier in (literal(one) or "" for one in modifiers):
        shift = _SHIFT.fullmatch(modifier.lower())
        if start := re.fullmatch(r"start of (day|month|year)", modifier.lower()):
            value, on_first = f"toStartOf{start[1].title()}({value})", start[1] != "day"
        elif shift and shift[2] in ("month", "year") and not on_first:
            # From the 31st, SQLite runs over into the next month, where ClickHouse stops at the last day.
            into = f"(toDayOfMonth({value}) - 1)"
            value = f"addDays(add{shift[2].title()}s(subtractDays({value}, {into}), {int(shift[1])}), {into})"
        elif shift:
            value = f"add{shift[2].title()}s({value}, {int(shift[1])})"
            on_first = on_first and shift[2] in ("month", "year")
        elif weekday := re.fullmatch(r"weekday ([0-6])", modifier):
            value, on_first = f"addDays({value}, ({int(weekday[1]) + 7} - toDayOfWeek({value})) % 7)", False
        elif modifier == "unixepoch":
            value = f"toDateTime({value}, 'UTC')"
        else:
            return None
    return value
