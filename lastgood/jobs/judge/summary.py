"""What one night's rows add up to, kept in counts and a short list."""

import heapq
from collections import Counter
from typing import Any

from lastgood.config.judge import Judging, verdict_in
from lastgood.jobs.judge.agreement import Agreement
from lastgood.jobs.judge.judge import Result
from lastgood.jobs.judge.prompt import cell, shown

LISTED = 20
_BANDS = [*(range(low, low + 10) for low in range(0, 90, 10)), range(90, 101)]


class Summary:
    def __init__(self, settings: Judging) -> None:
        self.settings = settings
        self.statuses = Counter(judged=0, review=0, unjudged=0)
        self.verdicts = Counter(dict.fromkeys(settings.verdicts, 0))
        self.scores = Counter[int]()
        self.matches = Counter[bool]()
        self.truth = Agreement()
        self.strange_truths = 0  # values of the truth column that are no verdict
        self.unjudged: list[dict[str, Any]] = []
        self._worst: list[tuple[tuple[int, int, int], dict[str, Any]]] = []

    def add(self, result: Result, outcome: dict[str, Any]) -> None:
        """`result` is the model's word, and `outcome` what stands once a person's has been counted."""
        self.statuses[outcome["status"]] += 1
        if outcome["verdict"] is not None:
            self.verdicts[outcome["verdict"]] += 1
        if outcome.get("matches") is not None:
            self.matches[outcome["matches"]] += 1
        if outcome["status"] == "unjudged" and len(self.unjudged) < LISTED:
            self.unjudged.append({"item": shown(result.item, self.settings), **outcome})
        if result.judgement:  # also if overruled, or the trend would move with the amount of reviewing
            self.scores[result.judgement.score] += 1
        if outcome["score"] is not None:
            self._list_if_among_worst(result, outcome)
        self._compare_with_truth(result)

    def _list_if_among_worst(self, result: Result, outcome: dict[str, Any]) -> None:
        """Worst is a verdict that differs from the `compare` column, then a low score, then an early row."""
        badness = (outcome.get("matches") is False, -outcome["score"], -self.statuses.total())
        if len(self._worst) == LISTED and badness < self._worst[0][0]:
            return
        item = shown(result.item, self.settings)
        if compare := self.settings.compare:
            item[compare] = cell(result.item, compare)
        heapq.heappush(self._worst, (badness, {"item": item, **outcome}))
        if len(self._worst) > LISTED:
            heapq.heappop(self._worst)

    def _compare_with_truth(self, result: Result) -> None:
        if not (self.settings.truth and result.judgement):
            return
        stated = cell(result.item, self.settings.truth)
        if stated in (None, ""):
            return
        if truth := verdict_in(stated, self.settings.verdicts):
            self.truth.add(truth, result.judgement.verdict, result.judgement.confidence)
        else:
            self.strange_truths += 1

    @property
    def worst(self) -> list[dict[str, Any]]:
        return [entry for _, entry in sorted(self._worst, reverse=True)]

    def figures(self) -> dict[str, Any]:
        return {
            "items": self.statuses.total(),
            **self.statuses,
            "verdicts": dict(self.verdicts),
            "mean_score": self._mean_score(),
            "matches": self.matches[True] / self.matches.total() if self.matches else None,
            "truth": self.truth.figures(),
        }

    def _mean_score(self) -> float | None:
        if not self.scores:
            return None
        return round(sum(score * count for score, count in self.scores.items()) / self.scores.total(), 1)

    def score_bands(self) -> dict[str, int]:
        return {f"{band[0]} to {band[-1]}": sum(self.scores[score] for score in band) for band in _BANDS}
