"""Text as other databases quote it and compare it."""

import re
from collections.abc import Iterator

from sqlglot import exp

from lastgood.sql.rules.draft import SAMPLE, Dialect, Draft, Edit, Fix
from lastgood.sql.tree import Node, arms, called, span

_COMMENT = r"--[^\n]*|/\*.*?\*/"
_STANDARD = re.compile(
    rf"""{_COMMENT}|"[^"]*"|`[^`]*`|\b[eE]'(?:[^'\\]|\\.|'')*+'|'(?:[^']|'')*+'""", re.DOTALL
)
_MYSQL = re.compile(
    rf"""{_COMMENT}|#[^\n]*|`[^`]*`|(\bAS\s+)?(['"])(?:(?!\2)[^\\]|\\.|\2\2)*+\2|\|\|""", re.S | re.I
)
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.In, exp.Between)


def respell(sql: str, dialect: Dialect) -> list[Fix]:
    """What ClickHouse's lexer would read otherwise. Done once, before anything else reads the query."""
    fixes = []
    for found in (_MYSQL if dialect == "mysql" else _STANDARD).finditer(sql):
        old = found[0]
        new = _from_mysql(old) if dialect == "mysql" else _from_standard(old)
        if new != old:
            fixes.append(Fix(f"wrote {old} as {new}, to keep its meaning", [Edit(*found.span(), new)]))
    return fixes


def _from_mysql(text: str) -> str:
    if text == "||":
        return " OR "
    if text.startswith("#"):
        return f"--{text[1:]}"
    if not text.startswith('"'):
        return text
    escapes = {'""': '"', "'": "''"}
    inside = re.sub(r"\\.|\"\"|'", lambda found: escapes.get(found[0], found[0]), text[1:-1])
    return f"'{inside}'"


def _from_standard(text: str) -> str:
    if text[0] in "eE":
        return text[1:]
    return text.replace("\\", "\\\\") if text[0] == "'" else text


def like_ignores_case(draft: Draft) -> Iterator[Fix]:
    tokens = draft.tokens
    if not draft.dialects & {"mysql", "sqlite"}:
        return
    for index in tokens.all:
        if tokens[index].key == "LIKE" and not _is_caseless(tokens[index + 1].text, tokens[index + 2].key):
            edit = draft.put(index, "ILIKE")
            yield Fix(f"wrote LIKE as ILIKE before {tokens[index + 1].text}, to ignore letter case", [edit])


def _is_caseless(text: str, after: str = "") -> bool:
    """A string with no letter in it."""
    return text.startswith("'") and text.lower() == text.upper() and after != "||"


def comparison_ignores_case(draft: Draft) -> Iterator[Fix]:
    """Compare text without regard to letter case, as MySQL does by default."""
    if draft.stated != "mysql":
        return
    tree = draft.tree
    for sides in _compared(draft):
        texts = [tree.text(side) for side in sides]
        if all(map(_is_caseless, texts[1:])) or not all(_is_text(draft, side) for side in sides):
            continue
        edits = [draft.put(side, _folded(draft, side)) for side in sides]
        yield Fix(f"compared {texts[0]} with {', '.join(texts[1:])} in lower case", edits)


def _compared(draft: Draft) -> Iterator[list[Node]]:
    for test in draft.tree.find(exp.Predicate):
        if isinstance(test, _COMPARISONS) and not test.args.get("query"):
            yield list(test.iter_expressions())
    for test in draft.tree.find(exp.In):
        items = [arm.expressions[0].unalias() for arm in arms(test.args.get("query"))]
        if items and not any(item.is_star for item in items):
            yield [test.this, *items]
    for case in draft.tree.find(exp.Case):
        if case.this:
            yield [case.this, *(one.this for one in case.args["ifs"])]


def order_ignores_case(draft: Draft) -> Iterator[Fix]:
    if draft.stated != "mysql":
        return
    tree = draft.tree
    keys = [one.this for one in tree.find(exp.Ordered)]
    keys += [
        one for found in tree.find(exp.Distinct) if called(found.parent or found) for one in found.expressions
    ]
    for call in tree.calls("min", "max"):
        value = call.expressions[0]
        if _is_text(draft, value) and called(value) not in ("lowerUTF8", "formatDateTime", "DATE_FORMAT"):
            edit = draft.put(value, f"{tree.text(value)}, {_folded(draft, value)}")
            start, name = span(call)[0], called(call)
            renaming = Edit(start, start + len(name), f"arg{name[:3].title()}{name[3:]}")
            yield Fix(f"took {name}({tree.text(value)}) without regard to letter case", [renaming, edit])
    for key in keys:
        meant = tree.expand(key)
        if _is_text(draft, meant) and called(meant) not in ("lowerUTF8", "formatDateTime"):
            yield draft.keep(key, _folded(draft, meant if key.is_int else key), "to ignore letter case")


def _is_text(draft: Draft, node: Node) -> bool:
    return not isinstance(node, exp.Any | exp.All) and draft.plain_type_of(node) == "String"


def _folded(draft: Draft, node: Node) -> str:
    text = draft.tree.text(node)
    if node.is_string and "\\" not in text:
        return text.lower()
    return text if called(node) == "lowerUTF8" else f"lowerUTF8({text})"


def split_groups(draft: Draft) -> str | None:
    """Why the groups are in doubt, if keys differ only in case. MySQL shows either spelling for both."""
    if draft.stated != "mysql":
        return None
    tree = draft.tree
    for select in tree.selects:
        keys = tree.keys(select)
        if select.args.get("distinct") and not keys:
            keys = [one.unalias() for one in select.expressions if not one.is_star]
        texts = [key for key in keys if _is_text(draft, key)]
        if texts and _spelt_in_two_ways(draft, keys):
            return (
                f"{', '.join(map(tree.text, texts))} has values that differ only in letter case. They are "
                "one group in MySQL, but not in ClickHouse. Select and group by lower(...) of it."
            )
    return None


def _spelt_in_two_ways(draft: Draft, keys: list[Node]) -> bool:
    exact = [f"toString(_{at})" for at in range(len(keys))]
    folded = [f"lowerUTF8({one})" for one in exact]
    test = f"uniqExact(({', '.join(exact)})) > uniqExact(({', '.join(folded)}))"
    return draft.checker.first_column(f"SELECT {test} FROM ({draft.tree.probe(*keys)} LIMIT {SAMPLE})") == [1]
