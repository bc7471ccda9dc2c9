"""From a query to frozen, typed rows. For the modules of this package only."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from msgspec import Struct
from sqlalchemy import Executable, Row, Select, Table, select

from lastgood.storage.ledger.connection import Ledger, Reader

R = TypeVar("R", bound=Struct)
T = TypeVar("T")
_PAGE = 200  # values in one statement
_LARGEST_ID = 2**31 - 1  # PostgreSQL refuses even to look for a larger one


def columns(kind: type[Struct], table: Table) -> list[Any]:
    """The table's columns that a row of this kind is made of, in its order."""
    return [table.c["job" if name == "series" else name] for name in kind.__struct_fields__]


def select_rows(kind: type[Struct], table: Table) -> Select[Any]:
    return select(*columns(kind, table))


def raw(db: Reader, query: Executable, **values: Any) -> Sequence[Row[*tuple[Any, ...]]]:
    if isinstance(db, Ledger):
        return db.rows(query, **values)
    return db.execute(query, values).all()


def every(db: Reader, kind: type[R], query: Executable, /, **values: Any) -> list[R]:
    return [kind(*row) for row in raw(db, query, **values)]


def first(db: Reader, kind: type[R], query: Executable, /, **values: Any) -> R | None:
    return next(iter(every(db, kind, query, **values)), None)


def value(db: Reader, query: Executable, /, **values: Any) -> Any:
    """The first column of the first row, or None."""
    rows = raw(db, query, **values)
    return rows[0][0] if rows else None


def by_id(db: Reader, kind: type[R], query: Executable, number: int | None) -> R | None:
    """For a number that a person may have typed. The query takes it as `number`."""
    if number is None or not 0 < number <= _LARGEST_ID:
        return None
    return first(db, kind, query, number=number)


def pages(values: Sequence[T]) -> Iterator[Sequence[T]]:
    for start in range(0, len(values), _PAGE):
        yield values[start : start + _PAGE]
