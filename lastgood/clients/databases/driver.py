"""What differs from one database to the next."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from datetime import UTC, datetime
from enum import Enum, auto
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import URL, Connection, CursorResult, Engine

CONNECT_TIMEOUT = 30


class Holds(Enum):
    """What a column holds, as far as that bears on time zones."""

    INSTANT = auto()
    ZONELESS = auto()  # a date and a time of day, in a zone that the database does not record
    DATE = auto()
    NUMBER = auto()


@cache
def seasons() -> list[datetime]:
    """Instants that tell zones apart, also those that change their clocks on different days."""
    year = datetime.now(UTC).year
    return [datetime(year, month, 20, tzinfo=UTC) for month in (1, 3, 7)]


def clock(zone: ZoneInfo) -> list[datetime]:
    """What the zone's clocks read at seasons()."""
    return [instant.astimezone(zone).replace(tzinfo=None) for instant in seasons()]


class Driver(ABC):
    """Each query has a connection of its own, so nothing that it sets can reach the next."""

    dialect: str  # sqlglot's name
    extra: str  # the one that installs the driver
    percent = "%%"  # how the driver wants a plain %
    conversion: str  # for messages: a zoneless `column` of the zone `stored`, in the zone `wanted`

    @abstractmethod
    def engine(self, url: URL) -> Engine: ...

    @abstractmethod
    def restrict(self, db: Connection, seconds: float) -> None:
        """Make a new connection read-only, and have the database end its query in time."""

    def before_fetch(self, db: Connection, seconds: float) -> None:  # noqa: B027 (most need nothing)
        """`seconds` are left for the rest of the rows."""

    @abstractmethod
    def own_clock(self, db: Connection) -> list[datetime]:
        """As clock(), for the zone that a new session is in."""

    @abstractmethod
    def columns(self, db: Connection, words: frozenset[str]) -> Iterable[tuple[str, Holds]]:
        """The columns of the tables that have one of these names."""

    @abstractmethod
    def set_zone(self, db: Connection, zone: ZoneInfo, job_zone: ZoneInfo) -> bool:
        """Whether the database now reads instants in `zone`. It always can in UTC."""

    def knows_zone(self, db: Connection, name: str) -> bool:
        """Whether the database knows a zone. One that raises an error for an unknown zone need not check."""
        return True

    @abstractmethod
    def marker(self, key: str, value: Any) -> tuple[str, Any]:
        """A parameter's place in the SQL, and its value for the driver. A time is in the session's zone."""

    @abstractmethod
    def reason(self, error: BaseException) -> str | None:
        """One of the classifier's reasons, or None to leave the driver's error to the classifier."""

    def message(self, error: BaseException) -> str:
        return str(error)

    def abandon(self, result: CursorResult[Any]) -> None:
        """Be done with a result, whether or not all its rows were read."""
        result.close()

    def read(self, value: Any) -> Any:
        """A value in its true type."""
        return value
