"""Gets one batch of items judged, asking again in smaller batches for what the model got wrong."""

import hashlib
import threading
from collections.abc import Callable, Mapping
from typing import Any

from lastgood.clients.llm.client import LLM
from lastgood.clients.llm.reply import EMPTY_REPLY
from lastgood.jobs.judge.judgement import Answers, answers_to, unnamed
from lastgood.resilience.errors.verdict import Failure, Verdict

_ITEMS_FAULT = ("context_length", "content_filter")
_CONTROL = {"control": '{"text":"OK"}'}
_TRIES_ALONE = 3


class Asker:
    """Safe to use from several threads. `keep` is given each reply's judgements before the next request."""

    def __init__(
        self, llm: LLM, system: str, verdicts: tuple[str, ...], keep: Callable[[dict[str, Any]], None]
    ) -> None:
        self.llm, self.system, self.verdicts, self.keep = llm, system, verdicts, keep
        self.answered = False
        self.hopeless = False  # three requests have brought nothing but nonsense
        self._vetted = False
        self.stop = threading.Event()

    def ask(self, batch: Mapping[str, str], complaint: str = "", tries: int = 1) -> dict[str, str]:
        """From each item's key and text. Returns why, for each item that could not be judged."""
        if self.stop.is_set():
            return {}
        try:
            faults = self._kept(self._request(batch, complaint))
            if not (self.answered or self._vetted):
                faults, tries = self._vet(batch, faults), tries + 1
        except Failure as failure:
            if not self._items_fault(failure.verdict):
                self.stop.set()
                raise
            faults, tries = dict.fromkeys(batch, str(failure)), _TRIES_ALONE
        if self.hopeless:
            return faults
        if len(batch) == 1 and faults and tries < _TRIES_ALONE:
            return self.ask(batch, "".join(faults.values()), tries + 1)
        if len(batch) == 1:
            return faults
        keys, half, unjudged = list(faults), (len(batch) + 1) // 2, dict[str, str]()
        for start in range(0, len(keys), half):
            unjudged |= self.ask({key: batch[key] for key in keys[start : start + half]})
        return unjudged

    def _vet(self, batch: Mapping[str, str], faults: dict[str, str]) -> dict[str, str]:
        """After a first reply with no judgement, try one item alone, and then a harmless one."""
        self._vetted = True
        first = next(iter(batch))
        others = {key: fault for key, fault in faults.items() if key != first}
        alone = self._kept(self._request({first: batch[first]}, faults[first]))
        if alone:
            (control,) = self._request(_CONTROL, alone[first]).values()
            self.hopeless = isinstance(control, str)
        return alone | others

    def _items_fault(self, verdict: Verdict) -> bool:
        if verdict.reason != "bad_request" and verdict.rule != EMPTY_REPLY:
            return verdict.reason in _ITEMS_FAULT
        # Some filters give no reason. A harmless item tells them from a model that answers nothing.
        try:
            self._request(_CONTROL, "")
        except Failure:
            return False
        return True

    def _kept(self, outcomes: Mapping[str, dict[str, Any] | str]) -> dict[str, str]:
        """Store the judgements, and return the faults."""
        if good := {key: one for key, one in outcomes.items() if not isinstance(one, str)}:
            self.keep(good)
            self.answered = True
        return {key: one for key, one in outcomes.items() if isinstance(one, str)}

    def _request(self, batch: Mapping[str, str], complaint: str) -> dict[str, dict[str, Any] | str]:
        ids = _ids(list(batch))
        lines = "\n".join(f'{{"id":"{ids[key]}","data":{text}}}' for key, text in batch.items())
        system = self.system + (f"\n\nYour last answer was refused: {complaint}." if complaint else "")
        reply = self.llm.chat(
            [{"role": "system", "content": system}, {"role": "user", "content": lines}],
            schema=answers_to(len(batch), self.verdicts),
            temperature=self.llm.settings.options.get("temperature", 0),
        )
        answers: Answers = reply.parsed or Answers(found=[])
        if len(ids) == 1 and not answers.found:
            answers = unnamed(reply.text, *ids.values())
        outcomes = {key: answers.judgement(ids[key], self.verdicts) for key in batch}
        model = {"model": reply.model}
        return {
            key: one if isinstance(one, str) else one.model_dump() | model for key, one in outcomes.items()
        }


def _ids(keys: list[str]) -> dict[str, str]:
    """Short names that follow from the whole batch.

    A model that counts instead of copying matches none, and no item's text can know its neighbour's.
    """
    seed = hashlib.sha256("".join(keys).encode()).digest()
    letters, ids = "bcdfghjkmnpqrstvwxz", dict[str, str]()
    for key in keys:
        while key not in ids:
            seed = hashlib.sha256(seed).digest()
            name = f"{letters[seed[0] % len(letters)]}{int.from_bytes(seed[1:4]) % 900 + 100}"
            if name not in ids.values():
                ids[key] = name
    return ids
