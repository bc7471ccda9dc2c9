"""ClickHouse's own functions, with their arguments astray."""

import re
from collections.abc import Iterator

from lastgood.sql.rules.draft import Draft, Fix, literal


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
        expected = 1
        if call.name.endswith("If"):
            expected += 1  # the condition
        if "Weighted" in call.name:
            expected += 1  # the weight
        if levels and len(values) == expected:
            yield draft.rewrite(call, f"{call.name}({', '.join(levels)})({', '.join(values)})")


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


def level_in_percent(draft: Draft) -> Iterator[Fix]:
    """quantile(95)(x)."""
    for call in draft.tokens.calls():
        if re.fullmatch(r"quantiles?(?!GK|DD)\w*", call.name) and draft.tokens[call.last + 1].key == "(":
            levels = draft.arguments(call)
            if levels and all(re.fullmatch(r"\d\d(\.\d+)?", one) for one in levels):
                yield draft.rewrite(call.inside, ", ".join(f"{float(one) / 100:.10g}" for one in levels))


def interpolated_decimal(draft: Draft) -> Iterator[Fix]:
    """The interpolating quantiles take no Decimal."""
    tokens = draft.tokens
    for call in tokens.calls():
        if re.fullmatch(r"quantiles?Exact(In|Ex)clusive", call.name) and tokens[call.last + 1].key == "(":
            value = range(call.last + 2, tokens.mate[call.last + 1])
            if (
                any("Decimal" in kind for kind in draft.types_in(value))
                and tokens[value[0]].key != "TOFLOAT64"
            ):
                yield draft.rewrite(value, f"toFloat64({tokens.text(value)})")


def arguments_swapped(draft: Draft) -> Iterator[Fix]:
    """sumIf(condition, x) and splitByChar(text, ',')."""
    tokens = draft.tokens

    def compares(part: range) -> bool:
        marks = {tokens[index].key for index in tokens.level(part)}
        return bool(marks & {"=", "!=", "<>", "<", ">", "<=", ">=", "IN", "LIKE"}) and "CASE" not in marks

    for call in tokens.calls("SUMIF", "AVGIF", "MINIF", "MAXIF", "SPLITBYCHAR", "SPLITBYSTRING"):
        if len(call.arguments) != 2:
            continue
        first, second = draft.arguments(call)
        if call.name.upper().endswith("IF"):
            swapped = compares(call.arguments[0]) and not compares(call.arguments[1])
        else:
            swapped = bool(literal(second)) and literal(first) is None
        if swapped:
            yield draft.rewrite(call, f"{call.name}({second}, {first})")
