"""Outer joins, which fill in 0 and '' in ClickHouse where standard SQL has NULL."""

import re
from collections.abc import Iterator

from sqlglot import exp

from lastgood.sql.rules.draft import Draft, Fix
from lastgood.sql.tokens import quote
from lastgood.sql.tree import Node, Source, called, within

_NULL_AWARE = re.compile(r"(?i)count(If|Distinct)?|uniq\w*|avg|min|max|coalesce|ifNull|is(Not)?Null")


def unmatched_rows(draft: Draft) -> Iterator[Fix]:
    """Otherwise count() counts an unmatched row, and IS NULL never finds one."""
    for select in draft.tree.selects:
        for source in _optional(draft, select):
            names = _wanting_null(draft, select, source)
            if not names or not source.name:
                continue
            nullable = ", ".join(f"toNullable({quote(name)}) AS {quote(name)}" for name in names)
            subquery = f"SELECT * REPLACE ({nullable}) FROM {draft.tree.text(source.node)}"
            edit = draft.put(source.node, f"({subquery}) AS {quote(source.name)}")
            yield Fix(
                f"made {', '.join(names)} NULL where the outer join finds no row in {source.name}", [edit]
            )


def _wanting_null(draft: Draft, select: exp.Select, source: Source) -> list[str]:
    """The source's columns that the query expects to be NULL in an unmatched row."""
    columns = []
    for column in within(select, exp.Column):
        in_join_condition = isinstance(column.find_ancestor(exp.Join, exp.Select), exp.Join)
        if draft.tree.owners(column) == [source] and not in_join_condition:
            columns.append(column)
    aware = {column.name for column in columns if _tests_default(column)}
    needy = [column for column in columns if column.name not in aware and _expects_null(column)]
    return sorted({column.name for column in needy if _can_be_nullable(draft.type_of(column))})


def _optional(draft: Draft, select: exp.Select) -> Iterator[Source]:
    """The sources in which an outer join may find no row."""
    sources = draft.tree.sources(select)
    for at, join in enumerate(select.args.get("joins") or (), 1):
        if join.kind in ("ARRAY", "SEMI", "ANTI"):
            continue
        if join.side in ("LEFT", "FULL"):
            yield from sources[at : at + 1]
        if join.side in ("RIGHT", "FULL"):
            yield from sources[:at]


def _expects_null(column: Node) -> bool:
    """A plain sum, or a column shown as it is, is as good with 0 as with NULL."""
    user = column.parent
    while user is not None and not isinstance(user, exp.Query):
        if isinstance(user, exp.Predicate) or _NULL_AWARE.fullmatch(called(user)):
            return True
        user = user.parent
    return False


def _can_be_nullable(kind: str) -> bool:
    return bool(kind) and "Nullable" not in kind and not kind.startswith(("Array", "Map", "Tuple"))


def _tests_default(column: Node) -> bool:
    """`o.id = 0` shows a writer who knows what ClickHouse fills in."""
    user = column.parent
    if isinstance(user, exp.EQ):
        return isinstance(user.expression, exp.Literal) and user.expression.name in ("0", "")
    return user is not None and called(user) == "empty"
