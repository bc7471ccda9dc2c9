"""Where NULLs sort: last in ClickHouse, and first in one direction in each of the other databases."""

from collections.abc import Iterator

from sqlglot import exp

from lastgood.sql.rules.draft import Draft
from lastgood.sql.tree import Node, span, within


def null_order(draft: Draft) -> str | None:
    """Never mended: "slowest first" in PostgreSQL's words would list the rows that have no time at all."""
    for key in _nulls_first_elsewhere(draft):
        if _holds_null(draft, key):
            return (
                f"The sort key {draft.tree.text(key)} has NULLs. They come first in this query's "
                "dialect, but last in ClickHouse. Write NULLS FIRST or NULLS LAST, or filter them out."
            )
    return None


def _nulls_first_elsewhere(draft: Draft) -> Iterator[Node]:
    """The sort keys, of queries and of windows, that do not say where their NULLs go."""
    stated = {token.start for token in draft.tokens.items if token.key == "NULLS"}
    for select in draft.tree.selects:
        for one in within(select, exp.Ordered):
            dialects = {"postgres"} if one.args.get("desc") else {"mysql", "sqlite"}
            if draft.dialects & dialects and stated.isdisjoint(range(*span(one))):
                yield one.this


def _holds_null(draft: Draft, key: Node) -> bool:
    """The type is not enough, as a filter has usually removed them."""
    rows = f"SELECT _0 FROM ({draft.tree.beside(key)})"
    if "Nullable" not in draft.checker.first_type(rows):
        return False
    return draft.checker.first_column(f"SELECT count() FROM ({rows} WHERE _0 IS NULL LIMIT 1)") != [0]
