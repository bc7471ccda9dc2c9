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
from lastgood.sql.fault import DOUBTFUL, Fault
from lastgood.sql.guard import inspect
from lastgood.sql.intent import dropped_filter, unbound_date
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
    attempts: list[Attempt] = field(default_factory=list, init=False)
    result: T = field(init=False, repr=False)
    model_failure: Failure | None = field(default=None, init=False)

    def ask(self) -> Candidate:
        assert self.writer and self.goal
        return self._improve(self._evaluate("model", self.writer.write(self.goal)))

    def repair(self, sql: str) -> Candidate:
        """A query that works stays as it is, and one that is refused is not shown to the model."""
        draft = self._evaluate("given", sql)
        return draft if draft.fault and draft.fault.refusal else self._improve(draft)

    def _improve(self, draft: Candidate) -> Candidate:
        drafts = [draft]
        while drafts[-1].fault and self.writer and len(drafts) <= COACHING_ROUNDS:
            try:
                sql = self.writer.rewrite(self.goal, drafts[-1])
            except Failure as failure:
                self.model_failure = failure
                break
            if any(_same(sql, attempt.candidate.sql) for attempt in self.attempts):
                break
            drafts.append(self._evaluate("model", sql))
        if not drafts[-1].fault:
            return drafts[-1]
        # The first draft first: later ones have drifted further from the goal.
        tries = []
        for one in drafts:
            tries.append(self._apply_rules(one, assume=True))
            if not tries[-1].fault:
                return tries[-1]
        return drafts[-1] if draft.by_model else tries[0]

    def _evaluate(self, by: str, sql: str) -> Candidate:
        draft = Candidate(sql, self.checker.check(sql), by_model=by == "model")
        if by == "model" and not draft.fault:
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
            return replace(candidate, fault=Fault("run", error.code, str(error)))
        return candidate

    def _doubt(self, sql: str) -> str | None:
        first = self.attempts[0] if self.attempts else None
        lost = dropped_filter(first.candidate.sql, sql, self.goal or first.candidate.sql) if first else None
        if lost or (first and first.by == "given"):
            return lost
        return unbound_date(sql, self.goal or "", self.checker.catalog)

    def _record(self, by: str, candidate: Candidate) -> Candidate:
        self.attempts.append(Attempt(by, candidate))
        self.on_attempt(self.attempts[-1])
        return candidate


def _same(one: str, other: str) -> bool:
    return one.rstrip("; \n").split() == other.rstrip("; \n").split()
