"""Which columns are amounts and which are labels: status 404 is not a quantity, nor has p95 a total."""

import re

from sqlglot import ErrorLevel, exp, parse_one
from sqlglot.errors import SqlglotError

from lastgood.jobs.sources import Result

_WRAPPERS = r"(?:(?:LowCardinality|Nullable)\(|SimpleAggregateFunction\(\w+, )*"
# ClickHouse gives the type Nothing to the sum of an empty column.
_NUMBER = re.compile(_WRAPPERS + r"(?:U?Int\d|B?Float\d|Decimal|Nothing)")
_LABEL = re.compile(
    r"(?:^|_)(?:id|no|key|code|status|port|zip|version|rank|year|month|week|weekday|day|hour|minute)$"
)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|\W+")
_PARAMETER = re.compile(r"\{\s*(\w+)\s*:[^{}]*\}")
_ADDS_UP = {"count", "countif", "count_if", "sum", "sumif"}


def roles(sql: str, result: Result, dialect: str) -> list[tuple[bool, bool]]:
    """For each column: whether it is a measure, and whether its rows add up."""
    select = _outermost(sql, dialect, len(result.columns))
    found = []
    for at, (name, kind) in enumerate(zip(result.columns, result.types, strict=True)):
        projection = select.expressions[at] if select else None
        if not _NUMBER.match(kind) or (select and _grouped_by(select, at)):
            found.append((False, False))
        elif projection and _adds_up(projection):
            found.append((True, True))
        else:
            found.append((not _named_like_a_label(name), False))
    return found


def _named_like_a_label(name: str) -> bool:
    """As userId and order_day are, but not orders_per_day."""
    words = _WORD_BREAK.sub("_", name).lower().strip("_")
    return bool(_LABEL.search(words)) and "per_" not in words


def _outermost(sql: str, dialect: str, width: int) -> exp.Select | None:
    """The SELECT whose expressions match the columns one to one. Without one, the names have to do."""
    if dialect != "clickhouse":
        sql = _PARAMETER.sub(r"\1", sql)  # sqlglot reads {name:Type} only in ClickHouse's dialect.
    try:
        tree = parse_one(sql, dialect=dialect, error_level=ErrorLevel.IMMEDIATE)
    except (SqlglotError, RecursionError):
        return None
    if isinstance(tree, exp.Select) and not tree.is_star and len(tree.selects) == width:
        return tree
    return None


def _grouped_by(select: exp.Select, at: int) -> bool:
    group, projection = select.args.get("group"), select.expressions[at]
    if not group:
        return False
    if group.args.get("all"):
        return not projection.find(exp.AggFunc)
    spellings = (projection.unalias(), exp.column(projection.alias_or_name), exp.Literal.number(at + 1))
    keys = [key for node in (group, *group.find_all(exp.Rollup, exp.Cube)) for key in node.expressions]
    return any(key in spellings for key in keys)


def _adds_up(node: exp.Expr) -> bool:
    """A count or a sum, perhaps rounded or in another unit, and not beside its own subtotals."""
    if (select := node.parent_select) and select.find(exp.Rollup, exp.Cube, exp.GroupingSets):
        return False
    while isinstance(node, exp.Alias | exp.Paren | exp.Round | exp.Filter) or (
        isinstance(node, exp.Div | exp.Mul) and isinstance(node.expression, exp.Literal)
    ):
        node = node.this
    if not isinstance(node, exp.Func) or node.find(exp.Distinct):
        return False
    name = node.name if isinstance(node, exp.Anonymous | exp.AnonymousAggFunc) else node.sql_name()
    return name.lower() in _ADDS_UP
