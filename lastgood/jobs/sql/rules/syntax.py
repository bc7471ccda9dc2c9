"""Other dialects' syntax, and slips of punctuation. These read tokens, as the query has no tree yet."""

import re
from collections.abc import Iterator

from lastgood.jobs.sql import words
from lastgood.jobs.sql.rules.draft import Dialect, Draft, Edit, Fix, literal
from lastgood.jobs.sql.tokens import Call, Tokens

_JOINERS: dict[str, Dialect | None] = {
    "GROUP_CONCAT": None,
    "STRING_AGG": "postgres",
    "ARRAY_AGG": "postgres",
}


def operand_before(tokens: Tokens, operator: int) -> range:
    """What a tight operator such as :: or ->> applies to."""
    first = operator - 1
    while True:
        bracket = tokens[first].key in (")", "]")
        first = tokens.mate[first] if bracket else first
        before = tokens[first - 1]
        if bracket and (
            before.key in (")", "]") or (before.is_name and before.key not in words.BEFORE_OPERAND)
        ):
            first -= 1
        elif before.key in (".", "::"):
            first -= 2
        else:
            return range(max(first, 0), operator)


def bare_union(draft: Draft) -> Iterator[Fix]:
    tokens = draft.tokens
    bare = [
        i for i in tokens.all if tokens[i].key == "UNION" and tokens[i + 1].key in ("SELECT", "WITH", "(")
    ]
    if bare:
        edits = [Edit(tokens[i].end, tokens[i].end, " DISTINCT") for i in bare]
        yield Fix("wrote UNION as UNION DISTINCT", edits)


def stray_comma(draft: Draft) -> Iterator[Fix]:
    tokens = draft.tokens
    for index in tokens.all:
        clause = tokens[index + 1].key in ("FROM", "WHERE", "HAVING", "SELECT")
        two_words = tokens[index + 1].key in ("GROUP", "ORDER") and tokens[index + 2].key == "BY"
        limit = tokens[index + 1].key == "LIMIT" and tokens[index + 2].kind == "number"
        if tokens[index].key == "," and (clause or two_words or limit):
            yield Fix(
                f"dropped the comma before {tokens[index + 1].key}", [draft.put(range(index, index + 1), " ")]
            )


def quoted_alias(draft: Draft) -> Iterator[Fix]:
    tokens = draft.tokens
    for index in tokens.all:
        name = literal(tokens[index].text)
        if name and tokens[index - 1].key == "AS" and "`" not in name:
            uses = [i for i in tokens.all if tokens[i].text == tokens[index].text]
            if len(uses) == 1:  # ORDER BY 'name' would sort by a constant
                yield Fix(
                    f"quoted the alias {name} as a name", [draft.put(range(index, index + 1), f"`{name}`")]
                )


def pattern_operator(draft: Draft) -> Iterator[Fix]:
    tokens = draft.tokens
    for index in tokens.all:
        key, pattern, negated = tokens[index].key, tokens[index + 1], tokens[index - 1].key == "NOT"
        if key not in ("RLIKE", "REGEXP", "GLOB", "~", "~*", "!~", "!~*") or pattern.kind != "string":
            continue
        subject, regex = operand_before(tokens, index - negated), pattern.value
        beside = {tokens[subject.start - 1].key, tokens[index + 2].key}
        if beside & {"||", "+", "::"} or (key == "REGEXP" and not negated) or not subject:
            continue
        if key == "GLOB":
            if not re.fullmatch(r"[\w\s*?@.:/-]*", regex):
                continue
            regex = "(?s)^" + regex.replace(".", "[.]").replace("*", ".*").replace("?", ".") + "$"
        elif key in ("RLIKE", "REGEXP", "~*", "!~*"):
            regex = f"(?i){regex}"
        text = f"match({tokens.text(subject)}, '{regex}')"
        text = f"(NOT {text})" if negated or key[0] == "!" else text
        whole = range(subject.start, index + 2)
        dialect: Dialect = "sqlite" if key == "GLOB" else "postgres" if "~" in key else "mysql"
        yield Fix(f"wrote {tokens.text(whole)} as {text}", [draft.put(whole, text)], dialect)


def equals_any(draft: Draft) -> Iterator[Fix]:
    """`'sale' = ANY(tags)`, over an array."""
    tokens = draft.tokens
    for call in tokens.calls("ANY"):
        subject = operand_before(tokens, call.first - 1)
        before = tokens[subject.start - 1]
        whole_side = before.key in words.BEFORE_OPERAND or before.key in ("(", ",")
        if tokens[call.first - 1].key == "=" and whole_side and tokens.find(call.inside, "SELECT") is None:
            text = f"has({tokens.text(call.inside)}, {tokens.text(subject)})"
            whole = range(subject.start, call.last + 1)
            yield Fix(f"wrote {tokens.text(whole)} as {text}", [draft.put(whole, text)], "postgres")


def interval_cast(draft: Draft) -> Iterator[Fix]:
    tokens = draft.tokens
    for index in tokens.all:
        if tokens[index].kind == "string" and tokens.follows(index + 1, "::", "INTERVAL"):
            text = f"INTERVAL {tokens[index].text}"
            yield Fix(f"wrote a cast as {text}", [draft.put(range(index, index + 3), text)], "postgres")


def year_month(draft: Draft) -> Iterator[Fix]:
    for call in draft.tokens.calls("EXTRACT"):
        if draft.tokens.follows(call.first + 2, "YEAR_MONTH", "FROM"):
            text = f"toYYYYMM({draft.tokens.text(call.inside[2:])})"
            yield Fix(f"wrote EXTRACT(YEAR_MONTH) as {text}", [draft.put(call, text)], "mysql")


def percentile(draft: Draft) -> Iterator[Fix]:
    """ClickHouse's plain quantile samples, and quantileExact picks another row than PERCENTILE_DISC."""
    tokens = draft.tokens
    for call in tokens.calls("PERCENTILE_CONT", "PERCENTILE_DISC"):
        if not tokens.follows(call.last + 1, "WITHIN", "GROUP", "(", "ORDER", "BY") or len(call.inside) != 1:
            continue
        last, level = tokens.mate[call.last + 3], tokens.text(call.inside)
        order = _ordering(tokens, range(call.last + 6, last))
        if not order or len(order[0]) != 1 or tokens[last + 1].key in ("OVER", "FILTER"):
            continue
        (value,), descending = order
        if call.name.upper().endswith("CONT"):
            text = f"quantileExactInclusive({f'1 - {level}' if descending else level})(toFloat64({value}))"
        else:
            sort = "arrayReverseSort" if descending else "arraySort"
            text = f"{sort}(groupArray({value}))[greatest(1, toInt64(ceil({level} * count({value}))))]"
        whole = range(call.first, last + 1)
        yield Fix(f"wrote {tokens.text(whole)} as {text}", [draft.put(whole, text)], "postgres")


def ordered_aggregate(draft: Draft) -> Iterator[Fix]:
    """GROUP_CONCAT, STRING_AGG and ARRAY_AGG with ORDER BY or SEPARATOR."""
    tokens = draft.tokens
    for call in tokens.calls(*_JOINERS):
        mark = tokens.find(call.inside, "SEPARATOR")
        order = tokens.find(call.inside, "ORDER", "BY")
        if (mark or order) and (text := _gathered(tokens, call, order, mark)):
            dialect = "mysql" if mark else _JOINERS[call.name.upper()]
            old = tokens.text(range(call.first, call.last + 1))
            yield Fix(f"wrote {old} as {text}", [draft.put(call, text)], dialect)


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
