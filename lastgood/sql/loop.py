"""The evaluator-optimiser loop. The engine is the evaluator; rules and a model take turns as the optimiser.

draft -> safe rules -> check -> run -> done
  ^                      | fault
  +------- coach <-------+--> out of rounds, repeating or no model: rules that assume
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from lastgood.clients.clickhouse.errors import QueryError
from lastgood.resilience.errors.verdict import Failure
from lastgood.sql.check import Checker
from lastgood.sql.fault import DOUBTFUL, Fault, engine_fault
from lastgood.sql.guard import inspect
from lastgood.sql.intent import dropped_filter, unbound_date
from lastgood.sql.rules.draft import Dialect
from lastgood.sql.rules.mend import Candidate, mend, misreading
from lastgood.sql.writer import Writer

T = TypeVar("T")
COACHING_ROUNDS = 3


@dataclass(frozen=True)
class Attempt:
    by: str  # given, model or rules
    candidate: Candidate


@dataclass
class Loop(Generic[T]):
    """One query's way to a result. `result` is set once ask() or repair() returns a sound candidate."""

    checker: Checker
    execute: Callable[[str], T]
    writer: Writer | None = None
    goal: str | None = None
    on_attempt: Callable[[Attempt], None] = lambda _: None
    dialect: Dialect | None = None  # that a person states for their query
    attempts: list[Attempt] = field(default_factory=list, init=False)
    result: T = field(init=False, repr=False)
    model_failure: Failure | None = field(default=None, init=False)

    def ask(self) -> Candidate:
        assert self.writer and self.goal
        return self._improve(self._evaluate("model", self.writer.write(self.goal)))

    def repair(self, sql: str) -> Candidate:
        """With no dialect, a query that works stays as it is. One that is refused is shown to no model."""
        draft = self._evaluate("given", sql)
        return draft if draft.fault and draft.fault.refusal else self._improve(draft)

    def _improve(self, first: Candidate) -> Candidate:
        drafts = self._coach(first)
        if not drafts[-1].fault:
            return drafts[-1]
        # Try the earliest draft first: later ones have drifted further from the goal.
        failed = []
        for draft in drafts:
            mended = self._apply_rules(draft, assume=True)
            if not mended.fault:
                return mended
            failed.append(mended)
        if first.by_model:
            return drafts[-1]
        return failed[0]  # a person wants to know what is wrong with their own query

    def _coach(self, first: Candidate) -> list[Candidate]:
        """The first draft and the model's rewrites, until one works or the model has nothing new."""
        drafts = [first]
        while drafts[-1].fault and self.writer and len(drafts) <= COACHING_ROUNDS:
            try:
                sql = self.writer.rewrite(self.goal, drafts[-1])
            except Failure as failure:
                self.model_failure = failure
                break
            if any(_same(sql, attempt.candidate.sql) for attempt in self.attempts):
                break
            drafts.append(self._evaluate("model", sql))
        return drafts

    def _evaluate(self, by: str, sql: str) -> Candidate:
        """Check a new query, apply the rules that guess at nothing, and run it."""
        dialects: frozenset[Dialect] = frozenset()
        if self.dialect:
            dialects = frozenset({self.dialect})
        elif by == "model":
            dialects = frozenset({"standard"})
        fault = self.checker.check(sql)
        draft = Candidate(sql, fault, dialects=dialects, by_model=by == "model", stated=self.dialect)
        if dialects and not draft.fault:
            return self._record(by, self._run(mend(draft, self.checker, assume=False)))
        draft = replace(draft, fault=draft.fault or misreading(sql, self.checker))
        draft = self._record(by, self._run(draft))
        return self._apply_rules(draft, assume=False) if draft.fault else draft

    def _apply_rules(self, draft: Candidate, assume: bool) -> Candidate:
        mended = mend(draft, self.checker, assume=assume)
        return draft if mended.sql == draft.sql else self._record("rules", self._run(mended))

    def _run(self, candidate: Candidate) -> Candidate:
        if candidate.fault:
            return candidate
        sql = inspect(candidate.sql, self.checker.catalog).body
        if doubt := candidate.by_model and self._doubt(sql):
            return replace(candidate, fault=Fault("meaning", DOUBTFUL, doubt))
        try:
            self.result = self.execute(sql)
        except QueryError as error:
            return replace(candidate, fault=engine_fault("run", error))
        return candidate

    def _doubt(self, sql: str) -> str | None:
        """Why a model's query may answer another question than was asked."""
        if self.attempts:
            first = self.attempts[0]
            if lost := dropped_filter(first.candidate.sql, sql, self.goal or first.candidate.sql):
                return lost
            if first.by == "given":  # a person's query is not saved, so it may name any date
                return None
        return unbound_date(sql, self.goal or "", self.checker.catalog)

    def _record(self, by: str, candidate: Candidate) -> Candidate:
        self.attempts.append(Attempt(by, candidate))
        self.on_attempt(self.attempts[-1])
        return candidate


def _same(one: str, other: str) -> bool:
    return one.rstrip("; \n").split() == other.rstrip("; \n").split()
