"""Outer joins, which fill in 0 and '' in ClickHouse where standard SQL has NULL."""

import re
from collections.abc import Iterator

from sqlglot import exp

from lastgood.sql.rules.draft import Draft, Edit, Fix
from lastgood.sql.tokens import quote
from lastgood.sql.tree import Node, Source, called, span, within

_NULL_AWARE = re.compile(r"(?i)count(If|Distinct)?|uniq\w*|avg|min|max|coalesce|ifNull|is(Not)?Null")


def unmatched_rows(draft: Draft) -> Iterator[Fix]:
    """Otherwise count() counts an unmatched row, and IS NULL never finds one."""
    tree = draft.tree
    for select in tree.selects:
        for source in _optional(draft, select):
            columns = [one for one in within(select, exp.Column) if tree.owners(one) == [source]]
            columns = [
                one for one in columns if not isinstance(one.find_ancestor(exp.Join, exp.Select), exp.Join)
            ]
            aware = {one.name for one in columns if _tests_default(one)}
            needy = [one for one in columns if one.name not in aware and _expects_null(one)]
            names = sorted({one.name for one in needy if _can_be_nullable(draft.type_of(one))})
            if names and source.name:
                nullable = ", ".join(f"toNullable({quote(name)}) AS {quote(name)}" for name in names)
                text = (
                    f"(SELECT * REPLACE ({nullable}) FROM {tree.text(source.node)}) AS {quote(source.name)}"
                )
                what = f"made {', '.join(names)} NULL where the outer join finds no row in {source.name}"
                yield Fix(what, [Edit(*span(source.node), text)])


def _optional(draft: Draft, select: exp.Select) -> Iterator[Source]:
    sources = draft.tree.sources(select)
    for at, join in enumerate(select.args.get("joins") or (), 1):
        if join.kind not in ("ARRAY", "SEMI", "ANTI"):
            yield from sources[at : at + 1] if join.side in ("LEFT", "FULL") else ()
            yield from sources[:at] if join.side in ("RIGHT", "FULL") else ()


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
