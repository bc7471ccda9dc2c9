"""The model's side of the loop, and what it has cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lastgood.resilience.errors.verdict import Fatal
from lastgood.sql.catalog import Catalog
from lastgood.sql.coach import coaching
from lastgood.sql.prompt import DECLINE, instructions
from lastgood.sql.rules.mend import Candidate
from lastgood.sql.rules.wrapping import split_reply

if TYPE_CHECKING:
    from lastgood.clients.llm.client import LLM


@dataclass
class Writer:
    llm: "LLM"
    catalog: Catalog
    lessons: Sequence[str] = ()
    date_offset: int = 0
    model: str = ""  # the one that answered, which may be a fallback
    reasoning: str = ""
    requests: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    seconds: float = 0

    def write(self, goal: str) -> str:
        return self._ask(goal, f"Question: {goal}")

    def rewrite(self, goal: str | None, failed: Candidate) -> str:
        """A fresh conversation each time: a model that sees all its failures tends to repeat them."""
        return self._ask(goal or failed.sql, coaching(goal, failed, self.catalog))

    def _ask(self, subject: str, request: str) -> str:
        system = instructions(self.catalog, subject, self.lessons, self.date_offset)
        reply = self.llm.chat([{"role": "system", "content": system}, {"role": "user", "content": request}])
        self.model = reply.model
        self.requests += 1
        self.tokens_in += reply.usage.prompt_tokens
        self.tokens_out += reply.usage.completion_tokens
        self.seconds += reply.seconds
        sql, prose = split_reply(reply.text)
        if sql is None and DECLINE in reply.text:
            reason = reply.text.partition(DECLINE)[2].strip()[:500]
            raise Fatal(f"The model says that the tables cannot answer this: {reason}", reason="sql")
        self.reasoning = prose or self.reasoning
        return sql or reply.text
