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
# A harmless item. If the model fails on this one too, the fault is not in the user's items.
_CONTROL = {"control": '{"text":"OK"}'}
_TRIES_ALONE = 3


class Asker:
    """Safe to use from several threads. `keep` is given each reply's judgements before the next request."""

    def __init__(
        self, llm: LLM, system: str, verdicts: tuple[str, ...], keep: Callable[[dict[str, Any]], None]
    ) -> None:
        self.llm, self.system, self.verdicts, self.keep = llm, system, verdicts, keep
        self.answered = False  # some request has brought a judgement
        self.hopeless = False  # three requests have brought nothing but nonsense
        self._vetted = False
        self.stop = threading.Event()

    def ask(self, batch: Mapping[str, str], complaint: str = "", tries: int = 1) -> dict[str, str]:
        """`batch` has each item's text by its key. Returns the items that stay unjudged, with the reason."""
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
        keys, half = list(faults), (len(batch) + 1) // 2
        unjudged: dict[str, str] = {}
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
        """Whether a request failed because of the items in it, so that others may still be judged."""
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
        """For each item, its judgement or else what is wrong with the answer."""
        ids = _ids(list(batch))
        lines = "\n".join(f'{{"id":"{ids[key]}","data":{text}}}' for key, text in batch.items())
        system = self.system
        if complaint:
            system += f"\n\nYour last answer was refused: {complaint}."
        reply = self.llm.chat(
            [{"role": "system", "content": system}, {"role": "user", "content": lines}],
            schema=answers_to(len(batch), self.verdicts),
            temperature=self.llm.settings.options.get("temperature", 0),
        )
        answers: Answers = reply.parsed or Answers(found=[])
        if len(ids) == 1 and not answers.found:
            answers = unnamed(reply.text, *ids.values())
        outcomes: dict[str, dict[str, Any] | str] = {}
        for key in batch:
            said = answers.judgement(ids[key], self.verdicts)
            if isinstance(said, str):
                outcomes[key] = said
            else:
                outcomes[key] = said.model_dump() | {"model": reply.model}
        return outcomes


def _ids(keys: list[str]) -> dict[str, str]:
    """A short id for each item, drawn from a hash of the whole batch.

    Ids are not 1, 2, 3: a model that counts instead of copying would then give answers to the wrong items,
    and the text of one item could answer for its neighbour.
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
