"""What is wrong with a query, in ClickHouse's own error codes."""

import re
from dataclasses import dataclass
from typing import Literal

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

    @property
    def refusal(self) -> bool:
        """The query is not a read of this database's own tables."""
        return self.stage == "guard" and self.code in (FORBIDDEN, UNKNOWN_DATABASE)

    @property
    def name(self) -> str | None:
        """The first name that the message quotes, without its table."""
        quoted = re.search(r"[`']([^`']+)[`']", self.message)
        return quoted[1].rpartition(".")[2] if quoted else None

    @property
    def brief(self) -> str:
        """Without the engine's echo of the query, or its list of all that could have come next."""
        return re.split(r"\.? (?:In scope|In query|Expected one of)\b", self.message, maxsplit=1)[0][:300]
