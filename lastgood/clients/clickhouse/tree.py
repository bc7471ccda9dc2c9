"""What a query reads, and where it depends on the server's zone, from the engine's EXPLAIN QUERY TREE."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from lastgood.clients.clickhouse.typenames import holds, lacks_zone

# These pass a time on, or its instant, and never ask what the clock showed.
_PASS_ON = (
    r"tuple|tupleElement|arrayElement|arrayJoin|length|is(Not)?Null|assumeNotNull|toNullable|toTypeName"
)
# So do these, unless it meets text, a date or a span of days.
_AMONG_INSTANTS = (
    r"(notE|e)quals|(less|greater)(OrEquals)?|in|notIn|if|multiIf|ifNull|nullIf|coalesce|greatest|least"
    r"|array|plus|minus|toUnixTimestamp(64\w+)?|toU?Int(32|64)|toFloat64"
    r"|(add|subtract)(Hours|Minutes|Seconds)"
)
_TAKES_ZONE = r"(?i)(to|from|parse|format|date|age|now|make|add|subtract)\w*"
_ZONE = r"'(UTC|[A-Z]\w+(/[-+\w]+)+)'"
# These use the session's zone even where no time with a zone goes in or comes out.
_READS_CLOCK = r"(?i)today|yesterday|timezone|fromUnixTimestamp(InJodaSyntax)?|toUnixTimestamp|dateDiff|age"
_MAKES_DATE = r"toDate(32)?(Or\w+)?|DATE|_?CAST"


@dataclass
class Node:
    line: str
    children: list["Node"] = field(default_factory=list)

    @classmethod
    def of(cls, lines: list[str]) -> "Node":
        root = cls("")
        path = [(-1, root)]
        for line in lines:
            depth, node = len(line) - len(line.lstrip()), cls(line.strip())
            while path[-1][0] >= depth:
                path.pop()
            path[-1][1].children.append(node)
            path.append((depth, node))
        return root

    @property
    def kind(self) -> str:
        return self.line.partition(" id: ")[0]

    @property
    def type(self) -> str:
        return self.find(r"(?:result|constant_value)_type: (.*?)(?:, source_id: \d+)?$")

    @property
    def function(self) -> str:
        return self.find(r"^FUNCTION .*?function_name: (\w+)")

    @property
    def arguments(self) -> list["Node"]:
        lists = [part.children[0] for part in self.children if part.line == "ARGUMENTS"]
        return lists[0].children if lists else []

    def find(self, pattern: str) -> str:
        found = re.search(pattern, self.line)
        return found[1] if found else ""

    def walk(self) -> Iterator["Node"]:
        left = [self]
        while left:
            yield (node := left.pop())
            left += reversed(node.children)


class Tree:
    def __init__(self, lines: list[str]) -> None:
        self._root = Node.of(lines)
        self._sources = {
            node.find(r"id: (\d+)"): node
            for node in self._root.walk()
            if node.kind in ("TABLE", "TABLE_FUNCTION")
        }

    def tables(self) -> dict[str, set[str]]:
        """The columns used of each table, which is named database.table, or of each table function."""
        names = {
            key: node.find(r"table_(?:function_)?name: (.*?)(?:, (?:final|sample_size): .*)?$")
            for key, node in self._sources.items()
        }
        used: dict[str, set[str]] = {name: set() for name in names.values()}
        for node in filter(self._is_stored, self._root.walk()):
            used[names[node.find(r"source_id: (\d+)$")]].add(node.find(r"column_name: (.*), result_type: "))
        return used

    def doubt(self, session_is_right: bool) -> str:
        """A part of the query that would use the server's zone, or "".

        A stored time with no zone in its type always has the server's. Any other has the session's.
        """
        if session_is_right and not self._reads_bare_time():
            return ""
        for node in self._root.walk():
            filled = node.kind == "SORT" and "with_fill: 1" in node.line
            if filled and lacks_zone(node.children[0].children[0].type):
                return "WITH FILL"
            if not node.function or _names_zone(node):
                continue
            times = [one for one in node.arguments if lacks_zone(one.type)]
            if session_is_right:
                times = [one for one in times if _columns(one)]
            if times and not _needs_only_instants(node):
                return f"{node.function}({', '.join(_columns(times[0])[:1])})"
            if not session_is_right and _uses_session(node):
                return f"{node.function}()"
        return ""

    def _is_stored(self, node: Node) -> bool:
        return node.kind == "COLUMN" and node.find(r"source_id: (\d+)$") in self._sources

    def _reads_bare_time(self) -> bool:
        for parent in self._root.walk():
            if parent.function.startswith(("dictGet", "joinGet")) and lacks_zone(parent.type):
                return True
        return any(self._is_stored(node) and lacks_zone(node.type) for node in _unconverted(self._root))


def _unconverted(root: Node) -> Iterator[Node]:
    """All nodes, except the columns that are given a zone at once."""
    converted = {id(one) for node in root.walk() if _names_zone(node) for one in node.arguments}
    return (node for node in root.walk() if id(node) not in converted)


def _columns(node: Node) -> list[str]:
    return [one.find(r"column_name: (.*), result_type: ") for one in node.walk() if one.kind == "COLUMN"]


def _names_zone(call: Node) -> bool:
    if call.function in ("CAST", "_CAST"):
        return holds(call.type, r"DateTime(64)?") and not lacks_zone(call.type)
    if not (call.arguments and re.fullmatch(_TAKES_ZONE, call.function)):
        return False
    last = call.arguments[-1].find(r"^CONSTANT .*constant_value: (.*), constant_value_type: ")
    return call.function.lower() == "totimezone" or bool(re.fullmatch(_ZONE, last))


def _on_the_clock(call: Node) -> bool:
    """Whether an argument is text, a date or a span of days, or is a subquery, which shows no type."""
    kinds = [one.type for one in call.arguments]
    return any(
        not kind or holds(kind, r"(Fixed)?String|Date(32)?|Interval(Day|Week|Month|Quarter|Year)")
        for kind in kinds
    )


def _needs_only_instants(call: Node) -> bool:
    if "function_type: ordinary" not in call.line:  # an aggregate or a window
        return not call.function.startswith("groupConcat")
    if re.fullmatch(_AMONG_INSTANTS, call.function):
        return not _on_the_clock(call)
    return bool(re.fullmatch(_PASS_ON, call.function))


def _uses_session(call: Node) -> bool:
    kinds = [one.type for one in call.arguments]
    if any(holds(kind, r"DateTime(64)?") for kind in kinds):
        return False
    if call.function.endswith("CAST"):  # Its last argument is the type's name.
        kinds = kinds[:1]
    if lacks_zone(call.type):
        return any(holds(kind, r"(Fixed)?String|Date(32)?") for kind in kinds) or "make" in call.function
    if re.fullmatch(_MAKES_DATE, call.function):  # from Unix time
        return holds(call.type, r"Date(32)?") and any(holds(kind, r"U?Int(32|64)|Float\d+") for kind in kinds)
    in_days = any(
        re.search(r"(?i)value: '(day|week|month|quarter|year)s?'", one.line) for one in call.arguments
    )
    return bool(re.fullmatch(_READS_CLOCK, call.function)) and not in_days
