"""The zone that a query runs in, and the queries that would give another day's rows there."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from zoneinfo import ZoneInfo

from sqlalchemy import Connection
from sqlglot import exp

from lastgood.clients.databases.driver import Driver, Holds, clock
from lastgood.clients.databases.statement import Parameter, Statement
from lastgood.resilience.errors.verdict import Fatal

_LOAD_ZONES = "Load the server's zone tables, with mysql_tzinfo_to_sql, so that it knows {wanted}."
_TIMES = (Holds.INSTANT, Holds.ZONELESS)
_UNIX_TIME = frozenset({"from_unixtime", "unix_timestamp", "unixepoch"})  # These read the session's zone.
# Functions that hand a time on, and functions whose answer is the same in any zone.
_PASSES_ON = (exp.Paren, exp.Min, exp.Max, exp.Coalesce, exp.Greatest, exp.Least, exp.DateAdd, exp.DateSub)
_ANY_ZONE = (exp.AggFunc, exp.Case, exp.If, exp.Connector, exp.TimestampDiff)
_ANY_ZONE_NAMES = {"julianday", "unixepoch", "unix_timestamp", "age"}


@dataclass(frozen=True)
class Zones:
    """The zones of one [db.NAME] and one job."""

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
        return self.job if any(map(_converts, statement.nodes(exp.Expr))) else session

    def _refuse_unknown_zones(self, db: Connection, statement: Statement) -> None:
        for conversion in statement.nodes(exp.ConvertTimezone):
            for zone in (conversion.args.get("source_tz"), conversion.args.get("target_tz")):
                if isinstance(zone, exp.Literal) and not self.driver.knows_zone(db, zone.name):
                    raise Fatal(
                        f"CONVERT_TZ would give NULL. {_LOAD_ZONES.format(wanted=zone.name)}", reason="sql"
                    )

    def _columns(self, db: Connection, statement: Statement) -> dict[str, Holds]:
        """What each column that the query may read holds, by its name in lower case."""
        everything = any(select.is_star for select in statement.nodes(exp.Select))
        named: dict[str, Holds] = {}
        for name, holds in self.driver.columns(db, statement.words):
            name = name.lower()
            if (everything or name in statement.words) and named.get(name) is not Holds.ZONELESS:
                named[name] = holds
        return named

    def _zone_of(self, db: Connection, statement: Statement, column: str) -> ZoneInfo:
        """The zone that a zoneless column's times are in. Fatal if that matters and nothing says."""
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
        where = f"The query runs in {zone}, and the job's zone is {self.job}."
        for name, node in _uses(statement, named):
            others = _compared_with(statement, node)
            if named[name] is Holds.DATE and any(isinstance(other, datetime) for other in others):
                text = f"Compare the dates in {name} with a Date, such as {{start:Date}}."
                raise Fatal(f"{where} {text}", reason="sql")
            if named[name] in _TIMES and (_is_cut(node) or any(type(other) is date for other in others)):
                raise Fatal(
                    f"{where} So {name} would give another day or hour. "
                    f"{advice.format(column=name, stored=zone, wanted=self.job)} To pick the job's rows, "
                    "it is enough to compare it with {start:DateTime} and {end:DateTime}.",
                    reason="sql",
                )
        for parameter, node in _parameters(statement):
            if isinstance(parameter.value, datetime) and _is_cut(node):
                raise Fatal(
                    f"{where} For the day of {parameter.name}, write {{{parameter.name}:Date}}.", reason="sql"
                )
        for node in filter(_reads_unix_time, statement.nodes(exp.Expr)):
            if not _converts(_whole(node).parent or node):
                raise Fatal(
                    f"{where} So a Unix time would give another day or hour. "
                    f"{advice.format(column='...', stored=zone, wanted=self.job)} To pick the job's rows, "
                    "it is enough to compare the number with {start:Int64} and {end:Int64}.",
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
    for node in statement.nodes(exp.Column):
        if node.name.lower() in named:
            yield node.name.lower(), _whole(node)


def _parameters(statement: Statement) -> Iterator[tuple[Parameter, exp.Expr]]:
    known = {f"lastgood_{n}": parameter for n, parameter in enumerate(statement.parameters)}
    for node in statement.nodes(exp.Column):
        if node.name in known:
            yield known[node.name], _whole(node)


def _whole(node: exp.Expr) -> exp.Expr:
    """The largest expression round a time that is a time still."""
    while node.parent and _passes_on(node.parent):
        node = node.parent
    return node


def _passes_on(node: exp.Expr) -> bool:
    if isinstance(node, exp.Add | exp.Sub):
        return isinstance(node.expression, exp.Interval)
    if _name(node) == "datetime":  # SQLite's, unless it is told to go to the 'start of day' or the like
        return not any(word.name[:1].isalpha() for word in node.find_all(exp.Literal))
    return isinstance(node, _PASSES_ON)


def _compared_with(statement: Statement, node: exp.Expr) -> list[object]:
    """The values of the parameters on the other side of a comparison."""
    if not isinstance(node.parent, exp.Predicate):
        return []
    return [parameter.value for parameter, other in _parameters(statement) if other.parent is node.parent]


def _is_cut(node: exp.Expr) -> bool:
    """Whether a time goes into a function that takes its day or hour, and so depends on the zone."""
    function = node.parent
    if not isinstance(function, exp.Func) or isinstance(function, _ANY_ZONE) or _converts(function):
        return False
    return _name(function) not in _ANY_ZONE_NAMES


def _converts(node: exp.Expr) -> bool:
    return isinstance(node, exp.AtTimeZone | exp.ConvertTimezone) or _name(node) in ("local_time", "timezone")


def _reads_unix_time(node: exp.Expr) -> bool:
    return isinstance(node, exp.UnixToTime) or (isinstance(node, exp.Literal) and node.name == "unixepoch")


def _name(node: exp.Expr) -> str:
    if isinstance(node, exp.Anonymous):
        return node.name.lower()
    return node.sql_name().lower() if isinstance(node, exp.Func) else ""
