"""Lays nested data out flat: a JSON document as tables, and an object in a cell as columns."""

from itertools import islice
from typing import Any

from lastgood.resilience.checks.tables import Row, Table, column_names, records_table

_MAX_MEMBERS = 50  # an object with more is a list by key, and has no shape of its own
_DEPTH = 4


def tables_of(document: Any) -> list[Table]:
    """Each list is a table, and all else is one row of figures."""
    tables: list[Table] = []
    figures: dict[str, Any] = {}

    def visit(name: str, value: Any, depth: int) -> None:
        if isinstance(value, list):
            tables.append(records_table(name, value.__iter__) or Table(name, ("value",), lambda: zip(value)))
        elif isinstance(value, dict) and len(value) > _MAX_MEMBERS:
            tables.append(Table(name, ("key", "value"), lambda: iter(value.items())))
        elif isinstance(value, dict) and depth:
            for key, member in value.items():
                visit(f"{name}.{key}" if name else key, member, depth - 1)
        elif name or value is not None:
            figures[name or "value"] = value

    visit("", document, _DEPTH)
    if figures or not tables:
        rows = [tuple(figures.values())] if figures else []
        tables.insert(0, Table("", column_names(figures), rows.__iter__))
    return tables


def flattened(table: Table, depth: int = _DEPTH) -> Table:
    """Each member of an object becomes a column, such as address.city."""
    inner: dict[int, dict[str, Any]] = {}
    for row in islice(table.rows(), 100):
        for at, cell in enumerate(row):
            if isinstance(cell, dict):
                inner.setdefault(at, {}).update(cell)
    nested = {at: list(keys) for at, keys in inner.items() if 0 < len(keys) <= _MAX_MEMBERS}
    if not nested or not depth:
        return table

    def flat(row: Row) -> Row:
        cells: list[Any] = []
        for at, cell in enumerate(row):
            if at in nested:
                cells += map((cell if isinstance(cell, dict) else {}).get, nested[at])
            else:
                cells.append(cell)
        return tuple(cells)

    names: list[str] = []
    for at, name in enumerate(table.columns):
        names += [f"{name}.{key}" for key in nested[at]] if at in nested else [name]
    return flattened(table.mapped(column_names(names), flat), depth - 1)
