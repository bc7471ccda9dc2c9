"""Apply one rule at a time, and ask the engine again after each."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from lastgood.sql.check import Checker
from lastgood.sql.fault import DOUBTFUL, MISREAD, Fault
from lastgood.sql.rules.draft import DIALECTS, Dialect, Draft, Fix
from lastgood.sql.rules.meaning import UNUSUAL, doubt
from lastgood.sql.rules.table import AFTER, COLLATION, MEANING, MISREADINGS, RULES, Rule
from lastgood.sql.tokens import Unreadable
from lastgood.sql.tree import Unplaced

MAX_FIXES = 300


@dataclass(frozen=True)
class Candidate:
    sql: str
    fault: Fault | None
    fixes: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()  # those of the fixes that guess at what was meant
    dialects: frozenset[Dialect] = frozenset()
    by_model: bool = False
    stated: Dialect | None = None  # by the person, so no rule needs to guess it
    kept: tuple[str, ...] = ()  # those of the fixes that mend no error, and keep a meaning


def mend(candidate: Candidate, checker: Checker, *, assume: bool) -> Candidate:
    """Apply rules until none has a fix. The result still has a fault if they were not enough."""
    seen = {candidate.sql}
    for _ in range(MAX_FIXES):
        draft = Draft(candidate.sql, candidate.fault, checker, candidate.dialects, candidate.stated)
        try:
            found = _first_fix(draft, _rules_for(draft, assume), seen)
        except (Unplaced, RecursionError):
            return replace(candidate, fault=Fault("meaning", DOUBTFUL, UNUSUAL))
        if found is None:
            if not candidate.fault and (reason := doubt(draft)):
                return replace(candidate, fault=Fault("meaning", DOUBTFUL, reason))
            return candidate
        rule, fix, sql = found
        seen.add(sql)
        candidate = _fixed(candidate, rule, fix, sql, checker.check(sql))
    return replace(candidate, fault=Fault("meaning", DOUBTFUL, f"It needs more than {MAX_FIXES} fixes."))


def _fixed(before: Candidate, rule: Rule, fix: Fix, sql: str, fault: Fault | None) -> Candidate:
    after = replace(before, sql=sql, fault=fault, fixes=_with(before.fixes, fix.what))
    if rule.guesses(before.stated):
        after = replace(after, assumptions=_with(before.assumptions, fix.what))
    if not rule.codes:
        after = replace(after, kept=_with(before.kept, fix.what))
    if fix.dialect and not before.stated:
        after = replace(after, dialects=before.dialects | {fix.dialect})
    return after


def differences(sql: str, checker: Checker) -> tuple[str, ...]:
    """Each place in a working query that would be changed if its dialect were stated."""
    found: dict[str, list[str]] = {}
    for dialect in DIALECTS:
        for what in dict.fromkeys(_changes(Draft(sql, None, checker, frozenset({dialect}), dialect))):
            found.setdefault(what, []).append(dialect)
    return tuple(f"{', '.join(dialects)}: {what}" for what, dialects in found.items())


def _changes(draft: Draft) -> Iterator[str]:
    for rule in MEANING:
        with suppress(Unplaced, RecursionError):
            for fix in rule.mend(draft):
                if fix.apply(draft.sql) != draft.sql:
                    yield " ".join(fix.what.split())


def misreading(sql: str, checker: Checker) -> Fault | None:
    """The fault of a query that the engine accepts, but would read as nobody can have meant it."""
    found = _first_fix(Draft(sql, None, checker), MISREADINGS, {sql})
    return found and Fault("meaning", MISREAD, f"ClickHouse would misread it. The rules {found[1].what}.")


def _rules_for(draft: Draft, assume: bool) -> Iterable[Rule]:
    fault = draft.fault
    if fault is None:
        return MEANING + COLLATION if draft.dialects else AFTER
    return (one for one in RULES if fault.code in one.codes and (assume or not one.guesses(draft.stated)))


def _first_fix(draft: Draft, rules: Iterable[Rule], seen: set[str]) -> tuple[Rule, Fix, str] | None:
    for rule in rules:
        try:
            for fix in rule.mend(draft):
                if (sql := fix.apply(draft.sql)) not in seen:
                    return rule, fix, sql
        except Unreadable:  # the later rules need tokens too
            return None
        except (Unplaced, RecursionError):  # the query is beyond this rule
            if draft.dialects and not draft.fault:  # skipping the rule could give wrong rows, with no error
                raise
    return None


def _with(known: tuple[str, ...], new: str) -> tuple[str, ...]:
    new = " ".join(new.split())
    return known if new in known else (*known, new)
