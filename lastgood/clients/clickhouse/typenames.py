"""Types, as the engine names them."""

import re

from clickhouse_connect.driver.binding import format_str

from lastgood.clients.clickhouse.statements import QUOTED, bare

_NO_ZONE = re.compile(rf"{QUOTED.pattern}|\b(?:(DateTime)(?:32)?|DateTime64(?:\((\d)\))?)(?=[,)]|$)")
_OWN_ZONE = re.compile(rf"{QUOTED.pattern}|\b(?:DateTime|DateTime64\((?P<digits>\d), )\(?(?P<zone>'[^']*')\)")
_FILTER = re.compile(r"(?m)^\s*(PREWHERE|WHERE|HAVING) .*")
_LINE_BREAK = re.compile(r"\n *")
_PART = re.compile(r"\w+(?=[(),]|$)")


def on_one_line(kind: str) -> str:
    """DESCRIBE gives each field of a named tuple a line of its own."""
    return _LINE_BREAK.sub(" ", kind).replace("( ", "(")


def shown(kind: str, sql: str) -> str:
    """A result's type with only the zones that its query, as the engine writes it, asks for."""
    asked = _FILTER.sub("", sql)  # a filter says nothing of what to show

    def unnamed(found: re.Match[str]) -> str:
        if not found["zone"] or found["zone"] in asked:
            return found[0]
        if found["digits"]:
            return f"DateTime64({found['digits']})"
        return "DateTime"

    return _OWN_ZONE.sub(unnamed, kind)


def zoned(kind: str, zone: str) -> str:
    """The type with this zone in each time that names none, however deep."""

    def named(found: re.Match[str]) -> str:
        if found[0][0] in "'`":
            return found[0]
        if found[1]:
            return f"DateTime({format_str(zone)})"
        return f"DateTime64({found[2] or 3}, {format_str(zone)})"

    return _NO_ZONE.sub(named, kind)


def lacks_zone(kind: str) -> bool:
    return zoned(kind, "UTC") != kind


def in_zone(value: str, kind: str, zone: str) -> str:
    """SQL for the same instants, on the clock of `zone` unless their type names another."""
    if not lacks_zone(kind) or holds(kind, "Variant"):  # The engine cannot convert a Variant's parts.
        return value
    return f"CAST({value}, {format_str(zoned(kind, zone))})"


def holds(kind: str, names: str) -> bool:
    """Whether the type is, or has a part that is, one of those that the pattern `names` matches."""
    return any(re.fullmatch(names, part) for part in parts(kind))


def parts(kind: str) -> set[str]:
    """The names in a type: Array(Nullable(Date)) has Array, Nullable and Date."""
    return set(_PART.findall(bare(kind)))
