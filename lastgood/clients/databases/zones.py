"""The zone that a query runs in, and the queries that would give another day's rows there."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from zoneinfo import ZoneInfo

from sqlalchemy import Connection
from sqlglot import exp

from lastgood.clients.databases.driver import Driver, Holds, clock
from lastgood.clients.databases.statement import Statement
from lastgood.resilience.errors.verdict import Fatal

_LOAD_ZONES = "Load the server's zone tables, with mysql_tzinfo_to_sql, so that it knows {wanted}."
_TIMES = (Holds.INSTANT, Holds.ZONELESS)
_CONVERSIONS = frozenset({"zone", "timezone", "convert_tz", "local_time"})  # as in AT TIME ZONE
_UNIX_TIME = frozenset({"from_unixtime", "unix_timestamp"})  # These read the session's zone.
# Functions that hand a time on, and functions whose answer is the same in any zone.
_PASSES_ON = (exp.Paren, exp.Min, exp.Max, exp.Coalesce, exp.Greatest, exp.Least, exp.TsOrDsToTimestamp)
_ANY_ZONE = (exp.AggFunc, exp.Case, exp.If, exp.Connector, exp.ConvertTimezone, exp.TimestampDiff)
_ANY_ZONE_NAMES = {"local_time", "timezone", "julianday", "unixepoch", "unix_timestamp", "age"}


@dataclass(frozen=True)
class Zones:
    """Of one [db.NAME] and one job."""

    driver: Driver
    table: str  # "db.NAME"
    job: ZoneInfo
    stored: ZoneInfo | None  # of the columns that record none

    def enter(self, db: Connection, statement: Statement) -> ZoneInfo:
        """Put the session in the job's zone, or in the one that the query's columns call for. Returns it."""
        self._refuse_unknown_zones(db, statement)
        named = self._columns(db, statement)
        zoneless = next((name for name, holds in named.items() if holds is Holds.ZONELESS), None)
        zone = self._zone_of(db, statement, zoneless) if zoneless else self.job
        has_instants = Holds.INSTANT in named.values() or statement.words & _UNIX_TIME
        advice = f"Convert it first: {self.driver.conversion}."
        if not self.driver.set_zone(db, zone, self.job) and has_instants:
            if self.driver.dialect == "mysql":
                advice = _LOAD_ZONES
                if zoneless:
                    raise Fatal(advice.format(wanted=zone), reason="config")
            if not zoneless:
                zone = ZoneInfo("UTC")
                self.driver.set_zone(db, zone, self.job)
        _refuse_numbers(statement, named)
        if clock(zone) != clock(self.job):
            self._refuse_days(statement, named, zone, advice)
        return zone

    def of_results(self, statement: Statement, session: ZoneInfo) -> ZoneInfo:
        """The zone of the zoneless times that a query gives. One that converts them has the last word."""
        return self.job if statement.words & _CONVERSIONS else session

    def _refuse_unknown_zones(self, db: Connection, statement: Statement) -> None:
        for conversion in statement.tree.find_all(exp.ConvertTimezone) if statement.tree else ():
            for zone in (conversion.args.get("source_tz"), conversion.args.get("target_tz")):
                if isinstance(zone, exp.Literal) and not self.driver.knows_zone(db, zone.name):
                    raise Fatal(
                        f"CONVERT_TZ would give NULL. {_LOAD_ZONES.format(wanted=zone.name)}", reason="sql"
                    )

    def _columns(self, db: Connection, statement: Statement) -> dict[str, Holds]:
        selects = statement.tree.find_all(exp.Select) if statement.tree else ()
        everything = any(select.is_star for select in selects)
        named: dict[str, Holds] = {}
        for name, holds in self.driver.columns(db, statement.words):
            name = name.lower()
            if (everything or name in statement.words) and named.get(name) is not Holds.ZONELESS:
                named[name] = holds
        return named

    def _zone_of(self, db: Connection, statement: Statement, column: str) -> ZoneInfo:
        if self.stored:
            return self.stored
        dated = any(isinstance(parameter.value, date) for parameter in statement.parameters)
        if dated and self.driver.own_clock(db) != clock(self.job):
            raise Fatal(
                f"The column {column} holds times with no zone, and the database's own zone is not the "
                f"job's, so their day is not clear. Say which zone they are in, under [{self.table}]: "
                f'timezone = "{self.job}", or another such as "Etc/UTC".',
                reason="config",
            )
        return self.job

    def _refuse_days(
        self, statement: Statement, named: Mapping[str, Holds], zone: ZoneInfo, advice: str
    ) -> None:
        for name, node in _uses(statement, named):
            others = _compared_with(statement, node)
            if named[name] is Holds.DATE and any(isinstance(other, datetime) for other in others):
                raise Fatal(
                    f"The query runs in {zone}, where the dates in {name} do not start at the job's "
                    f"midnight. Compare {name} with a Date, such as {{start:Date}}.",
                    reason="sql",
                )
            if named[name] in _TIMES and (_is_cut(node) or any(type(other) is date for other in others)):
                raise Fatal(
                    f"The query takes a day or an hour from {name} in {zone}, and the job's zone is "
                    f"{self.job}. {advice.format(column=name, stored=zone, wanted=self.job)} To pick the "
                    "job's rows, it is enough to compare it with {start:DateTime} and {end:DateTime}.",
                    reason="sql",
                )


def _refuse_numbers(statement: Statement, named: Mapping[str, Holds]) -> None:
    """MySQL and SQLite compare a number with a time, and find no row or every row."""
    for name, node in _uses(statement, named):
        others = _compared_with(statement, node)
        if named[name] is Holds.NUMBER and any(isinstance(other, datetime) for other in others):
            raise Fatal(
                f"The column {name} holds numbers. If they are Unix times, compare them with "
                "{start:Int64} and {end:Int64}.",
                reason="sql",
            )


def _uses(statement: Statement, named: Mapping[str, Holds]) -> Iterator[tuple[str, exp.Expr]]:
    """Each use of a column, as the largest expression that still has the column's values."""
    for column in statement.tree.find_all(exp.Column) if statement.tree else ():
        if column.name.lower() in named:
            node: exp.Expr = column
            while isinstance(node.parent, _PASSES_ON):
                node = node.parent
            yield column.name.lower(), node


def _compared_with(statement: Statement, node: exp.Expr) -> list[object]:
    """The values of the parameters on the other side of a comparison."""
    if not isinstance(node.parent, exp.Predicate):
        return []
    names = {column.name for column in node.parent.find_all(exp.Column)}
    return [one.value for n, one in enumerate(statement.parameters) if f"lastgood_{n}" in names]


def _is_cut(node: exp.Expr) -> bool:
    function = node.parent
    if not isinstance(function, exp.Func) or isinstance(function, _ANY_ZONE):
        return False
    return function.name.lower() not in _ANY_ZONE_NAMES or not isinstance(function, exp.Anonymous)
