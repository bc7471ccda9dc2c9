"""A condition in the wrong clause, and an alias that hides a column."""

from collections.abc import Iterator

from sqlglot import exp

from lastgood.sql.rules.draft import SAMPLE, Draft, Edit, Fix
from lastgood.sql.rules.grouping import is_label
from lastgood.sql.tokens import quote
from lastgood.sql.tree import Node, conjuncts, span, within

_ORDER = ("prewhere", "where", "group", "having", "qualify")


def aggregate_in_where(draft: Draft) -> Iterator[Fix]:
    """Only a condition on whole groups moves. `amount > avg(amount)` needs a subquery, but which?"""
    tree = draft.tree
    for select in tree.selects:
        parts = [one for one in _conditions(select, "where") if tree.aggregates(one)]
        unclear = any(tree.loose(one) or _windows(draft, one) or any(_hidden(draft, one)) for one in parts)
        if parts and not unclear:
            yield _move(draft, select, parts, "where", "having")


def window_in_where(draft: Draft) -> Iterator[Fix]:
    for select in draft.tree.selects:
        parts = [one for one in _conditions(select, "where") if _windows(draft, one)]
        if parts and not select.args.get("windows") and not any(any(_hidden(draft, one)) for one in parts):
            yield _move(draft, select, parts, "where", "qualify")


def row_filter_in_having(draft: Draft) -> Iterator[Fix]:
    """`HAVING status = 'paid'`. With a measure it might have meant the sum, so that stays."""
    tree = draft.tree
    for select in tree.selects:
        selected = [column for one in select.expressions for column in tree.loose(one)]
        parts = [one for one in _conditions(select, "having") if tree.loose(one) and not tree.aggregates(one)]
        columns = [column for one in parts for column in tree.loose(one)]
        if parts and not selected and all(is_label(draft, column) for column in columns):
            yield _move(draft, select, parts, "having", "where")


def _conditions(select: exp.Select, clause: str) -> list[Node]:
    return conjuncts(select.args[clause].this) if select.args.get(clause) else []


def _windows(draft: Draft, node: Node) -> bool:
    return any(isinstance(one, exp.Window) for one in draft.tree.through_aliases(node))


def _move(draft: Draft, select: exp.Select, parts: list[Node], source: str, target: str) -> Fix:
    """Move some conditions from the clause `source` to the clause `target`."""
    tree = draft.tree
    start, end = span(select.args[source])
    before = tree.clause_end(select, *_ORDER[: _ORDER.index(source)])
    gap = "\n" if "\n" in draft.sql[before:start] else " "
    rest = [one for one in _conditions(select, source) if not any(one is part for part in parts)]
    edits = [Edit(start, end, _clause(draft, source, rest)) if rest else Edit(before, end, "")]
    text = _clause(draft, target, parts + _conditions(select, target))
    if select.args.get(target):
        edits.append(draft.put(select.args[target], text))
    else:
        at = tree.clause_end(select, *_ORDER[: _ORDER.index(target)])
        edits.append(Edit(at, at, gap + text))
    moved = " AND ".join(map(tree.text, parts))
    return Fix(f"moved {moved} from {source.upper()} to {target.upper()}", edits)


def _clause(draft: Draft, name: str, conditions: list[Node]) -> str:
    texts = []
    for condition in conditions:
        text = draft.tree.text(condition)
        if isinstance(condition, exp.Or) and len(conditions) > 1:
            text = f"({text})"
        texts.append(text)
    return f"{name.upper()} {' AND '.join(texts)}"


def _hidden(draft: Draft, node: Node) -> Iterator[exp.Column]:
    """Names that other databases would read as a column, and ClickHouse reads as an alias."""
    for column in within(node, exp.Column):
        meant = draft.tree.expand(column)
        if meant is not column and draft.tree.owners(column) and not draft.tree.same(meant, column):
            yield column


def alias_inside_aggregate(draft: Draft) -> Iterator[Fix]:
    """`sum(x) AS x, max(x)`: an aggregate of an aggregate means nothing, so the column is meant."""
    tree = draft.tree
    for select in tree.selects:
        places = [one for one in within(select, exp.Func) if tree.is_aggregate(one)]
        places += filter(None, [select.args.get("group"), *(select.args.get("joins") or ())])
        for place in places:
            yield from _qualify(draft, [c for c in _hidden(draft, place) if tree.aggregates(c)])


def alias_in_where(draft: Draft) -> Iterator[Fix]:
    """`sum(x) AS x ... WHERE x > 9` filters rows in standard SQL, but HAVING may have been meant."""
    for select in draft.tree.selects:
        for test in _conditions(select, "prewhere") + _conditions(select, "where"):
            hidden = [one for one in _hidden(draft, test) if draft.tree.aggregates(one)]
            if hidden and not _beyond_any_row(draft, test):
                yield from _qualify(draft, hidden)


def column_before_alias(draft: Draft) -> Iterator[Fix]:
    """In every dialect, a name in WHERE, ON or GROUP BY is a column before it is an alias."""
    if not draft.stated:
        return
    for select in draft.tree.selects:
        places = [select.args.get("where"), select.args.get("group"), *(select.args.get("joins") or ())]
        for place in filter(None, places):
            yield from _qualify(draft, list(_hidden(draft, place)))


def _beyond_any_row(draft: Draft, test: Node) -> bool:
    """A threshold that no row of a sample reaches was most likely meant for the totals."""
    is_threshold = isinstance(test, exp.GT | exp.GTE | exp.Between)
    if not is_threshold or not all(one.is_number for one in test.find_all(exp.Literal)):
        return False
    sample = f"{draft.tree.probe(test)} LIMIT {SAMPLE}"
    return draft.checker.first_column(f"SELECT countIf(_0) FROM ({sample})") == [0]


def alias_of_a_conversion(draft: Draft) -> Iterator[Fix]:
    """`toString(day) AS day ... WHERE toYear(day) = 2025`."""
    for select in draft.tree.selects:
        folds = [one for one in within(select, exp.Func) if draft.tree.is_aggregate(one)]
        for place in filter(None, [select.args.get("where"), *select.expressions, *folds]):
            yield from _qualify(draft, [c for c in _hidden(draft, place) if not draft.tree.aggregates(c)])


def _qualify(draft: Draft, columns: list[exp.Column]) -> Iterator[Fix]:
    """Naming the table gets past the alias, and the result keeps its column names."""
    for column in columns:
        source, *others = draft.tree.owners(column)
        if others:
            continue
        name, at = quote(source.name or "source"), span(column.this)[0]
        edits = [Edit(at, at, f"{name}.")]
        if not source.name:
            edits.append(Edit(span(source.node)[1], span(source.node)[1], f" AS {name}"))
        yield Fix(
            f"read {column.name} as the column {name}.{column.name}, not as the alias that hides it", edits
        )
