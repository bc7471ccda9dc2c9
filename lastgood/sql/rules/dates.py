"""Date arithmetic and date text, as other databases do them."""

import re
from collections.abc import Iterator

from sqlglot import exp

from lastgood.sql.rules.draft import Dialect, Draft, Fix, literal
from lastgood.sql.rules.formats import moment, sqlite_moment
from lastgood.sql.tree import within

_UNITS = "second|minute|hour|day|week|month|quarter|year"
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}


def days_between(draft: Draft) -> Iterator[Fix]:
    """JULIANDAY(a) - JULIANDAY(b) in one step: a Julian day is too large a float to keep its seconds."""
    tokens = draft.tokens
    for call in tokens.calls("JULIANDAY"):
        other = tokens.call(call.last + 2) if tokens.follows(call.last + 1, "-", "JULIANDAY") else None
        if not other or {tokens[call.first - 1].key, tokens[other.last + 1].key} & {"*", "/", "%"}:
            continue
        ends = [sqlite_moment(*draft.arguments(one) or ["'now'"]) for one in (other, call)]
        if all(ends) and tokens[call.first - 1].key != "-":
            text = f"(dateDiff('millisecond', {ends[0]}, {ends[1]}) / 86400000.0)"
            whole = range(call.first, other.last + 1)
            yield draft.rewrite(whole, text, "sqlite")


def seconds_between(draft: Draft) -> Iterator[Fix]:
    """TIME_TO_SEC(TIMEDIFF(a, b)) and EXTRACT(EPOCH FROM AGE(a, b))."""
    tokens = draft.tokens
    for call in tokens.calls("TIME_TO_SEC", "EXTRACT"):
        dialect: Dialect
        if tokens.follows(call.first, "TIME_TO_SEC", "(", "TIMEDIFF"):
            dialect, inner = "mysql", tokens.call(call.first + 2)
        elif tokens.follows(call.first + 2, "EPOCH", "FROM", "AGE"):
            dialect, inner = "postgres", tokens.call(call.first + 4)
        else:
            continue
        if inner and inner.last + 1 == call.last and len(inner.arguments) == 2:
            later, earlier = map(moment, draft.arguments(inner))
            yield draft.rewrite(call, f"(dateDiff('millisecond', {earlier}, {later}) / 1000.0)", dialect)


def spans_against_intervals(draft: Draft) -> Iterator[exp.Interval]:
    """In `later - earlier > INTERVAL 2 DAY`, ClickHouse compares a number of seconds with 2."""
    for select in draft.tree.selects:
        for interval in within(select, exp.Interval):
            test = interval.parent
            if isinstance(test, exp.Predicate):
                spans = (one for one in draft.tree.through_aliases(test) if isinstance(one, exp.Sub))
                if any("DateTime" in draft.type_of(one.expression) for one in spans):
                    yield interval


def interval_as_seconds(draft: Draft) -> Iterator[Fix]:
    for interval in spans_against_intervals(draft):
        unit = _SECONDS.get(interval.text("unit").lower().removesuffix("s"))
        test = draft.tree.through_aliases(interval.parent or interval)
        if unit and interval.name.isdigit() and not any(isinstance(one, exp.Div | exp.Mul) for one in test):
            edit = draft.put(interval, str(int(interval.name) * unit))
            yield Fix(f"wrote {draft.tree.text(interval)} as {edit.text}, as the span is in seconds", [edit])


def date_difference(draft: Draft) -> Iterator[Fix]:
    for call in draft.tokens.calls("DATEDIFF", "DATE_DIFF"):
        arguments = draft.arguments(call)
        # Spelt dateDiff, it is ClickHouse's with the unit forgotten, and that takes its ends the other way.
        if len(arguments) == 2 and call.name in ("DATEDIFF", "datediff"):
            later, earlier = map(moment, arguments)
            yield draft.rewrite(call, f"dateDiff('day', {earlier}, {later})", "mysql")
        elif len(arguments) == 3 and re.fullmatch(_UNITS, literal(arguments[0]) or ""):
            start, end = map(moment, arguments[1:])
            if [start, end] != arguments[1:]:
                yield draft.rewrite(call, f"dateDiff({arguments[0]}, {start}, {end})")
        elif len(arguments) == 3 and call.name == "DATE_DIFF" and re.fullmatch(_UNITS, arguments[2].lower()):
            later, earlier = map(moment, arguments[:2])  # BigQuery's order
            yield draft.rewrite(call, f"dateDiff('{arguments[2].lower()}', {earlier}, {later})")


def unit_last(draft: Draft) -> Iterator[Fix]:
    """dateTrunc(time, 'day'), and dateDiff(start, end, 'day'), whose ends are taken to be in our order."""
    for call in draft.tokens.calls("DATEDIFF", "DATETRUNC", "DATE_TRUNC"):
        *rest, unit = draft.arguments(call) or [""]
        unit = unit.strip("'").lower()
        is_difference = call.name == "dateDiff" and len(rest) == 2
        is_truncation = "TRUNC" in call.name.upper() and len(rest) == 1
        if (is_difference or is_truncation) and re.fullmatch(_UNITS, unit) and not literal(rest[0]):
            yield draft.rewrite(call, f"{call.name}('{unit}', {', '.join(rest)})")


def trimmed_name(draft: Draft) -> Iterator[Fix]:
    """TRIM(TO_CHAR(time, 'Day')) shows that the padding is not wanted."""
    tokens = draft.tokens
    for call in tokens.calls("TO_CHAR"):
        is_trimmed = tokens[call.first - 2].key in ("TRIM", "RTRIM")
        if is_trimmed and tokens[call.last - 1].text in ("'Day'", "'Month'"):
            pattern = f"'FM{tokens[call.last - 1].value}'"
            yield Fix(f"read the trimmed format as {pattern}", [draft.put(call.arguments[-1], pattern)])


def text_of_a_date(draft: Draft) -> Iterator[Fix]:
    """SUBSTR(day, 1, 7) and day LIKE '2025-03%', from databases that keep dates as text."""
    tokens = draft.tokens
    for index in tokens.all:
        first = index - 2 if tokens[index - 1].key == "." else index
        cut = tokens[first - 1].key == "(" and tokens[first - 2].key in ("SUBSTR", "SUBSTRING", "LEFT")
        if cut or tokens[index + 1].key in ("LIKE", "ILIKE") or tokens.follows(index + 1, "NOT", "LIKE"):
            home, column = draft.home(tokens[index].value), range(first, index + 1)
            if tokens[index].is_name and home and re.search(r"^(Nullable\()?(Date|U?Int)", home.type):
                text = f"toString({tokens.text(column)})"
                yield Fix(f"read {tokens.text(column)} as text", [draft.put(column, text)])


def midnight(draft: Draft) -> Iterator[Fix]:
    """A Date cannot be compared with '2025-03-01 00:00:00', but it can with a DateTime."""
    if draft.fault is None:
        return
    found = re.search(r"Cannot convert string ('[-\d]{10} [:\d]{8}') to type Date\b", draft.fault.message)
    if not found:
        return
    tokens, time = draft.tokens, found[1]
    places = [i for i in tokens.all if tokens[i].text == time and tokens[i - 1].key != "("]
    if places:
        yield Fix(f"read {time} as a DateTime", [draft.put(i, f"toDateTime({time})") for i in places])


def zulu_time(draft: Draft) -> Iterator[Fix]:
    """A time cannot be compared with '2025-03-01T00:00:00Z'. All at once, as only a run finds some."""
    tokens, edits = draft.tokens, []
    for index in tokens.all:
        found = re.fullmatch(r"'([-\d]{10})[T ]([:.\d]{8,12})(?:Z|\+00(?::00)?)'", tokens[index].text)
        if found and tokens[index - 1].key in ("=", "<", "<=", ">", ">=", "BETWEEN", "AND"):
            text = f"toDateTime64('{found[1]} {found[2]}', 3, 'UTC')"
            edits.append(draft.put(index, text))
    if edits:
        yield Fix("wrote times that name their zone as toDateTime64(..., 'UTC')", edits)
