"""Clauses out of order, set operations, and slips of punctuation."""

from collections.abc import Iterator
from itertools import pairwise

from sqlglot import exp

from lastgood.sql import words
from lastgood.sql.rules.draft import Draft, Edit, Fix, literal
from lastgood.sql.tokens import Tokens

_CLAUSES = ("PREWHERE", "WHERE", "GROUP", "HAVING", "WINDOW", "QUALIFY", "ORDER", "LIMIT BY", "LIMIT")


def _queries(tokens: Tokens) -> Iterator[range]:
    """The whole query and each subquery."""
    for part in (tokens.all, *(range(a + 1, b) for a, b in tokens.mate.items() if a < b)):
        if tokens[part.start].key in ("SELECT", "WITH", "("):
            yield part


def _set_operators(tokens: Tokens, part: range) -> list[int]:
    """Where a query's UNION, INTERSECT and EXCEPT stand. The EXCEPT of `* EXCEPT (a)` is not one."""
    marks = (i for i in tokens.level(part) if tokens[i].key in words.SET_OPERATORS)
    return [i for i in marks if "SELECT" in (tokens[i + 1].key, tokens[i + 2].key, tokens[i + 3].key)]


def clause_order(draft: Draft) -> Iterator[Fix]:
    tokens = draft.tokens
    for part in _queries(tokens):
        starts = [i for i in tokens.level(part) if tokens[i].key in _CLAUSES and tokens[i - 1].key != "AS"]
        clauses = [range(a, b) for a, b in pairwise([*starts, part.stop])]
        names = [_clause_name(tokens, clause) for clause in clauses]
        order = sorted(names, key=_CLAUSES.index)
        if order != names and len(set(names)) == len(names) and not _set_operators(tokens, part):
            text = " ".join(tokens.text(clauses[names.index(name)]) for name in order)
            yield Fix(
                f"put the clauses in the order {', '.join(order)}",
                [draft.put(range(starts[0], part.stop), text)],
            )


def _clause_name(tokens: Tokens, clause: range) -> str:
    name = tokens[clause.start].key
    if name == "LIMIT" and tokens.find(clause, "BY"):
        return "LIMIT BY"
    return name


def needless_final(draft: Draft) -> Iterator[Fix]:
    """Drop FINAL from a table that cannot take it. With several, the error does not say which."""
    places = [index for index in draft.tokens.all if draft.tokens[index].key == "FINAL"]
    if len(places) == 1:
        edit = Edit(draft.tokens[places[0] - 1].end, draft.tokens[places[0]].end, "")
        yield Fix("dropped FINAL, which this table does not support", [edit])


def from_dual(draft: Draft) -> Iterator[Fix]:
    for index in draft.tokens.all:
        if draft.tokens.follows(index, "FROM", "DUAL") and "dual" not in map(str.lower, draft.catalog.tables):
            yield Fix("dropped FROM dual", [draft.put(range(index, index + 2), "")], "mysql")


def partial_rollup(draft: Draft) -> Iterator[Fix]:
    """ClickHouse has no `GROUP BY a, ROLLUP (b)`."""
    for group in draft.tree.find(exp.Group):
        rollups = list(group.find_all(exp.Rollup))
        if len(rollups) != 1 or not rollups[0].expressions or group.find(exp.Cube, exp.GroupingSets):
            continue
        fixed = [draft.tree.text(key) for key in group.expressions if key is not rollups[0]]
        keys = fixed + [draft.tree.text(key) for key in rollups[0].expressions]
        sets = [f"({', '.join(keys[:size])})" for size in range(len(keys), len(fixed) - 1, -1)]
        if fixed:
            yield draft.keep(group, f"GROUP BY GROUPING SETS ({', '.join(sets)})", "for the same groups")


def order_of_a_union(draft: Draft) -> Iterator[Fix]:
    """A closing ORDER BY or LIMIT applies only to the last SELECT in ClickHouse."""
    tokens = draft.tokens
    for part in _queries(tokens):
        operators = _set_operators(tokens, part)
        ends = [i for i in tokens.level(part) if tokens.follows(i, "ORDER", "BY") or tokens[i].key == "LIMIT"]
        if operators and ends and ends[0] > operators[-1]:
            arms = range(part.start, ends[0])
            edit = draft.put(arms, f"SELECT * FROM ({tokens.text(arms)})")
            yield Fix(
                f"applied the closing {tokens[ends[0]].key} clause to the whole {tokens[operators[0]].key}",
                [edit],
            )


def distinct_sets(draft: Draft) -> Iterator[Fix]:
    """ClickHouse's EXCEPT and INTERSECT keep duplicates."""
    tokens = draft.tokens
    for index in (i for part in _queries(tokens) for i in _set_operators(tokens, part)):
        if tokens[index].key != "UNION" and tokens[index + 1].key in ("SELECT", "("):
            yield draft.rewrite(index, f"{tokens[index].key} DISTINCT")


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
            yield Fix(f"dropped the comma before {tokens[index + 1].key}", [draft.put(index, " ")])


def repeated_with(draft: Draft) -> Iterator[Fix]:
    """`WITH a AS (...) WITH b AS (...)`."""
    tokens = draft.tokens
    for index in tokens.all:
        if tokens.follows(index - 1, ")", "WITH") and tokens.follows(index + 2, "AS", "("):
            yield Fix("joined two WITH clauses", [Edit(tokens[index - 1].end, tokens[index].end, ",")])


def quoted_alias(draft: Draft) -> Iterator[Fix]:
    tokens = draft.tokens
    for index in tokens.all:
        name = literal(tokens[index].text)
        if name and tokens[index - 1].key == "AS" and "`" not in name:
            uses = [i for i in tokens.all if tokens[i].text == tokens[index].text]
            if len(uses) == 1:  # ORDER BY 'name' would sort by a constant
                yield Fix(f"quoted the alias {name} as a name", [draft.put(index, f"`{name}`")])
