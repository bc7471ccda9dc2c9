"""One SELECT with parameters written as in ClickHouse, {name:Type}, made ready for another database."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from sqlglot import Dialect, ErrorLevel, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from lastgood.errors import suggest
from lastgood.resilience.errors.verdict import Fatal

E = TypeVar("E", bound=exp.Expr)

_PARAMETER = re.compile(r"\{\s*(\w+)\s*:\s*([A-Za-z][^{}]*?)\s*\}")
_BOOLS = {"false": False, "0": False, "true": True, "1": True}
_STARTS = (TokenType.SELECT, TokenType.WITH, TokenType.VALUES, TokenType.L_PAREN)


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    value: Any  # as its type has it; a list for an Array
    start: int
    end: int


@dataclass(frozen=True)
class Statement:
    sql: str  # with no semicolon at its end
    parameters: list[Parameter]
    words: frozenset[str]  # in lower case; among them are the names of its tables and columns
    tree: exp.Expr | None  # None if sqlglot cannot parse it. Parameter number n is the column lastgood_n.

    def nodes(self, kind: type[E]) -> Iterator[E]:
        return self.tree.find_all(kind) if self.tree else iter(())

    def bound(
        self, marker: Callable[[str, Any], tuple[str, Any]], percent: str
    ) -> tuple[str, dict[str, Any]]:
        """The text and the values for a driver. `marker` gives both for one named value."""
        values: dict[str, Any] = {}
        keys: dict[tuple[str, str, int], str] = {}

        def mark(parameter: Parameter, n: int, value: Any) -> str:
            # One key for one value, so that PostgreSQL sees a GROUP BY's expression as the SELECT's.
            key = keys.setdefault((parameter.name, parameter.type, n), f"p{len(keys)}")
            text, values[key] = marker(key, value)
            return text

        pieces, at = [], 0
        for parameter in self.parameters:
            before = self.sql[at : parameter.start]
            pieces.append(before.replace("%", percent))
            at = parameter.end
            if not isinstance(parameter.value, list):
                pieces.append(mark(parameter, 0, parameter.value))
                continue
            items = ", ".join(mark(parameter, n, item) for n, item in enumerate(parameter.value))
            if not items:
                blank = mark(parameter, 0, _blank(parameter.type))
                items = f"SELECT item FROM (SELECT {blank} AS item) AS no_items WHERE 1 = 0"
            pieces.append(items if before.rstrip().endswith("(") else f"({items})")
        return "".join(pieces) + self.sql[at:].replace("%", percent), values


def prepare(sql: str, dialect: str, given: Mapping[str, Any], zone: ZoneInfo) -> Statement:
    try:
        tokens = Dialect.get_or_raise(dialect).tokenize(sql)
    except SqlglotError:
        raise Fatal("A quote or a comment in the query is not closed.", reason="sql") from None
    while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        sql = sql[: tokens.pop().start]
    _require_select(sql, tokens)
    parameters = []
    for token in tokens:
        if token.token_type is TokenType.L_BRACE and (found := _PARAMETER.match(sql, token.start)):
            name, kind = found.groups()
            parameters.append(Parameter(name, kind, _value(name, kind, given, zone), *found.span()))
    words = frozenset(token.text.lower() for token in tokens)
    return Statement(sql, parameters, words, _tree(sql, dialect, parameters))


def _require_select(sql: str, tokens: list[Token]) -> None:
    """A read-only session alone would let through a COMMIT and then a write, or MySQL's INTO OUTFILE."""
    kinds = [token.token_type for token in tokens]
    if not kinds or kinds[0] not in _STARTS or TokenType.SEMICOLON in kinds or TokenType.INTO in kinds:
        raise Fatal("Queries are read-only: give one SELECT, with no INTO.", reason="sql")
    starts = [token.start for token in tokens] + [len(sql)]
    ends = [0] + [token.end + 1 for token in tokens]
    if any(re.search(r"/\*M?!", sql[end:start]) for end, start in zip(ends, starts, strict=True)):
        raise Fatal("MySQL runs a comment that starts with /*!. Write it as plain SQL.", reason="sql")


def _tree(sql: str, dialect: str, parameters: list[Parameter]) -> exp.Expr | None:
    for n, parameter in reversed(list(enumerate(parameters))):
        sql = f"{sql[: parameter.start]} lastgood_{n} {sql[parameter.end :]}"
    try:
        return Dialect.get_or_raise(dialect).parse(sql, error_level=ErrorLevel.IMMEDIATE)[0]
    except (SqlglotError, RecursionError):
        return None


def _value(name: str, kind: str, given: Mapping[str, Any], zone: ZoneInfo) -> Any:
    if name not in given:
        raise Fatal(f"There is no parameter {name!r}.{suggest(name, given)}", reason="sql")
    try:
        return _converted(given[name], kind, zone)
    except (ValueError, TypeError, KeyError, ArithmeticError):
        raise Fatal(f"The parameter {name} is {given[name]!r}, which is no {kind}.", reason="sql") from None


def _converted(value: Any, kind: str, zone: ZoneInfo) -> Any:
    family, _, inner = kind.removesuffix(")").partition("(")
    match re.sub(r"\d+$", "", family.strip()):
        case "Nullable" if value is None:
            return None
        case "Nullable" | "LowCardinality":
            return _converted(value, inner, zone)
        case "Array" if isinstance(value, list | tuple):
            return [_converted(item, inner, zone) for item in value]
        case "Array":
            raise TypeError
        case "String" | "FixedString" | "UUID":
            return str(value)
        case "Int" | "UInt":
            return int(value.timestamp()) if isinstance(value, datetime) else int(str(value))
        case "Float":
            return float(value)
        case "Decimal":
            return Decimal(str(value))
        case "Bool":
            return _BOOLS[str(value).lower()]
        case "Date":
            return _moment(value, zone).date()
        case "DateTime":
            return _moment(value, zone)
    raise Fatal(
        f"A parameter's type cannot be {kind}. Use String, Int64, Float64, Decimal, Bool, Date, DateTime "
        "or Array(...).",
        reason="sql",
    )


def _moment(value: Any, zone: ZoneInfo) -> datetime:
    moment = datetime.fromisoformat(str(value))
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def _blank(array: str) -> Any:
    """A value of an empty array's type, which PostgreSQL needs to know."""
    if "DateTime" in array:
        return datetime.combine(date(2000, 1, 1), time(), ZoneInfo("UTC"))
    if "Date" in array:
        return date(2000, 1, 1)
    return "" if "String" in array or "UUID" in array else 0
