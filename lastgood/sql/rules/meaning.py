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
    for call in draft.tokens.calls("CONCAT") if "postgres" in draft.dialects else ():
        for part, text in zip(call.arguments, draft.arguments(call), strict=True):
            if any("Nullable" in kind for kind in draft.types_in(part)) and not text.startswith("ifNull("):
                yield draft.rewrite(part, f"ifNull(toString({text}), '')")


def like_ignores_case(draft: Draft) -> Iterator[Fix]:
    tokens = draft.tokens
    for index in tokens.all if draft.dialects & {"mysql", "sqlite"} else ():
        if tokens[index].key == "LIKE" and tokens[index + 1].kind == "string":
            yield Fix(
                "wrote LIKE as ILIKE, to keep its meaning", [draft.put(range(index, index + 1), "ILIKE")]
            )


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
        last = sized.last if sized else index
        rounds = name in _INTEGERS and bool(draft.dialects & {"mysql", "postgres"})
        if not (rounds or name in ("NUMERIC", "DECIMAL", "REAL", "FLOAT")) or (sized and not draft.dialects):
            continue
        if tokens[index - 1].key == "::":
            value = operand_before(tokens, index - 1)
            whole = range(value.start, last + 1)
        elif tokens[index - 1].key == "AS" and tokens[tokens.mate.get(last + 1, 0) - 1].key == "CAST":
            whole = range(tokens.mate[last + 1] - 1, last + 2)
            value = range(whole.start + 2, index - 1)
        else:
            continue
        text = f"toFloat64({tokens.text(value)})"
        if rounds:
            fractional = any(tokens[i].key in ("/", "AVG", "TOFLOAT64") for i in value)
            if not fractional and not any(re.search("Float|Decimal", one) for one in draft.types_in(value)):
                continue
            text = f"toInt64(trunc({text} + sign({text}) / 2.0))"
        elif sized and name in ("NUMERIC", "DECIMAL"):
            text = f"round({text}, {[*draft.arguments(sized), '0', '0'][1]})"
        yield Fix(f"wrote {tokens.text(whole)} as {text}, to keep its digits", [draft.put(whole, text)])


def decimal_division(draft: Draft) -> Iterator[Fix]:
    """Here 10.00 / 3 is cut to 3.33 before ROUND sees it."""
    for select in draft.tree.selects if draft.dialects else ():
        for division in within(select, exp.Div):
            divisor = division.expression
            if "span" in division.meta and "Decimal" in draft.type_of(division):
                edit = draft.put(divisor, f"toFloat64({draft.tree.text(divisor)})")
                yield Fix(f"divided by {edit.text}, to keep the digits", [edit])


def doubt(draft: Draft) -> str | None:
    """A difference of meaning that no rule can settle."""
    try:
        return _difference(draft) or null_order(draft)
    except (Unplaced, RecursionError):
        return _UNUSUAL if draft.dialects else None


def _difference(draft: Draft) -> str | None:
    tree = draft.tree
    if draft.dialects and not tree.selects and any(one.key in ("/", "JOIN") for one in draft.tokens.items):
        return _UNUSUAL
    for select in tree.selects if draft.dialects & {"postgres", "sqlite"} else ():
        for division in within(select, exp.Div):
            if _is_whole(draft, division.this) and _is_whole(draft, division.expression):
                return (
                    f"{division.sql('clickhouse')} divides whole numbers. That drops the remainder in this "
                    "query's dialect, but not in ClickHouse. Write intDiv(a, b) or a / toFloat64(b)."
                )
    for call in draft.tokens.calls("DATE_FORMAT") if "mysql" in draft.dialects else ():
        if odd := re.search(r"%[cDuUvVxX]", literal(draft.arguments(call)[-1]) or ""):
            return f"{odd[0]} in DATE_FORMAT means something else in ClickHouse than in MySQL."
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
