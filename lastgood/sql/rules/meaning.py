"""SQL that ClickHouse accepts, but reads otherwise than the database that it was written for.

Mending a query's syntax without these would turn an error into wrong figures. This file has the
functions of that kind, and the differences that no rule can settle.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from sqlglot import exp

from lastgood.sql.rules.dates import spans_against_intervals
from lastgood.sql.rules.draft import Dialect, Draft, Fix, literal
from lastgood.sql.rules.formats import MYSQL
from lastgood.sql.rules.nulls import null_order
from lastgood.sql.rules.numbers import whole_divisions
from lastgood.sql.rules.text import split_groups
from lastgood.sql.rules.times import shown_span
from lastgood.sql.tokens import Call
from lastgood.sql.tree import Unplaced
from lastgood.sql.types import plain_type
from lastgood.sql.words import word_set

_ALL: tuple[Dialect, ...] = ("mysql", "postgres", "sqlite", "standard")
# Name and number of arguments -> in which dialects it means something else, and what that is.
_FALSE_FRIENDS: dict[tuple[str, int], tuple[tuple[Dialect, ...], str]] = {
    ("DAYOFWEEK", 1): (("mysql",), "toDayOfWeek({0}, 3)"),
    ("TIMESTAMPDIFF", 3): (("mysql",), "age('{0}', {1}, {2})"),
    ("STDDEV", 1): (("mysql",), "stddevPop({0})"),
    ("VARIANCE", 1): (("mysql",), "varPop({0})"),
    ("GROUP_CONCAT", 1): (_ALL, "groupConcat(',')({0})"),
    ("GROUP_CONCAT", 2): (("sqlite",), "groupConcat({1})({0})"),
    ("STRING_AGG", 2): (_ALL, "groupConcat({1})({0})"),
    ("BOOL_AND", 1): (_ALL, "min({0})"),
    ("BOOL_OR", 1): (_ALL, "max({0})"),
    ("LOCATE", 2): (("mysql",), "positionCaseInsensitiveUTF8({1}, {0})"),
    ("POSITION IN", 2): (("postgres", "standard"), "positionUTF8({1}, {0})"),
    ("REVERSE", 1): (_ALL, "reverseUTF8({0})"),
    ("LPAD", 3): (_ALL, "leftPadUTF8({0}, {1}, {2})"),
    ("RPAD", 3): (_ALL, "rightPadUTF8({0}, {1}, {2})"),
    ("FROM_UNIXTIME", 1): (("mysql",), "toDateTime({0})"),
    ("LOG", 1): (("postgres", "sqlite"), "log10({0})"),
    ("REGEXP_REPLACE", 3): (("postgres",), "replaceRegexpOne({0}, {1}, {2})"),
    ("LENGTH", 1): (("postgres", "sqlite", "standard"), "lengthUTF8({0})"),
    ("INSTR", 2): (("sqlite",), "positionUTF8({0}, {1})"),
    ("UPPER", 1): (("mysql", "postgres", "standard"), "upperUTF8({0})"),
    ("LOWER", 1): (("mysql", "postgres", "standard"), "lowerUTF8({0})"),
    ("INITCAP", 1): (("postgres",), "initcapUTF8({0})"),
    ("LEFT", 2): (_ALL, "leftUTF8({0}, {1})"),
    ("RIGHT", 2): (_ALL, "rightUTF8({0}, {1})"),
    ("SUBSTR", 2): (_ALL, "substringUTF8(toString({0}), {1})"),
    ("SUBSTR", 3): (_ALL, "substringUTF8(toString({0}), {1}, {2})"),
    ("SUBSTRING", 2): (_ALL, "substringUTF8({0}, {1})"),
    ("SUBSTRING", 3): (_ALL, "substringUTF8({0}, {1}, {2})"),
}
_MYSQL_SPELLINGS = ("GROUP_CONCAT", "TIMESTAMPDIFF", "DAYOFWEEK")  # these need no other sign of a dialect
_NEED_A_TREE = word_set("/ JOIN ROLLUP CUBE SETS SUM MIN MAX AVG ROUND")
UNUSUAL = "The query is too unusual to check for a change of meaning. Write it in plainer SQL."


def false_friend(draft: Draft) -> Iterator[Fix]:
    """A function that ClickHouse has under the same name, with another meaning."""
    for call in draft.tokens.calls():
        key, arguments = _signature(draft, call)
        dialects, template = _FALSE_FRIENDS.get((key, len(arguments)), ((), ""))
        if not (draft.dialects & {*dialects} or (call.name in _MYSQL_SPELLINGS and template)):
            continue
        if key in ("LENGTH", "REVERSE") and plain_type(draft.types.of_tokens(call.inside)) != "String":
            continue
        if key == "TIMESTAMPDIFF":
            arguments[0] = arguments[0].strip("'").lower()
        if key.startswith("SUBSTR") and arguments[1] == "0" and "mysql" not in draft.dialects:
            arguments[1:] = ["1", *(f"{length} - 1" for length in arguments[2:])]  # 0 is before the first
        yield draft.keep(call, template.format(*arguments), "to keep its meaning")


def sample_variance(draft: Draft) -> Iterator[Fix]:
    if draft.stated != "postgres":
        return
    for call in draft.tokens.calls("VARIANCE"):
        yield draft.rewrite(call.first, "varSamp")


def _signature(draft: Draft, call: Call) -> tuple[str, list[str]]:
    """A call's name and arguments, also for SUBSTRING(a FROM b FOR c) and POSITION(a IN b)."""
    tokens, key = draft.tokens, call.name.upper()
    if key not in ("SUBSTRING", "POSITION") or len(call.arguments) != 1:
        return key, draft.arguments(call)
    words = [index for index in tokens.level(call.inside) if tokens[index].key in ("FROM", "FOR", "IN")]
    parts = [tokens.text(range(a + 1, b)) for a, b in pairwise([call.first + 1, *words, call.last])]
    return ("POSITION IN" if key == "POSITION" else key), parts


def doubt(draft: Draft) -> str | None:
    """A difference of meaning that no rule can settle."""
    try:
        for check in (
            _unparsed,
            _whole_division,
            _mysql_format,
            _interval_unit,
            null_order,
            shown_span,
            split_groups,
        ):
            if reason := check(draft):
                return reason
    except (Unplaced, RecursionError):
        if draft.dialects:
            return UNUSUAL
    return None


def _unparsed(draft: Draft) -> str | None:
    """Most rules read the tree, so without one the query cannot be vouched for."""
    if not draft.dialects or draft.tree.selects:
        return None
    if draft.stated or any(token.key in _NEED_A_TREE for token in draft.tokens.items):
        return UNUSUAL
    return None


def _whole_division(draft: Draft) -> str | None:
    for division in whole_divisions(draft):
        return (
            f"{draft.tree.text(division)} divides whole numbers. That drops the remainder in this "
            "query's dialect, but not in ClickHouse. Write intDiv(a, b) or a / toFloat64(b)."
        )
    if draft.stated in ("postgres", "sqlite") and not all(map(draft.type_of, draft.tree.find(exp.Div))):
        return UNUSUAL
    return None


def _mysql_format(draft: Draft) -> str | None:
    if "mysql" not in draft.dialects:
        return None
    for call in draft.tokens.calls("DATE_FORMAT"):
        pattern = literal(draft.arguments(call)[-1])
        if pattern is None or {*re.findall(r"%(.)", pattern)} - MYSQL.keys():
            return "DATE_FORMAT reads some letters otherwise in ClickHouse. Write the format out, in MySQL's."
    return None


def _interval_unit(draft: Draft) -> str | None:
    if any(spans_against_intervals(draft)):
        return "ClickHouse ignores the unit when it compares a span with an INTERVAL. Write a > b + INTERVAL."
    return None
