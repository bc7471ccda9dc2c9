"""SQL that ClickHouse accepts, but reads otherwise than the database that it was written for.

Mending a query's syntax without these would turn an error into wrong figures. None of them matches its own
output, and none is tried on a query that a person wrote and that works.
"""

import re
from collections.abc import Iterator

from sqlglot import exp

from lastgood.sql.rules.dates import spans_against_intervals
from lastgood.sql.rules.draft import Dialect, Draft, Fix, literal, plain_type
from lastgood.sql.rules.nulls import null_order
from lastgood.sql.rules.syntax import operand_before
from lastgood.sql.tokens import Tokens
from lastgood.sql.tree import Node, Unplaced, called, within

_ALL: tuple[Dialect, ...] = ("mysql", "postgres", "sqlite")
# Name and number of arguments -> in which dialects it means something else, and what that is.
_FALSE_FRIENDS: dict[tuple[str, int], tuple[tuple[Dialect, ...], str]] = {
    ("DAYOFWEEK", 1): (("mysql",), "toDayOfWeek({0}, 3)"),
    ("TIMESTAMPDIFF", 3): (("mysql",), "age('{0}', {1}, {2})"),
    ("STDDEV", 1): (("mysql",), "stddevPop({0})"),
    ("VARIANCE", 1): (("mysql",), "varPop({0})"),
    ("GROUP_CONCAT", 1): (_ALL, "groupConcat(',')({0})"),
    ("FROM_UNIXTIME", 1): (("mysql",), "toDateTime({0})"),
    ("LOG", 1): (("postgres", "sqlite"), "log10({0})"),
    ("REGEXP_REPLACE", 3): (("postgres",), "replaceRegexpOne({0}, {1}, {2})"),
    ("LENGTH", 1): (("postgres", "sqlite"), "lengthUTF8({0})"),
    ("INSTR", 2): (("sqlite",), "positionUTF8({0}, {1})"),
    ("UPPER", 1): (("mysql", "postgres"), "upperUTF8({0})"),
    ("LOWER", 1): (("mysql", "postgres"), "lowerUTF8({0})"),
    ("INITCAP", 1): (("postgres",), "initcapUTF8({0})"),
    ("LEFT", 2): (_ALL, "leftUTF8({0}, {1})"),
    ("RIGHT", 2): (_ALL, "rightUTF8({0}, {1})"),
    ("SUBSTR", 2): (_ALL, "substringUTF8(toString({0}), {1})"),
    ("SUBSTR", 3): (_ALL, "substringUTF8(toString({0}), {1}, {2})"),
    ("SUBSTRING", 2): (_ALL, "substringUTF8({0}, {1})"),
    ("SUBSTRING", 3): (_ALL, "substringUTF8({0}, {1}, {2})"),
}
_MYSQL_SPELLINGS = ("GROUP_CONCAT", "TIMESTAMPDIFF", "DAYOFWEEK")  # these need no other sign of a dialect
_INTEGERS = ("INT", "INTEGER", "BIGINT", "SMALLINT", "SIGNED", "UNSIGNED")
_UNUSUAL = "The query is for another database, and too unusual to check for a change of meaning."


def false_friend(draft: Draft) -> Iterator[Fix]:
    for call in draft.tokens.calls():
        key, arguments = call.name.upper(), draft.arguments(call)
        dialects, template = _FALSE_FRIENDS.get((key, len(arguments)), ((), ""))
        if draft.dialects & {*dialects} or (call.name in _MYSQL_SPELLINGS and template):
            if key == "TIMESTAMPDIFF":
                arguments[0] = arguments[0].strip("'").lower()
            text = template.format(*arguments)
            old = draft.tokens.text(range(call.first, call.last + 1))
            yield Fix(f"wrote {old} as {text}, to keep its meaning", [draft.put(call, text)])


def concat_skips_null(draft: Draft) -> Iterator[Fix]:
    if "postgres" not in draft.dialects:
        return
    for call in draft.tokens.calls("CONCAT"):
        for part, text in zip(call.arguments, draft.arguments(call), strict=True):
            if any("Nullable" in kind for kind in draft.types_in(part)) and not text.startswith("ifNull("):
                yield draft.rewrite(part, f"ifNull(toString({text}), '')")


def like_ignores_case(draft: Draft) -> Iterator[Fix]:
    tokens = draft.tokens
    if not draft.dialects & {"mysql", "sqlite"}:
        return
    for index in tokens.all:
        if tokens[index].key == "LIKE" and tokens[index + 1].kind == "string":
            yield Fix("wrote LIKE as ILIKE, to keep its meaning", [draft.put(index, "ILIKE")])


def lag_gives_null(draft: Draft) -> Iterator[Fix]:
    """Here the row before the first is zero."""
    for call in draft.tokens.calls("LAG", "LEAD"):
        arguments = draft.arguments(call)
        if 0 < len(arguments) < 3 and not arguments[0].startswith("toNullable("):
            edit = draft.put(call.arguments[0], f"toNullable({arguments[0]})")
            yield Fix(f"made {call.name} give NULL where there is no row", [edit])


def narrow_cast(draft: Draft) -> Iterator[Fix]:
    """Here NUMERIC has no decimals, a cast to it cuts where others round, and REAL has seven digits."""
    tokens = draft.tokens
    for index in tokens.all:
        name, sized = tokens[index].key, tokens.call(index)
        rounds = name in _INTEGERS and bool(draft.dialects & {"mysql", "postgres"})
        if not (rounds or name in ("NUMERIC", "DECIMAL", "REAL", "FLOAT")) or (sized and not draft.dialects):
            continue
        cast = _cast_around(tokens, index, sized.last if sized else index)
        if cast is None:
            continue
        whole, value = cast
        text = f"toFloat64({tokens.text(value)})"
        if rounds:
            if not _is_fractional(draft, value):
                continue
            text = f"toInt64(trunc({text} + sign({text}) / 2.0))"
        elif sized and name in ("NUMERIC", "DECIMAL"):
            sizes = draft.arguments(sized)
            decimals = sizes[1] if len(sizes) > 1 else "0"
            text = f"round({text}, {decimals})"
        yield Fix(f"wrote {tokens.text(whole)} as {text}, to keep its digits", [draft.put(whole, text)])


def _cast_around(tokens: Tokens, first: int, last: int) -> tuple[range, range] | None:
    """Given a type's tokens: the whole `value::type` or `CAST(value AS type)`, and the value in it."""
    if tokens[first - 1].key == "::":
        value = operand_before(tokens, first - 1)
        return range(value.start, last + 1), value
    bracket = tokens.mate.get(last + 1, 0)
    if tokens[first - 1].key == "AS" and tokens[bracket - 1].key == "CAST":
        return range(bracket - 1, last + 2), range(bracket + 1, first - 1)
    return None


def _is_fractional(draft: Draft, value: range) -> bool:
    if any(draft.tokens[index].key in ("/", "AVG", "TOFLOAT64") for index in value):
        return True
    return any(re.search("Float|Decimal", kind) for kind in draft.types_in(value))


def decimal_division(draft: Draft) -> Iterator[Fix]:
    """Here 10.00 / 3 is cut to 3.33 before ROUND sees it."""
    if not draft.dialects:
        return
    for select in draft.tree.selects:
        for division in within(select, exp.Div):
            divisor = division.expression
            if "span" in division.meta and "Decimal" in draft.type_of(division):
                edit = draft.put(divisor, f"toFloat64({draft.tree.text(divisor)})")
                yield Fix(f"divided by {edit.text}, to keep the digits", [edit])


def doubt(draft: Draft) -> str | None:
    """A difference of meaning that no rule can settle."""
    try:
        for check in (_unparsed, _whole_division, _mysql_format, _interval_unit, null_order):
            if reason := check(draft):
                return reason
    except (Unplaced, RecursionError):
        if draft.dialects:
            return _UNUSUAL
    return None


def _unparsed(draft: Draft) -> str | None:
    """Divisions and joins are checked on the tree, so without one they cannot be vouched for."""
    if not draft.dialects or draft.tree.selects:
        return None
    if any(token.key in ("/", "JOIN") for token in draft.tokens.items):
        return _UNUSUAL
    return None


def _whole_division(draft: Draft) -> str | None:
    if not draft.dialects & {"postgres", "sqlite"}:
        return None
    for select in draft.tree.selects:
        for division in within(select, exp.Div):
            if _is_whole(draft, division.this) and _is_whole(draft, division.expression):
                return (
                    f"{division.sql('clickhouse')} divides whole numbers. That drops the remainder in this "
                    "query's dialect, but not in ClickHouse. Write intDiv(a, b) or a / toFloat64(b)."
                )
    return None


def _mysql_format(draft: Draft) -> str | None:
    if "mysql" not in draft.dialects:
        return None
    for call in draft.tokens.calls("DATE_FORMAT"):
        if odd := re.search(r"%[cDuUvVxX]", literal(draft.arguments(call)[-1]) or ""):
            return f"{odd[0]} in DATE_FORMAT means something else in ClickHouse than in MySQL."
    return None


def _interval_unit(draft: Draft) -> str | None:
    if any(spans_against_intervals(draft)):
        return "ClickHouse ignores the unit when it compares a span with an INTERVAL. Write a > b + INTERVAL."
    return None


def _is_whole(draft: Draft, node: Node) -> bool:
    """In the query's own dialect, where EXTRACT, and the sum of a bigint, give fractions."""
    if isinstance(node, exp.Literal):
        return node.is_int
    if isinstance(node, exp.Mul | exp.Add | exp.Sub | exp.Mod):
        return _is_whole(draft, node.this) and _is_whole(draft, node.expression)
    if "span" not in node.meta or isinstance(node, exp.Div):
        return False
    if "sqlite" not in draft.dialects:
        if node.find(exp.Extract) or any(called(one).upper() == "DATE_PART" for one in node.walk()):
            return False
        if called(node).lower() == "sum" and "Int64" in draft.type_of(node.expressions[0]):
            return False
    return bool(re.match(r"U?Int\d", plain_type(draft.type_of(node))))
