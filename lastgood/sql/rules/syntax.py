"""Other dialects' operators and keywords. These read tokens, as the query has no tree yet."""

import re
from collections.abc import Iterator

from lastgood.sql import words
from lastgood.sql.rules.draft import Dialect, Draft, Edit, Fix
from lastgood.sql.tokens import Tokens

_KEYWORDS = {"NOTNULL": "IS NOT NULL", "STRAIGHT_JOIN": "JOIN"}
_PATTERN_OPERATORS: dict[str, Dialect] = {
    "RLIKE": "mysql",
    "REGEXP": "mysql",
    "GLOB": "sqlite",
    "~": "postgres",
    "~*": "postgres",
    "!~": "postgres",
    "!~*": "postgres",
}


def operand_before(tokens: Tokens, operator: int) -> range:
    """What a tight operator such as :: or ->> applies to."""
    first = operator - 1
    while True:
        bracket = tokens[first].key in (")", "]")
        if bracket:
            first = tokens.mate[first]
        before = tokens[first - 1]
        is_function = before.is_name and before.key not in words.BEFORE_OPERAND
        if bracket and (is_function or before.key in (")", "]")):
            first -= 1
        elif before.key in (".", "::"):
            first -= 2
        else:
            return range(max(first, 0), operator)


def casts(tokens: Tokens) -> Iterator[tuple[range, range, range]]:
    """Each `value::type` and `CAST(value AS type)`: the whole, the value and the type."""
    for index in tokens.all:
        if tokens[index].key == "::" and tokens[index + 1].is_name:
            call = tokens.call(index + 1)
            stop = call.last + 1 if call else index + 2 + (tokens[index + 2].key == "PRECISION")
            value = operand_before(tokens, index)
            yield range(value.start, stop), value, range(index + 1, stop)
        elif tokens.follows(index, "CAST", "("):
            last = tokens.mate[index + 1]
            if word := tokens.find(range(index + 2, last), "AS"):
                yield range(index, last + 1), range(index + 2, word), range(word + 1, last)


def pattern_operator(draft: Draft) -> Iterator[Fix]:
    tokens = draft.tokens
    for index in tokens.all:
        operator, pattern = tokens[index].key, tokens[index + 1]
        if operator not in _PATTERN_OPERATORS or pattern.kind != "string":
            continue
        negated = tokens[index - 1].key == "NOT"
        if operator == "REGEXP" and not negated and draft.stated != "mysql":  # ClickHouse has this one
            continue
        subject = operand_before(tokens, index - 1 if negated else index)
        beside = {tokens[subject.start - 1].key, tokens[index + 2].key}
        regex = _regex(operator, pattern.value)
        if not subject or beside & {"||", "+", "::"} or regex is None:
            continue
        text = f"match({tokens.text(subject)}, '{regex}')"
        if negated or operator.startswith("!"):
            text = f"(NOT {text})"
        yield draft.rewrite(range(subject.start, index + 2), text, _PATTERN_OPERATORS[operator])


def _regex(operator: str, pattern: str) -> str | None:
    if operator in ("RLIKE", "REGEXP", "~*", "!~*"):
        return f"(?i){pattern}"
    if operator != "GLOB":
        return pattern
    if not re.fullmatch(r"[\w\s*?@.:/-]*", pattern):
        return None
    return "(?s)^" + pattern.replace(".", "[.]").replace("*", ".*").replace("?", ".") + "$"


def regexp_ignores_case(draft: Draft) -> Iterator[Fix]:
    if draft.stated == "mysql":
        yield from pattern_operator(draft)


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
            yield draft.rewrite(whole, text, "postgres")


def interval_cast(draft: Draft) -> Iterator[Fix]:
    tokens = draft.tokens
    for index in tokens.all:
        if tokens[index].kind == "string" and tokens.follows(index + 1, "::", "INTERVAL"):
            text = f"INTERVAL {tokens[index].text}"
            yield Fix(f"wrote a cast as {text}", [draft.put(range(index, index + 3), text)], "postgres")


def bare_interval(draft: Draft) -> Iterator[Fix]:
    tokens = draft.tokens
    for call in tokens.calls("TOSTARTOFINTERVAL"):
        for part in call.arguments[1:2]:
            if size := re.fullmatch(r"'?(\d+ [A-Za-z]+)'?", tokens.text(part)):
                yield Fix(f"wrote {size[0]} as INTERVAL {size[1]}", [draft.put(part, f"INTERVAL {size[1]}")])


def double_ampersand(draft: Draft) -> Iterator[Fix]:
    """MySQL's AND. Beside ||, which is its OR, or an array, it is not that simple."""
    tokens = draft.tokens
    places = [i for i in tokens.all if tokens[i].key == "&&"]
    if places and not any(token.key in ("||", "[") for token in tokens.items):
        yield Fix("wrote && as AND", [draft.put(i, " AND ") for i in places], "mysql")


def unnest_join(draft: Draft) -> Iterator[Fix]:
    """`FROM t, UNNEST(tags) AS tag`."""
    tokens = draft.tokens
    for call in tokens.calls("UNNEST"):
        lead = call.first - 1  # where the comma or the CROSS JOIN starts
        if tokens[lead].key == "LATERAL":
            lead -= 1
        if tokens.follows(lead - 1, "CROSS", "JOIN"):
            lead -= 1
        name = call.last + 1
        if tokens[name].key == "AS":
            name += 1
        last = name
        if renamed := tokens.call(name):  # AS t(tag)
            name, last = renamed.last - 1, renamed.last
        clause = next((tokens[i].key for i in range(lead, 0, -1) if tokens[i].key in ("FROM", "SELECT")), "")
        named = tokens[name].is_name and tokens[name].key not in words.AFTER_OPERAND | words.AFTER_FROM
        if clause == "FROM" and tokens[lead].key in (",", "CROSS") and named and len(call.arguments) == 1:
            text = f"ARRAY JOIN {tokens.text(call.inside)} AS {tokens[name].text}"
            yield Fix(
                f"wrote UNNEST as {text}",
                [Edit(tokens[lead - 1].end, tokens[last].end, f" {text}")],
                "postgres",
            )


def year_month(draft: Draft) -> Iterator[Fix]:
    for call in draft.tokens.calls("EXTRACT"):
        if draft.tokens.follows(call.first + 2, "YEAR_MONTH", "FROM"):
            text = f"toYYYYMM({draft.tokens.text(call.inside[2:])})"
            yield Fix(f"wrote EXTRACT(YEAR_MONTH) as {text}", [draft.put(call, text)], "mysql")


def keyword(draft: Draft) -> Iterator[Fix]:
    tokens = draft.tokens
    for index in tokens.all:
        if tokens[index].key in _KEYWORDS and tokens[index].text not in draft.catalog.column_names:
            yield draft.rewrite(index, _KEYWORDS[tokens[index].key])


def array_operator(draft: Draft) -> Iterator[Fix]:
    """PostgreSQL's `tags @> ARRAY['a']` and `tags && ARRAY['a']`."""
    tokens = draft.tokens
    for index in tokens.all:
        if tokens[index].key in ("@>", "&&") and tokens.follows(index + 1, "ARRAY", "["):
            subject, last = operand_before(tokens, index), tokens.mate[index + 2]
            if subject and not {tokens[subject.start - 1].key, tokens[last + 1].key} & {"||", "::"}:
                function = "hasAll" if tokens[index].key == "@>" else "hasAny"
                text = f"{function}({tokens.text(subject)}, {tokens.text(range(index + 2, last + 1))})"
                yield draft.rewrite(range(subject.start, last + 1), text, "postgres")


def power(draft: Draft) -> Iterator[Fix]:
    """PostgreSQL's `x ^ 2`. In MySQL that would be exclusive or."""
    tokens = draft.tokens
    for index in tokens.all:
        if tokens[index].key == "^" and tokens[index + 1].kind == "number" and "mysql" not in draft.dialects:
            base = operand_before(tokens, index)
            if base and tokens[base.start - 1].key != "-":
                text = f"pow({tokens.text(base)}, {tokens[index + 1].text})"
                yield draft.rewrite(range(base.start, index + 2), text)
