"""Dates and times in places where other databases convert them. These rules go by the operands' types."""

import re
from collections.abc import Iterator

from sqlglot import exp

from lastgood.sql.lineage import flowing_into
from lastgood.sql.rules.draft import Draft, Fix
from lastgood.sql.tree import Node, called, function_name

_TAKES_A_TIME = re.compile(
    r"(?i)formatDateTime|date_format|date_?(diff|trunc|add|sub|part)|age|dateName|toStartOf\w+|toDayOf\w+"
    r"|(add|subtract)[A-Z]\w+s|toWeek|year|quarter|month|monthname|week|day|dayof\w+|hour|minute|last_day"
)
_SPAN_PARTS = {
    "epoch": "{}",
    "day": "intDiv({}, 86400)",
    "hour": "intDiv({}, 3600) % 24",
    "minute": "intDiv({}, 60) % 60",
}
_AGE_PARTS = {"year": "age('year', {1}, {0})", "month": "age('month', {1}, {0}) % 12"}
_BEFORE_1970 = {"Date": "toDate32({})", "DateTime": "toDateTime64({}, 0)"}
_YEAR_ZERO = re.compile(
    r"(?is)DATE_ADD\(('0000-01-01[ 0:]*'), "
    r"INTERVAL \(?TIMESTAMPDIFF\((YEAR|QUARTER|MONTH|DAY), \1, (.*)\)\) \2\)"
)
# What a date is as a number: MySQL reads all its digits, and SQLite those before the first dash.
_AS_NUMBER: dict[tuple[str | None, str], str] = {
    ("mysql", "Date"): "toYYYYMMDD",
    ("mysql", "DateTime"): "toYYYYMMDDhhmmss",
    ("sqlite", "Date"): "toYear",
    ("sqlite", "DateTime"): "toYear",
}


def _kind(draft: Draft, node: Node) -> str:
    """Date, DateTime, or nothing."""
    if isinstance(node, exp.Interval):
        return ""
    found = re.match("DateTime|Date", draft.plain_type_of(node))
    return found[0] if found else ""


def _differences(draft: Draft) -> Iterator[exp.Sub]:
    for node in draft.tree.find(exp.Sub):
        if _kind(draft, node.expression) and _kind(draft, node.this):
            yield node


def text_as_time(draft: Draft) -> Iterator[Fix]:
    """Other databases take text wherever they take a date."""
    if not draft.is_foreign:
        return
    for value in _used_as_times(draft):
        if re.fullmatch(r"String|Time(64.*)?", draft.plain_type_of(value)):
            yield draft.keep(value, f"toDateTime64({draft.tree.text(value)}, 3)", "to read it as a time")


def _used_as_times(draft: Draft) -> Iterator[Node]:
    """The values that go into a date function, or are compared with a date."""
    tree = draft.tree
    for extract in tree.find(exp.Extract):
        yield extract.expression
    for call in tree.find(exp.Func):
        if _TAKES_A_TIME.fullmatch(called(call)):
            # Any other string is a unit, a format or a zone.
            yield from (one for one in call.expressions if not one.is_string or re.match(r"\d{4}-", one.name))
    for test in tree.find(exp.Predicate):
        if test.args.get("query") or isinstance(test, exp.Exists):
            continue
        sides = [one for one in test.iter_expressions() if not one.is_string]
        if any(_kind(draft, side) for side in sides):
            yield from sides


def unlike_times(draft: Draft) -> Iterator[Fix]:
    """ClickHouse subtracts only times of one type, and takes no fraction of a second from a Date."""
    tree = draft.tree
    for node in _differences(draft):
        if draft.type_of(node):
            continue
        later, earlier = tree.text(node.this), tree.text(node.expression)
        text = f"toDateTime64({later}, 3) - toDateTime64({earlier}, 3)"
        if _kind(draft, node.this) == _kind(draft, node.expression) == "Date":
            text = f"dateDiff('day', {earlier}, {later})"
        yield draft.keep(node, text, "to subtract them")
    for shift in (*tree.find(exp.Add), *tree.find(exp.Sub)):
        start = shift.this
        if not isinstance(shift.expression, exp.Interval) or called(start) == "toDateTime64":
            continue
        if _kind(draft, start) and not draft.type_of(shift):
            yield draft.keep(start, f"toDateTime64({tree.text(start)}, 3)", "to shift it")


def dates_as_numbers(draft: Draft) -> Iterator[Fix]:
    """Neither MySQL nor SQLite counts days when it subtracts dates."""
    if draft.stated not in ("mysql", "sqlite"):
        return
    for node in _differences(draft):
        sides = [
            f"{_AS_NUMBER[draft.stated, _kind(draft, side)]}({draft.tree.text(side)})"
            for side in (node.this, node.expression)
        ]
        yield draft.keep(node, " - ".join(sides), "as the dialect subtracts digits and does not count days")


def _fields(draft: Draft) -> Iterator[tuple[Node, str, Node]]:
    """Each EXTRACT and date_part, with its unit and its value."""
    for node in draft.tree.find(exp.Extract):
        yield node, node.this.name.lower().removesuffix("s"), node.expression
    for call in draft.tree.calls("date_part"):
        yield call, call.expressions[0].name.lower().removesuffix("s"), call.expressions[-1]


def part_of_a_span(draft: Draft) -> Iterator[Fix]:
    """A difference of times is a number of seconds here, and AGE takes a unit."""
    tree = draft.tree
    for node, unit, value in _fields(draft):
        if function_name(value) == "age" and len(value.expressions) in (1, 2) and unit in _AGE_PARTS:
            ends = ["today()", *map(tree.text, value.expressions)][-2:]
            text = _AGE_PARTS[unit].format(*ends)
        elif unit in _SPAN_PARTS and _is_span(draft, value):
            text = _SPAN_PARTS[unit].format(tree.text(value))
        else:
            continue
        edit = draft.put(node, f"toFloat64({text})")
        yield Fix(f"wrote {tree.text(node)} as {edit.text}", [edit], "postgres")


def _is_span(draft: Draft, node: Node) -> bool:
    nodes = [one for one in flowing_into(draft.tree, node) if not isinstance(one, str)]
    averaged = [value for one in nodes if function_name(one) == "avg" for value in one.expressions]
    if any(_is_span(draft, value) for value in averaged):
        return True
    return any(isinstance(one, exp.Sub) and _kind(draft, one.expression) == "DateTime" for one in nodes)


def shown_span(draft: Draft) -> str | None:
    """Why the result is in doubt, if one of its columns is a difference of two times."""
    if draft.stated != "postgres" or not draft.tree.selects:
        return None
    for item in draft.tree.selects[-1].expressions:
        if _is_span(draft, item.unalias()):
            return (
                f"{draft.tree.text(item.unalias())} is an interval in PostgreSQL, but a number of seconds in "
                "ClickHouse. Write EXTRACT(EPOCH FROM ...) around it."
            )
    return None


def mysql_week(draft: Draft) -> Iterator[Fix]:
    if "mysql" not in draft.dialects:
        return
    for node, unit, value in _fields(draft):
        if unit == "week":
            yield draft.keep(node, f"toWeek({draft.tree.text(value)})", "as its weeks start on Sunday")


def units_since_year_zero(draft: Draft) -> Iterator[Fix]:
    """MySQL has no date_trunc, so people add whole months to the year 0, which ClickHouse does not have."""
    for call in draft.tokens.calls("DATE_ADD"):
        if found := _YEAR_ZERO.fullmatch(draft.tokens.text(range(call.first, call.last + 1))):
            yield draft.rewrite(call, f"date_trunc('{found[2].lower()}', {found[3]})", "mysql")


def before_1970(draft: Draft) -> Iterator[Fix]:
    """ClickHouse's Date and DateTime begin on 1970-01-01, and anything earlier becomes that day."""
    tree = draft.tree
    for node in (*tree.find(exp.Cast), *tree.calls("date", "todate")):
        value = node.this if isinstance(node, exp.Cast) else node.expressions[0]
        early = value.is_string and value.name < "1970"
        if (early or draft.plain_type_of(value) == "Date32") and draft.plain_type_of(node) == "Date":
            text = f"'{value.name}'" if early else tree.text(value)
            yield draft.keep(node, f"toDate32({text})", "to reach before 1970")
    for shift in tree.find(exp.Sub):
        step = shift.expression
        if not isinstance(step, exp.Interval):
            continue
        is_decades = re.fullmatch(r"\d\d+ YEARS?", f"{step.name} {step.text('unit')}")
        if is_decades and (wider := _BEFORE_1970.get(draft.plain_type_of(shift.this))):
            yield draft.keep(shift.this, wider.format(tree.text(shift.this)), "to reach before 1970")


def series_of_times(draft: Draft) -> Iterator[Fix]:
    """generate_series in a select list."""
    tokens = draft.tokens
    for call in tokens.calls("GENERATE_SERIES"):
        if len(call.arguments) != 3 or tokens[call.first - 1].key in ("FROM", "JOIN"):
            continue
        first, last, step = draft.arguments(call)
        if found := re.fullmatch(
            r"(?i)(?:interval )?'(\d+) (hour|day|week|month|year)s?'(?:::interval)?", step
        ):
            count, unit = found[1], found[2].lower()
            steps = f"range(0, assumeNotNull(age('{unit}', {first}, {last})) + 1, {count})"
            yield draft.rewrite(call, f"add{unit.title()}s({first}, arrayJoin({steps}))", "postgres")
