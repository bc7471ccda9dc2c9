"""Functions of MySQL, PostgreSQL and SQLite, and ClickHouse's own with their arguments astray."""

import re
from collections.abc import Callable, Iterator

from lastgood.jobs.sql.rules.draft import Dialect, Draft, Fix, literal
from lastgood.jobs.sql.rules.formats import moment, postgres_format, sqlite_format, sqlite_moment
from lastgood.jobs.sql.tokens import Call

Translate = Callable[..., str | None]
_UNITS = "second|minute|hour|day|week|month|quarter|year"


def _to_char(value: str, pattern: str) -> str | None:
    ours = postgres_format(literal(pattern) or "")
    return f"formatDateTime({value}, '{ours}')" if ours else None


def _parser(function: str) -> Translate:
    def translate(value: str, pattern: str) -> str | None:
        ours = postgres_format(literal(pattern) or "")
        return function.format(f"parseDateTime({value}, '{ours}')") if ours else None

    return translate


def _strftime(pattern: str, *when: str) -> str | None:
    if when and literal(when[0]) and "%" in when[0]:  # DuckDB's order
        pattern, when = when[0], (pattern,)
    value = sqlite_moment(*when or ("'now'",))
    if value and pattern == "'%s'":
        return f"toUnixTimestamp({value})"
    ours = sqlite_format(literal(pattern) or "")
    return f"formatDateTime({value}, '{ours}')" if value and ours else None


def _sqlite(template: str) -> Translate:
    def translate(*when: str) -> str | None:
        value = sqlite_moment(*when or ("'now'",))
        return value and template.format(value)

    return translate


def _date(value: str, *modifiers: str) -> str | None:
    return _sqlite("toDate({})")(value, *modifiers) if modifiers or value == "'now'" else None


# VARIANCE is left out: it is of the population in MySQL, and of a sample in PostgreSQL.
# Name and number of arguments (None for any) -> the dialect that it gives away, and what it is here.
_FUNCTIONS: dict[tuple[str, int | None], tuple[Dialect | None, str | Translate]] = {
    ("UNIX_TIMESTAMP", 0): ("mysql", "toUnixTimestamp(now())"),
    ("UNIX_TIMESTAMP", 1): ("mysql", "toUnixTimestamp({0})"),
    ("DAYNAME", 1): ("mysql", "dateName('weekday', {0})"),
    ("WEEKDAY", 1): ("mysql", "toDayOfWeek({0}, 1)"),
    ("WEEKOFYEAR", 1): ("mysql", "toISOWeek({0})"),
    ("TIME_FORMAT", 2): ("mysql", "DATE_FORMAT({0}, {1})"),
    ("CONVERT_TZ", 3): (
        "mysql",
        lambda t, a, b: f"toTimeZone({t}, {b})" if a in ("'UTC'", "'+00:00'") else None,
    ),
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
        dialect, how = _FUNCTIONS.get((key, len(arguments))) or _FUNCTIONS.get((key, None)) or (None, None)
        is_type = tokens[call.first - 1].key in ("AS", "::") or call.name == "DateTime"
        if how is None or is_type or (not arguments and key in ("STRFTIME", "DATE", "FIELD", "ELT")):
            continue
        if text := how.format(*arguments) if isinstance(how, str) else how(*arguments):
            yield _fix(draft, call, text, dialect)


def _fix(draft: Draft, call: Call, text: str, dialect: Dialect | None) -> Fix:
    old = draft.tokens.text(range(call.first, call.last + 1))
    return Fix(f"wrote {old} as {text}", [draft.put(call, text)], dialect)


def days_between(draft: Draft) -> Iterator[Fix]:
    """Taken as one, since each Julian day alone is too large a number to keep the seconds exact."""
    tokens = draft.tokens
    for call in tokens.calls("JULIANDAY"):
        other = tokens.call(call.last + 2) if tokens.follows(call.last + 1, "-", "JULIANDAY") else None
        if not other or {tokens[call.first - 1].key, tokens[other.last + 1].key} & {"*", "/", "%"}:
            continue
        ends = [sqlite_moment(*draft.arguments(one) or ["'now'"]) for one in (other, call)]
        if all(ends) and tokens[call.first - 1].key != "-":
            text = f"(dateDiff('millisecond', {ends[0]}, {ends[1]}) / 86400000.0)"
            whole = range(call.first, other.last + 1)
            yield Fix(f"wrote {tokens.text(whole)} as {text}", [draft.put(whole, text)], "sqlite")


def date_difference(draft: Draft) -> Iterator[Fix]:
    for call in draft.tokens.calls("DATEDIFF", "DATE_DIFF"):
        arguments = draft.arguments(call)
        # Spelt dateDiff, it is ClickHouse's with the unit forgotten, and that takes its ends the other way.
        if len(arguments) == 2 and call.name in ("DATEDIFF", "datediff"):
            later, earlier = map(moment, arguments)
            yield _fix(draft, call, f"dateDiff('day', {earlier}, {later})", "mysql")
        elif len(arguments) == 3 and re.fullmatch(_UNITS, literal(arguments[0]) or ""):
            if (ends := [*map(moment, arguments[1:])]) != arguments[1:]:
                yield _fix(draft, call, f"dateDiff({arguments[0]}, {ends[0]}, {ends[1]})", None)


def parameters_as_arguments(draft: Draft) -> Iterator[Fix]:
    """quantile(x, 0.9) for quantile(0.9)(x)."""
    tokens = draft.tokens
    for call in tokens.calls():
        parametric = re.fullmatch(r"quantile\w*|topK\w*|histogram|groupArray|groupUniqArray", call.name)
        if not parametric or tokens[call.last + 1].key == "(":
            continue
        arguments = draft.arguments(call)
        levels = [one for one in arguments if re.fullmatch(r"\d*\.?\d+", one)]
        values = [one for one in arguments if one not in levels]
        if levels and len(values) == 1 + call.name.endswith("If") + ("Weighted" in call.name):
            yield _fix(draft, call, f"{call.name}({', '.join(levels)})({', '.join(values)})", None)


def parameters_swapped(draft: Draft) -> Iterator[Fix]:
    """quantile(x)(0.9)."""
    tokens = draft.tokens
    for call in tokens.calls():
        after = call.last + 1
        if call.name.startswith(("quantile", "topK")) and tokens[after].key == "(":
            second = range(after + 1, tokens.mate[after])
            if len(second) == 1 and tokens[second[0]].kind == "number" and tokens[call.first + 2].is_name:
                edits = [
                    draft.put(call.inside, tokens.text(second)),
                    draft.put(second, tokens.text(call.inside)),
                ]
                yield Fix(f"gave {call.name} its level first and its column second", edits)
