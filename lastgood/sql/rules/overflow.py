"""ClickHouse adds whole numbers up in 64 bits, and silently wraps round when the total needs more.

These rules add them up as Int128. Numbers of 32 bits are left alone: they take billions of rows to overflow.
"""

import re
from collections.abc import Iterator

from sqlglot import exp

from lastgood.sql.rules.draft import Draft, Edit, Fix
from lastgood.sql.tree import Node, called, span, with_clauses

_NARROWING = re.compile(r"toU?Int(8|16|32|64)")


def wide_average(draft: Draft) -> Iterator[Fix]:
    """An average is a float either way, so the rest of the query sees no change of type."""
    for call in draft.tree.calls("avg", "avgif"):
        if edits := _widened(draft, call.expressions[0]):
            yield _fix(draft, call, edits)


def wide_sum(draft: Draft) -> Iterator[Fix]:
    """The sum stays an exact Int128, unless the rest of the query cannot take that type."""
    for call in draft.tree.calls("sum", "sumif", "sumdistinct"):
        edits = _widened(draft, call.expressions[0])
        if not edits:
            continue
        total = with_clauses(call)
        exact = _fix(draft, total, edits)
        if not _is_narrowed(total) and _keeps_working(draft, exact):
            yield exact
        elif _becomes_a_float(draft, total):
            yield _fix(draft, total, edits + _around(total, "toFloat64(", ")"))
        elif kind := draft.type_of(total):
            # Back to the type that it had, by a cast that fails if the total does not fit.
            yield _fix(draft, total, edits + _around(total, "accurateCast(", f", '{kind}')"))


def _widened(draft: Draft, value: Node) -> list[Edit]:
    """Edits that make a 64-bit value an Int128. In `a * b` they go to the operands, as it may wrap too."""
    if isinstance(value, exp.Distinct):
        value = value.expressions[0]
    if draft.plain_type_of(value) not in ("Int64", "UInt64"):
        return []
    inner = value.unnest()
    edits = []
    if isinstance(inner, exp.Add | exp.Sub | exp.Mul):
        edits = _widened(draft, inner.this) + _widened(draft, inner.expression)
    return edits or [draft.put(value, f"toInt128({draft.tree.text(value)})")]


def _is_narrowed(total: Node) -> bool:
    """A cast to a smaller whole number would wrap the exact total round again."""
    user = _user(total)
    return isinstance(user, exp.Cast) or bool(_NARROWING.fullmatch(called(user)))


def _keeps_working(draft: Draft, fix: Fix) -> bool:
    """The engine cannot multiply an Int128 by a float, and a CASE of one and a Decimal gives a Variant."""
    before = draft.checker.column_types(draft.sql)
    after = draft.checker.column_types(fix.apply(draft.sql))
    return bool(after) and "".join(after).count("Variant") <= "".join(before).count("Variant")


def _becomes_a_float(draft: Draft, total: Node) -> bool:
    """As in `0.2 * sum(x)`, where making it a float first loses nothing."""
    user = _user(total)
    return isinstance(user, exp.Add | exp.Sub | exp.Mul) and draft.plain_type_of(user).startswith("Float")


def _user(node: Node) -> Node:
    """The expression that takes the node's value, past any brackets."""
    while isinstance(node.parent, exp.Paren):
        node = node.parent
    return node.parent or node


def _around(node: Node, opening: str, closing: str) -> list[Edit]:
    start, end = span(node)
    return [Edit(start, start, opening), Edit(end, end, closing)]


def _fix(draft: Draft, total: Node, edits: list[Edit]) -> Fix:
    return Fix(f"added up {draft.tree.text(total)} in 128 bits, so that it cannot wrap round", edits)
