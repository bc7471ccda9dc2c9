"""What is wrong with a query, in ClickHouse's own error codes."""

import re
from dataclasses import dataclass
from typing import Literal

from lastgood.clients.clickhouse.errors import QueryError

ARGUMENT_COUNT = 42
UNKNOWN_FUNCTION = 46
UNKNOWN_NAME = 47
UNKNOWN_TABLE = 60
SYNTAX = 62
UNKNOWN_DATABASE = 81
ILLEGAL_AGGREGATION = 184
NOT_AN_AGGREGATE = 215
BARE_UNION = 558
WRONG_TYPE = frozenset({43, 53, 386})
BAD_DATA = frozenset({6, 32, 38, 41, 70, 153, 349})

# Ours: no engine gives these.
FORBIDDEN = -1
DOUBTFUL = -2  # it would run, but might not mean what its writer meant
MISREAD = -3  # it would run, but surely does not

Stage = Literal["guard", "syntax", "describe", "meaning", "run"]


@dataclass(frozen=True)
class Fault:
    stage: Stage
    code: int
    message: str
    name: str | None = None  # the name that it is about, without its table
    headline: str = ""  # the start of the message, where the rest adds nothing for a person

    @property
    def refusal(self) -> bool:
        """The query is not a read of this database's own tables."""
        return self.stage == "guard" and self.code in (FORBIDDEN, UNKNOWN_DATABASE)

    @property
    def brief(self) -> str:
        return (self.headline or self.message)[:300]


def engine_fault(stage: Stage, error: QueryError) -> Fault:
    """The engine gives only a code and a text, so the rest is read from that text."""
    message = str(error)
    name = None
    if quoted := re.search(r"[`']([^`']+)[`']", message):
        name = quoted[1].rpartition(".")[2]
    # Leave out the engine's echo of the query, and its list of all that could have come next.
    headline = re.split(r"\.? (?:In scope|In query|Expected one of)\b", message, maxsplit=1)[0]
    return Fault(stage, error.code, message, name, headline)
