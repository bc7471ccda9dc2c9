"""What a database holds and what its engine can do. Only metadata is read, never a table."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lastgood.clients.clickhouse.client import ClickHouse

COMBINATORS = (
    "If", "Array", "Map", "SimpleState", "State", "Merge", "ForEach", "Distinct", "OrDefault", "OrNull",
    "Resample", "ArgMin", "ArgMax",
)  # fmt: skip


@cache
def allowed_functions() -> frozenset[str]:
    """Those that compute only on their arguments: no file, network, dictionary, model or server state."""
    return frozenset(files(__package__).joinpath("functions.txt").read_text("ascii").split())


@dataclass(frozen=True)
class Column:
    type: str
    comment: str = ""


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, Column]
    comment: str = ""


@dataclass(frozen=True)
class Function:
    name: str
    aggregate: bool = False
    any_case: bool = False
    table_only: bool = False


@dataclass(frozen=True)
class Catalog:
    database: str
    tables: Mapping[str, Table]
    functions: Mapping[str, Function]  # all that the engine has, allowed or not
    other_databases: frozenset[str] = frozenset()
    namesakes: frozenset[tuple[str, str]] = frozenset()  # (other database, one of our names)

    @cached_property
    def column_names(self) -> frozenset[str]:
        return frozenset(name for table in self.tables.values() for name in table.columns)

    @cached_property
    def _any_case(self) -> dict[str, Function]:
        return {name.lower(): one for name, one in self.functions.items() if one.any_case}

    def function(self, name: str) -> Function | None:
        """The function that the engine would call, looking through combinators such as -If."""
        found = self.functions.get(name) or self._any_case.get(name.lower())
        while not found and (suffix := next(filter(name.endswith, COMBINATORS), None)):
            name = name.removesuffix(suffix)
            base = self.functions.get(name) or self._any_case.get(name.lower())
            found = base if base and base.aggregate else None
        return found

    def fingerprint(self, tables: Iterable[str]) -> str:
        """Changes when one of these tables goes, or one of its columns comes, goes or changes type."""
        shapes = {
            name: {key: column.type for key, column in self.tables[name].columns.items()}
            for name in tables
            if name in self.tables
        }
        return hashlib.sha256(json.dumps(shapes, sort_keys=True).encode()).hexdigest()[:16]


# In one row, as max_rows holds for this query too.
_ENGINE = """
WITH (SELECT groupArray(name) FROM system.functions) AS scalars
SELECT
    (SELECT groupArray((name, is_aggregate, case_insensitive, 0)) FROM system.functions),
    (SELECT groupArray((name, 0, 0, 1)) FROM system.table_functions WHERE NOT has(scalars, name)),
    (SELECT groupArray(name) FROM system.databases WHERE name != currentDatabase()),
    (SELECT groupArray((database, name)) FROM system.tables WHERE database != currentDatabase()
        AND name IN (SELECT name FROM system.tables WHERE database = currentDatabase()))
"""


def read_catalog(clickhouse: "ClickHouse") -> Catalog:
    scalar, tabular, databases, namesakes = clickhouse.query(_ENGINE).rows[0]
    return Catalog(
        database=clickhouse.database,
        tables={
            table.name: Table(
                {one.name: Column(one.type, one.comment) for one in table.columns}, table.comment
            )
            for table in clickhouse.schema()
        },
        functions={name: Function(name, *map(bool, flags)) for name, *flags in (*scalar, *tabular)},
        other_databases=frozenset(databases),
        namesakes=frozenset(map(tuple, namesakes)),
    )
