"""Aggregates with an order of their own, which ClickHouse has no syntax for."""

import re
from collections.abc import Iterator

from lastgood.sql.rules.draft import Dialect, Draft, Fix
from lastgood.sql.tokens import Call, Tokens

_JOINERS: dict[str, Dialect | None] = {
    "GROUP_CONCAT": None,
    "STRING_AGG": "postgres",
    "ARRAY_AGG": "postgres",
}


def percentile(draft: Draft) -> Iterator[Fix]:
    """ClickHouse's plain quantile samples, and quantileExact picks another row than PERCENTILE_DISC."""
    tokens = draft.tokens
    for call in tokens.calls("PERCENTILE_CONT", "PERCENTILE_DISC", "MODE"):
        if not tokens.follows(call.last + 1, "WITHIN", "GROUP", "(", "ORDER", "BY"):
            continue
        last = tokens.mate[call.last + 3]
        order = _ordering(tokens, range(call.last + 6, last))
        if not order or len(order[0]) != 1 or tokens[last + 1].key in ("OVER", "FILTER"):
            continue
        (value,), descending = order
        if text := _percentile(tokens, call, value, descending):
            yield draft.rewrite(range(call.first, last + 1), text, "postgres")


def _percentile(tokens: Tokens, call: Call, value: str, descending: bool) -> str | None:
    name, level = call.name.upper(), tokens.text(call.inside)
    if name == "MODE" and not descending:
        counts = f"sumMap([{value}], [toUInt64(1)])"  # sorted by value, so a tie goes to the first
        values, times = f"tupleElement({counts}, 1)", f"tupleElement({counts}, 2)"
        return f"{values}[indexOf({times}, arrayMax({times}))]"
    several = re.fullmatch(r"(?i)ARRAY ?\[([\d., ]+)\]", level)
    if name == "PERCENTILE_CONT" and several and not descending:
        return f"quantilesExactInclusive({several[1]})(toFloat64({value}))"
    if len(call.inside) != 1:
        return None
    if name == "PERCENTILE_CONT":
        if descending:
            level = f"1 - {level}"
        return f"quantileExactInclusive({level})(toFloat64({value}))"
    place = f"greatest(1, toInt64(ceil({level} * count({value}))))"
    return f"arrayElementOrNull({_sorted(f'groupArray({value})', descending)}, {place})"


def ordered_aggregate(draft: Draft) -> Iterator[Fix]:
    """GROUP_CONCAT, STRING_AGG and ARRAY_AGG with ORDER BY or SEPARATOR."""
    tokens = draft.tokens
    for call in tokens.calls(*_JOINERS):
        separator = tokens.find(call.inside, "SEPARATOR")
        order = tokens.find(call.inside, "ORDER", "BY")
        if (separator or order) and (text := _gathered(tokens, call, order, separator)):
            dialect = "mysql" if separator else _JOINERS[call.name.upper()]
            yield draft.rewrite(call, text, dialect)


def _gathered(tokens: Tokens, call: Call, order: int | None, separator: int | None) -> str | None:
    """The call as functions of an array. `order` and `separator` are where those keywords stand."""
    name, start = call.name.upper(), call.inside.start
    distinct = tokens[start].key == "DISTINCT"
    if distinct:
        start += 1
    arguments = [tokens.text(part) for part in tokens.split(range(start, order or separator or call.last))]
    expected = 2 if name == "STRING_AGG" else 1
    if len(arguments) != expected or tokens[call.last + 1].key in ("OVER", "FILTER"):
        return None
    items = f"groupArray({arguments[0]})"
    if order:
        ordering = _ordering(tokens, range(order + 2, separator or call.last))
        if not ordering:
            return None
        items = _array_in_order(arguments[0], *ordering)
    if distinct:
        items = f"arrayDistinct({items})"
    if name == "ARRAY_AGG":
        return items
    between = "','"
    if separator:
        between = tokens.text(range(separator + 1, call.last))
    elif name == "STRING_AGG":
        between = arguments[1]
    return f"arrayStringConcat({items}, {between})"


def _array_in_order(value: str, keys: list[str], descending: bool) -> str:
    if keys == [value]:
        return _sorted(f"groupArray({value})", descending)
    rows = _sorted(f"groupArray(({', '.join(keys)}, {value}))", descending)
    return f"arrayMap(_row -> _row.{len(keys) + 1}, {rows})"


def _sorted(array: str, descending: bool) -> str:
    function = "arrayReverseSort" if descending else "arraySort"
    return f"{function}({array})"


def _ordering(tokens: Tokens, part: range) -> tuple[list[str], bool] | None:
    """The sort keys, and whether they descend. None if their directions differ, or one is a position."""
    keys, directions = [], set()
    for key in filter(None, tokens.split(part)):
        last_word = tokens[key[-1]].key
        directions.add(last_word == "DESC")
        if last_word in ("ASC", "DESC"):
            key = key[:-1]
        keys.append(tokens.text(key))
    if len(directions) != 1 or any(map(str.isdigit, keys)):
        return None
    return keys, directions.pop()
