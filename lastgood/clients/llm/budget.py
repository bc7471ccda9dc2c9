"""What a run has spent on models, over all its attempts, and the limits on that."""

import json
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from lastgood.clients.llm.reply import Draft, Json, Usage
from lastgood.config.llm import Model
from lastgood.resilience.errors.verdict import Fatal

_CHARACTERS_A_TOKEN = 4


@dataclass
class Budget:
    max_tokens: int | None = None
    max_cost: float | None = None
    tokens: int = 0
    cost: float = 0
    record: Callable[[str, int, int, float, float | None], None] = lambda *used: None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def allow(self, name: str, settings: Model) -> None:
        """Raise unless another request may start."""
        if self.max_cost and not settings.price:
            advice = f"set price = {{ input = ..., output = ... }} in [llm.{name}]"
            raise Fatal(f"max_cost cannot be kept without a price: {advice}.", reason="config")
        if self.max_tokens and self.tokens >= self.max_tokens:
            spent = f"used {self.tokens:,} tokens, and max_tokens_per_run is {self.max_tokens:,}"
        elif self.max_cost and self.cost >= self.max_cost:
            spent = f"cost {self.cost:.4g}, and max_cost is {self.max_cost:g}"
        else:
            return
        raise Fatal(f"stopped: the run has {spent}.", reason="budget")

    def charge(self, settings: Model, request: Json, draft: Draft, seconds: float) -> Usage:
        """Count one request. A broken reply is paid for too, and one that gives no usage is estimated."""
        given = {key: count for key, count in draft.usage.items() if isinstance(count, int) and count > 0}
        tokens_in = given.get("prompt_tokens", 0)
        if not tokens_in and (draft.size or draft.endings):
            tokens_in = len(json.dumps(request, ensure_ascii=False, default=str)) // _CHARACTERS_A_TOKEN
        tokens_out = given.get("completion_tokens", math.ceil(draft.size / _CHARACTERS_A_TOKEN))
        # Gemini counts its thinking in the total alone.
        tokens_out = max(tokens_out, given.get("total_tokens", 0) - tokens_in)
        price = settings.price
        cost = (tokens_in * price.input + tokens_out * price.output) / 1e6 if price else None
        with self._lock:
            self.tokens += tokens_in + tokens_out
            self.cost += cost or 0
            self.record(settings.model, tokens_in, tokens_out, seconds, cost)
        return Usage(tokens_in, tokens_out, cost)
