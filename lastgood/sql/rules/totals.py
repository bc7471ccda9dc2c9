"""`count() * x`, written for a total."""

import re
from collections.abc import Iterator

from sqlglot import exp

from lastgood.sql.rules.draft import Draft, Fix
from lastgood.sql.rules.spelling import parts
from lastgood.sql.tree import Node, called
from lastgood.sql.words import word_set

_NOT_A_TOTAL = word_set(
    "avg average mean median typical per min max minimum maximum peak best worst highest lowest longest "
    "shortest largest smallest"
)


def count_times_column(draft: Draft) -> Iterator[Fix]:
    """`count() * x` is how one says `sum(x)` when x is the same in every row."""
    tree = draft.tree
    for select in tree.selects:
        for chain in select.find_all(exp.Mul, exp.Div):
            outer = chain.find_ancestor(exp.Alias)
            if chain.parent_select is not select or (outer and _NOT_A_TOTAL & {*parts(outer.alias)}):
                continue
            if "span" in chain.meta and (text := _as_sum(draft, chain)):
                yield Fix(f"read {tree.text(chain)} as {text}", [draft.put(chain, text)])


def _as_sum(draft: Draft, chain: Node) -> str | None:
    tree = draft.tree
    factors = list(_factors(chain, True))
    counts = [factor for factor, above in factors if above and _counts_rows(draft, tree.expand(factor))]
    if len(counts) != 1:
        return None
    varying, constants = [], []
    for factor, above in factors:
        if factor is counts[0]:
            continue
        if tree.aggregates(factor):
            return None
        if not tree.loose(factor):
            constants.append((factor, above))
        elif above:
            varying.append(factor)
        else:
            return None
    if not varying:
        return None
    count = tree.expand(counts[0])
    summed = " * ".join(map(tree.text, varying))
    total = f"sum({summed})"
    if called(count) == "countIf":
        total = f"sumIf({summed}, {tree.text(count.expressions[0])})"
    # Constants stay outside: dividing each row's Decimal would cut digits off.
    for factor, above in constants:
        operator = "*" if above else "/"
        total += f" {operator} {tree.text(factor)}"
    return total


def _factors(node: Node, above: bool) -> Iterator[tuple[Node, bool]]:
    """Each factor of a product, and whether it is above the line."""
    inner = node.unnest()
    if isinstance(inner, exp.Mul | exp.Div):
        yield from _factors(inner.this, above)
        yield from _factors(inner.expression, above == isinstance(inner, exp.Mul))
    elif called(inner) == "toFloat64" and [called(one).lower() for one in inner.expressions] == ["count"]:
        yield inner.expressions[0], above
    else:
        yield node, above


def _counts_rows(draft: Draft, node: Node) -> bool:
    if not draft.tree.is_aggregate(node) or isinstance(node.parent, exp.Filter):
        return False
    if called(node).lower() != "count":
        return called(node) == "countIf" and len(node.expressions) == 1
    return all(
        isinstance(one, exp.Star | exp.Literal)
        or (isinstance(one, exp.Column) and re.match(r"(?!.*Nullable).", draft.type_of(one)))
        for one in node.expressions
    )
