"""Apply one rule at a time, and ask the engine again after each."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from lastgood.sql.check import Checker
from lastgood.sql.fault import DOUBTFUL, MISREAD, Fault
from lastgood.sql.rules.draft import Dialect, Draft, Fix
from lastgood.sql.rules.meaning import doubt
from lastgood.sql.rules.table import AFTER, MISREADINGS, RULES, Rule
from lastgood.sql.tokens import Unreadable
from lastgood.sql.tree import Unplaced

MAX_FIXES = 100


@dataclass(frozen=True)
class Candidate:
    sql: str
    fault: Fault | None
    fixes: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()  # those of the fixes that guess at what was meant
    dialects: frozenset[Dialect] = frozenset()
    by_model: bool = False


def mend(candidate: Candidate, checker: Checker, *, assume: bool) -> Candidate:
    """As far as the rules get. The result still has a fault if that was not far enough."""
    seen = {candidate.sql}
    for _ in range(MAX_FIXES):
        draft = Draft(candidate.sql, candidate.fault, checker, candidate.dialects)
        found = _first_fix(draft, _rules_for(draft.fault, assume), seen)
        if found is None:
            if not candidate.fault and (reason := doubt(draft)):
                return replace(candidate, fault=Fault("meaning", DOUBTFUL, reason))
            return candidate
        rule, fix, sql = found
        seen.add(sql)
        candidate = Candidate(
            sql,
            checker.check(sql),
            _with(candidate.fixes, fix.what),
            _with(candidate.assumptions, fix.what) if rule.assumes else candidate.assumptions,
            candidate.dialects | {fix.dialect} if fix.dialect else candidate.dialects,
            candidate.by_model,
        )
    return replace(candidate, fault=Fault("meaning", DOUBTFUL, f"It needs more than {MAX_FIXES} fixes."))


def misreading(sql: str, checker: Checker) -> Fault | None:
    """For a query that the engine accepts."""
    found = _first_fix(Draft(sql, None, checker), MISREADINGS, {sql})
    return found and Fault("meaning", MISREAD, f"ClickHouse would misread it. The rules {found[1].what}.")


def _rules_for(fault: Fault | None, assume: bool) -> Iterable[Rule]:
    if fault is None:
        return AFTER
    return (one for one in RULES if fault.code in one.codes and (assume or not one.assumes))


def _first_fix(draft: Draft, rules: Iterable[Rule], seen: set[str]) -> tuple[Rule, Fix, str] | None:
    for rule in rules:
        try:
            for fix in rule.mend(draft):
                if (sql := fix.apply(draft.sql)) not in seen:
                    return rule, fix, sql
        except Unreadable:  # and only the first rule works without tokens
            return None
        except (Unplaced, RecursionError):  # the query is beyond this rule
            continue
    return None


def _with(known: tuple[str, ...], new: str) -> tuple[str, ...]:
    new = " ".join(new.split())
    return known if new in known else (*known, new)
