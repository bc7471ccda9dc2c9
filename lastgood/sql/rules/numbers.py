"""Arithmetic that ClickHouse does otherwise: division, rounding and casts."""

import operator
import re
from collections.abc import Callable, Iterator
from decimal import Decimal

from sqlglot import exp

from lastgood.sql.lineage import flowing_into
from lastgood.sql.rules.draft import Draft, Fix
from lastgood.sql.rules.syntax import casts
from lastgood.sql.tree import Node, called, function_name
from lastgood.sql.types import plain_type
from lastgood.sql.words import word_set

_INTEGERS = word_set("INT INT4 INT8 INTEGER BIGINT SMALLINT SIGNED UNSIGNED")
_NEVER_WHOLE = word_set("round floor ceil ceiling trunc date_part")  # in PostgreSQL
_OPERATIONS: dict[type, Callable[[Decimal, Decimal], Decimal]] = {
    exp.Add: operator.add,
    exp.Sub: operator.sub,
    exp.Mul: operator.mul,
}
# Moves a float that stands for a half just past it, and changes none of its fifteen sure digits.
_NUDGE = " * (1 + 1e-15)"


def whole_divisions(draft: Draft) -> Iterator[exp.Div]:
    """The divisions that drop their remainder in the query's dialect."""
    if draft.dialects & {"postgres", "sqlite"}:
        for division in draft.tree.find(exp.Div):
            if _is_whole(draft, division.this) and _is_whole(draft, division.expression):
                yield division


def whole_division(draft: Draft) -> Iterator[Fix]:
    """Make 7 / 2 give 3. The dialect must be stated, as many who write that expect 3.5."""
    if not draft.stated:
        return
    for division in whole_divisions(draft):
        sides = map(draft.tree.text, (division.this, division.expression))
        yield draft.keep(division, f"intDiv({', '.join(sides)})", "to drop the remainder")


def _is_whole(draft: Draft, node: Node) -> bool:
    if not re.match(r"U?Int\d|Bool", draft.plain_type_of(node)):
        return False
    inputs = [one for one in flowing_into(draft.tree, node) if not isinstance(one, str)]
    if "sqlite" in draft.dialects:
        return not any(function_name(one) == "round" for one in inputs)
    return not any(_is_numeric_in_postgres(draft, one) for one in inputs)


def _is_numeric_in_postgres(draft: Draft, node: Node) -> bool:
    """EXTRACT, and the sum of a bigint, give whole numbers of a type that divides exactly."""
    if function_name(node) != "sum":
        return isinstance(node, exp.Extract) or function_name(node) in _NEVER_WHOLE
    for one in flowing_into(draft.tree, node.expressions[0]):
        if isinstance(one, str):
            if re.search(r"UInt32|Int(64|128|256)", one):
                return True
        elif function_name(one) in ("count", "sum"):
            return True
    return False


def decimal_division(draft: Draft) -> Iterator[Fix]:
    """ClickHouse cuts 29.00 / 1000 to 0.02."""
    for division in draft.tree.find(exp.Div):
        divisor = draft.tree.text(division.expression)
        kind = draft.plain_type_of(division)
        if kind.startswith("Decimal") or not (kind or "toFloat64(" in divisor):
            text = f"{draft.tree.text(division.this)} / toFloat64({divisor})"
            yield draft.keep(division, text, "to keep the digits")


def decimal_remainder(draft: Draft) -> Iterator[Fix]:
    """ClickHouse takes 29.00 % 3 in cents, and gives 0.02."""
    for node in draft.tree.find(exp.Mod):
        sides = (node.this, node.expression)
        kinds = {draft.plain_type_of(side) for side in sides}
        if len(kinds) > 1 and any(kind.startswith("Decimal") for kind in kinds):
            text = " % ".join(f"toDecimal128({draft.tree.text(side)}, 10)" for side in sides)
            yield draft.keep(node, text, "to give both one scale")


def division_by_zero(draft: Draft) -> Iterator[Fix]:
    """In ClickHouse x / 0 is inf, which passes every threshold and heads every ranking."""
    tree = draft.tree
    divisors = [one.expression for one in tree.find(exp.Div)]
    if draft.stated:  # otherwise these fail, as standard SQL has it
        divisors += [one.expression for one in (*tree.find(exp.Mod), *tree.find(exp.IntDiv))]
        divisors += [one.expressions[-1] for one in tree.calls("intdiv")]
    for divisor in divisors:
        inner = divisor.unnest()
        while called(inner) in ("toFloat64", "toDecimal128"):
            inner = inner.expressions[0].unnest()
        if not _constant(inner) and function_name(inner) != "nullif":
            yield draft.keep(divisor, f"nullIf({draft.tree.text(divisor)}, 0)", "so that x / 0 is NULL")


def exact_constants(draft: Draft) -> Iterator[Fix]:
    """In ClickHouse, as in SQLite, 0.06 + 0.01 is less than 0.07."""
    if "sqlite" in draft.dialects:
        return
    for node in draft.tree.find(exp.Binary):
        if type(node) in _OPERATIONS and (value := _constant(node)) is not None and value != int(value):
            yield draft.keep(node, f"({value:f})", "to keep it exact")


def _constant(node: Node) -> Decimal | None:
    node = node.unnest()
    if isinstance(node, exp.Literal) and node.is_number and re.fullmatch(r"\d*\.?\d*(e\d\d?)?", node.name):
        return Decimal(node.name)
    if type(node) in _OPERATIONS:
        left, right = _constant(node.this), _constant(node.expression)
        if left is not None and right is not None:
            return _OPERATIONS[type(node)](left, right)
    return None


def half_rounds_up(draft: Draft) -> Iterator[Fix]:
    """ClickHouse rounds a float's half to the even digit, and its quotients and averages are floats."""
    for call in draft.tree.calls("round"):
        value = call.expressions[0]
        text = draft.tree.text(value)
        if text.endswith(_NUDGE) or not draft.plain_type_of(value).startswith("Float"):
            continue
        stored_float = any(isinstance(one, str) and "Float" in one for one in flowing_into(draft.tree, value))
        if stored_float and draft.dialects & {"mysql", "postgres"}:  # they round those as ClickHouse does
            continue
        operand = f"({text})" if isinstance(value, exp.Binary) else text
        yield draft.keep(value, operand + _NUDGE, "so that a half rounds away from zero")


def mixed_branches(draft: Draft) -> Iterator[Fix]:
    """Branches of a whole number and a fraction give a Variant here, which cannot be added up or sorted."""
    tree = draft.tree
    used = [one for one in tree.find(exp.Column) if not isinstance(one.parent, exp.Select | exp.Alias)]
    of_unions = [one for one in used if any(source.query for source in tree.owners(one))]
    for node in (*tree.find(exp.Case), *tree.calls("if", "coalesce", "ifnull"), *of_unions):
        numbers = re.fullmatch(r"Variant\(((U?Int\d+|Float\d+|Decimal\(.*?\))(, )?)+\)", draft.type_of(node))
        if numbers and not isinstance(node.parent, exp.Cast):
            yield draft.keep(
                node, f"CAST({draft.tree.text(node)} AS Nullable(Float64))", "to give it one type"
            )


def text_as_number(draft: Draft) -> Iterator[Fix]:
    """SQLite and MySQL compute with text, such as the year that strftime gives."""
    if not draft.dialects & {"mysql", "sqlite"}:
        return
    tree = draft.tree
    operations = [one for one in tree.find(exp.Binary) if type(one) in (*_OPERATIONS, exp.Div, exp.Mod)]
    values = [side for one in operations if not one.find(exp.Interval) for side in (one.this, one.expression)]
    for value in values + [call.expressions[0] for call in tree.calls("sum", "avg")]:
        if draft.plain_type_of(value) == "String":
            kind = "Int64" if called(value.unnest()) == "formatDateTime" else "Float64"
            yield draft.keep(value, f"to{kind}OrZero({tree.text(value)})", "to compute with it")


def narrow_cast(draft: Draft) -> Iterator[Fix]:
    """In ClickHouse NUMERIC has no decimals, a cast cuts where others round, and REAL has seven digits."""
    tokens = draft.tokens
    for whole, value, kind in casts(tokens):
        name, sized = tokens[kind.start].key, tokens.call(kind.start)
        text = None
        if name in _INTEGERS and draft.is_foreign and tokens[kind.start].text != "Int8":
            text = _whole_number(draft, value)
        elif name in ("NUMERIC", "DECIMAL") and (draft.dialects or not sized):
            text = _exact_number(draft, value, draft.arguments(sized) if sized else [])
        elif name in ("REAL", "FLOAT"):
            text = f"toFloat64({tokens.text(value)})"
        if text:
            yield draft.keep(whole, text, "to keep its digits")


def _exact_number(draft: Draft, value: range, sizes: list[str]) -> str | None:
    """What to write for a cast to NUMERIC, or None if the cast loses no digit as it is."""
    text, kind = draft.tokens.text(value), plain_type(draft.types.of_tokens(value))
    if "sqlite" in draft.dialects and "Int" in kind:  # there it stays a whole number
        return f"toInt64({text})"
    if "sqlite" in draft.dialects or not sizes:
        return f"toFloat64({text})"
    decimals = [*sizes, "0"][1]
    scale = re.fullmatch(r"Decimal\(\d+, (\d+)\)", kind)
    if "Int" in kind or not decimals.isdigit() or (scale and int(scale[1]) <= int(decimals)):
        return None
    if scale:
        return f"toDecimal128(round({text}, {decimals}), {decimals})"
    return f"round(toFloat64({text}){_NUDGE}, {decimals})"


def _whole_number(draft: Draft, value: range) -> str:
    text, kind = draft.tokens.text(value), draft.types.of_tokens(value)
    if "String" in kind and "postgres" not in draft.dialects:  # they read as many digits as there are
        return f"toInt64OrZero(extract({text}, '^ *(-?[0-9]+)'))"
    if "sqlite" in draft.dialects or re.search("Int|Bool|String", kind):
        return f"toInt64({text})"
    return f"toInt64(round({text}))"
