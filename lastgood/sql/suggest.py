"""A fix to offer for a hand-written query, which is itself never changed."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from lastgood.resilience.errors.verdict import Failure
from lastgood.sql.check import Checker
from lastgood.sql.rules.mend import Candidate, mend

if TYPE_CHECKING:
    from lastgood.clients.clickhouse.client import ClickHouse


def suggestion(clickhouse: "ClickHouse", sql: str, parameters: Mapping[str, Any] | None) -> str | None:
    """Text to put after the error: what the rules would change, and the query that results. It is not run."""
    checker = Checker(clickhouse, parameters or {})
    try:
        fault = checker.check(sql)
        mended = mend(Candidate(sql, fault), checker, assume=True) if fault else None
    except Failure:  # the error being reported matters more than a failure to advise on it
        return None
    if mended is None or mended.fault:
        return None
    return f"Suggested fix ({'; '.join(mended.fixes)}):\n{mended.sql.strip()}"
