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
        last, level = tokens.mate[call.last + 3], tokens.text(call.inside)
        order = _ordering(tokens, range(call.last + 6, last))
        if not order or len(order[0]) != 1 or tokens[last + 1].key in ("OVER", "FILTER"):
            continue
        (value,), descending = order
        name, several = call.name.upper(), re.fullmatch(r"(?i)ARRAY ?\[([\d., ]+)\]", level)
        if name == "MODE" and not descending:
            counts = f"sumMap([{value}], [toUInt64(1)])"  # sorted by value, so a tie goes to the first
            values, times = f"tupleElement({counts}, 1)", f"tupleElement({counts}, 2)"
            text = f"{values}[indexOf({times}, arrayMax({times}))]"
        elif name == "PERCENTILE_CONT" and several and not descending:
            text = f"quantilesExactInclusive({several[1]})(toFloat64({value}))"
        elif len(call.inside) != 1:
            continue
        elif name == "PERCENTILE_CONT":
            text = f"quantileExactInclusive({f'1 - {level}' if descending else level})(toFloat64({value}))"
        else:
            sort = "arrayReverseSort" if descending else "arraySort"
            place = f"greatest(1, toInt64(ceil({level} * count({value}))))"
            text = f"arrayElementOrNull({sort}(groupArray({value})), {place})"
        whole = range(call.first, last + 1)
        yield draft.rewrite(whole, text, "postgres")


def ordered_aggregate(draft: Draft) -> Iterator[Fix]:
    """GROUP_CONCAT, STRING_AGG and ARRAY_AGG with ORDER BY or SEPARATOR."""
    tokens = draft.tokens
    for call in tokens.calls(*_JOINERS):
        mark = tokens.find(call.inside, "SEPARATOR")
        order = tokens.find(call.inside, "ORDER", "BY")
        if (mark or order) and (text := _gathered(tokens, call, order, mark)):
            dialect = "mysql" if mark else _JOINERS[call.name.upper()]
            yield draft.rewrite(call, text, dialect)


def _gathered(tokens: Tokens, call: Call, order: int | None, mark: int | None) -> str | None:
    name, distinct = call.name.upper(), tokens[call.first + 2].key == "DISTINCT"
    arguments = [
        *map(tokens.text, tokens.split(range(call.first + 2 + distinct, order or mark or call.last)))
    ]
    if len(arguments) != 1 + (name == "STRING_AGG") or tokens[call.last + 1].key in ("OVER", "FILTER"):
        return None
    value = arguments[0]
    items = f"groupArray({value})"
    if order:
        ordering = _ordering(tokens, range(order + 2, mark or call.last))
        if not ordering:
            return None
        keys, descending = ordering
        sort = "arrayReverseSort" if descending else "arraySort"
        rows = f"{sort}(groupArray(({', '.join(keys)}, {value})))"
        items = f"{sort}({items})" if keys == [value] else f"arrayMap(_row -> _row.{len(keys) + 1}, {rows})"
    items = f"arrayDistinct({items})" if distinct else items
    if name == "ARRAY_AGG":
        return items
    separator = tokens.text(range(mark + 1, call.last)) if mark else [*arguments, "','"][1]
    return f"arrayStringConcat({items}, {separator})"


def _ordering(tokens: Tokens, part: range) -> tuple[list[str], bool] | None:
    """Sort keys, and whether they descend. Nothing if they differ in that."""
    keys = [one for one in tokens.split(part) if one]
    directions = {tokens[one[-1]].key == "DESC" for one in keys}
    texts = [tokens.text(one[:-1] if tokens[one[-1]].key in ("ASC", "DESC") else one) for one in keys]
    return (texts, directions.pop()) if len(directions) == 1 and not any(map(str.isdigit, texts)) else None
