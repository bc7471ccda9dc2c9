"""Functions of MySQL, PostgreSQL and SQLite."""

import re
from collections.abc import Callable, Iterator

from lastgood.sql.rules.draft import Dialect, Draft, Fix, literal
from lastgood.sql.rules.formats import MYSQL, SQLITE, formatted, moment, postgres_format, sqlite_moment

Translate = Callable[..., str | None]


def _to_char(value: str, pattern: str) -> str | None:
    ours = postgres_format(literal(pattern) or "")
    return f"formatDateTime({value}, '{ours}')" if ours else None


def _parser(function: str) -> Translate:
    def translate(value: str, pattern: str) -> str | None:
        ours = postgres_format(re.sub(r"(?<!FM)Month", "FMMonth", literal(pattern) or ""))
        return function.format(f"parseDateTime(trimBoth({value}), '{ours}')") if ours else None

    return translate


def _strftime(pattern: str, *when: str) -> str | None:
    if when and literal(when[0]) and "%" in when[0]:  # DuckDB's order
        pattern, when = when[0], (pattern,)
    value = sqlite_moment(*when or ("'now'",))
    if value and pattern == "'%s'":
        return f"toUnixTimestamp({value})"
    return value and formatted(value, literal(pattern) or "%", SQLITE)


def _sqlite(template: str) -> Translate:
    def translate(*when: str) -> str | None:
        value = sqlite_moment(*when or ("'now'",))
        return value and template.format(value)

    return translate


def _date(value: str, *modifiers: str) -> str | None:
    if not modifiers and value != "'now'":  # ClickHouse's own date(x) will do
        return None
    return _sqlite("toDate({})")(value, *modifiers)


def _convert_tz(value: str, source: str, target: str) -> str | None:
    if source not in ("'UTC'", "'+00:00'"):
        return None
    if offset := re.fullmatch(r"'([-+])(\d\d?):(\d\d)'", target):
        return f"addMinutes(toTimeZone({value}, 'UTC'), {offset[1]}{int(offset[2]) * 60 + int(offset[3])})"
    return f"toTimeZone({value}, {target})"


# VARIANCE is left out: it is of the population in MySQL, and of a sample in PostgreSQL.
# Name and number of arguments (None for any) -> the dialect that it gives away, and what it is here.
_FUNCTIONS: dict[tuple[str, int | None], tuple[Dialect | None, str | Translate]] = {
    ("UNIX_TIMESTAMP", 0): ("mysql", "toUnixTimestamp(now())"),
    ("UNIX_TIMESTAMP", 1): ("mysql", "toUnixTimestamp({0})"),
    ("DAYNAME", 1): ("mysql", "dateName('weekday', {0})"),
    ("WEEKDAY", 1): ("mysql", "toDayOfWeek({0}, 1)"),
    ("WEEKOFYEAR", 1): ("mysql", "toISOWeek({0})"),
    ("TIME_FORMAT", 2): ("mysql", "DATE_FORMAT({0}, {1})"),
    ("CONVERT_TZ", 3): ("mysql", _convert_tz),
    ("ADDDATE", 2): ("mysql", lambda day, n: f"addDays({day}, {n})" if n.isdigit() else None),
    ("SUBDATE", 2): ("mysql", lambda day, n: f"subtractDays({day}, {n})" if n.isdigit() else None),
    ("FIELD", None): ("mysql", lambda value, *among: f"indexOf([{', '.join(among)}], {value})"),
    ("ELT", None): ("mysql", lambda place, *among: f"arrayElementOrNull([{', '.join(among)}], {place})"),
    ("FIND_IN_SET", 2): ("mysql", "indexOf(splitByChar(',', {1}), {0})"),
    ("TO_CHAR", 2): ("postgres", _to_char),
    ("TO_DATE", 1): (None, "toDate({0})"),
    ("TO_DATE", 2): ("postgres", _parser("toDate({})")),
    ("TO_TIMESTAMP", 1): ("postgres", "toDateTime({0})"),
    ("TO_TIMESTAMP", 2): ("postgres", _parser("{}")),
    ("MAKE_DATE", 3): ("postgres", "makeDate({0}, {1}, {2})"),
    ("SPLIT_PART", 3): ("postgres", "if(isNull({0}), NULL, splitByString({1}, assumeNotNull({0}))[{2}])"),
    ("STRPOS", 2): ("postgres", "positionUTF8({0}, {1})"),
    ("BTRIM", 1): ("postgres", "trimBoth({0})"),
    ("STRING_TO_ARRAY", 2): ("postgres", "splitByString({1}, {0})"),
    ("ARRAY_LENGTH", 1): (None, "CARDINALITY({0})"),
    ("ARRAY_LENGTH", 2): ("postgres", lambda items, axis: f"CARDINALITY({items})" if axis == "1" else None),
    ("ARRAY_CONTAINS", 2): (None, "has({0}, {1})"),
    ("ARRAYCONTAINS", 2): (None, "has({0}, {1})"),
    ("ARRAYLENGTH", 1): (None, "CARDINALITY({0})"),
    ("EVERY", 1): ("postgres", "min({0})"),
    ("LOG", 2): (None, "(ln({1}) / ln({0}))"),
    ("STRFTIME", None): ("sqlite", _strftime),
    ("DATE", None): ("sqlite", _date),
    ("DATETIME", None): ("sqlite", _sqlite("toDateTime({})")),
    ("TIME", 1): (None, "formatDateTime({0}, '%T')"),
    ("UNIXEPOCH", None): ("sqlite", _sqlite("toUnixTimestamp({})")),
    ("JULIANDAY", None): ("sqlite", _sqlite("(toUnixTimestamp(toDateTime({})) / 86400.0 + 2440587.5)")),
    ("TOTAL", 1): ("sqlite", "toFloat64(ifNull(sum({0}), 0))"),
    ("IIF", 3): (None, "if({0}, {1}, {2})"),
    ("MAX", 2): ("sqlite", "greatest({0}, {1})"),
    ("MIN", 2): ("sqlite", "least({0}, {1})"),
    ("CONVERT", 2): ("mysql", "CAST({0} AS {1})"),
    ("PERCENTILE", 2): (None, "quantileExactInclusive({1})(toFloat64({0}))"),
    ("APPROX_PERCENTILE", 2): (None, "quantile({1})({0})"),
    ("NVL", 2): (None, "ifNull({0}, {1})"),
    ("ISNULL", 2): (None, "ifNull({0}, {1})"),
    ("LEN", 1): (None, "lengthUTF8({0})"),
    ("GETDATE", 0): (None, "now()"),
    ("APPROX_COUNT_DISTINCT", 1): (None, "uniq({0})"),
    ("COUNT_DISTINCT", 1): (None, "uniqExact({0})"),
}


def foreign_function(draft: Draft) -> Iterator[Fix]:
    tokens = draft.tokens
    for call in tokens.calls():
        key, arguments = call.name.upper(), draft.arguments(call)
        row = _FUNCTIONS.get((key, len(arguments))) or _FUNCTIONS.get((key, None))
        is_type = tokens[call.first - 1].key in ("AS", "::") or call.name == "DateTime"
        if row is None or is_type or (not arguments and key in ("STRFTIME", "DATE", "FIELD", "ELT")):
            continue
        dialect, translation = row
        translate = translation.format if isinstance(translation, str) else translation
        if text := translate(*arguments):
            yield draft.rewrite(call, text, dialect)


def date_modifiers(draft: Draft) -> Iterator[Fix]:
    """ClickHouse accepts date('2025-06-30', '-1 month'), and ignores the modifier."""
    for call in draft.tokens.calls("DATE"):
        if len(call.arguments) > 1 and (text := _date(*draft.arguments(call))):
            yield draft.rewrite(call, text, "sqlite")


def mysql_format(draft: Draft) -> Iterator[Fix]:
    """ClickHouse has MySQL's two functions, but reads some of the letters otherwise."""
    for call in draft.tokens.calls("DATE_FORMAT", "STR_TO_DATE"):
        arguments = draft.arguments(call)
        pattern = literal(arguments[1]) if len(arguments) == 2 else None
        if not pattern:
            continue
        if call.name.upper() == "STR_TO_DATE":  # %d and %m want two digits here
            lenient = re.sub(r"%[dm](?=[^%\d])", lambda found: {"%d": "%e", "%m": "%c"}[found[0]], pattern)
            yield draft.keep(call.arguments[1], f"'{lenient}'", "to read one digit too")
            continue
        differs = any(MYSQL.get(piece[1]) != piece for piece in re.findall(r"%.", pattern))
        if differs and (text := formatted(moment(arguments[0]), pattern, MYSQL)):
            yield draft.keep(call, text, "to keep MySQL's format")


def padded_name(draft: Draft) -> Iterator[Fix]:
    """PostgreSQL pads Month and Day to nine characters. Few intend that, so it takes a stated dialect."""
    if draft.stated != "postgres":
        return
    for call in draft.tokens.calls("TO_CHAR"):
        *values, pattern = draft.arguments(call) or [""]
        texts = []
        for piece in filter(None, re.split(r"(?<!FM)(Month|Day)", literal(pattern) or "")):
            if piece in ("Month", "Day"):
                texts.append(f"rightPad(TO_CHAR({', '.join(values)}, 'FM{piece}'), 9)")
            else:
                texts.append(f"TO_CHAR({', '.join(values)}, '{piece}')")
        if any(text.startswith("rightPad") for text in texts):
            yield draft.rewrite(call, f"concat({', '.join(texts)})")
