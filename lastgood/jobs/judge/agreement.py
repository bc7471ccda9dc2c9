"""Judges the judge: its verdicts against the right ones, and whether its confidence means anything."""

from collections import Counter
from dataclasses import dataclass, field
from math import sqrt
from typing import Any

_BANDS = ((0, 49), (50, 69), (70, 89), (90, 100))
_ENOUGH = 5  # right answers, and wrong ones, before anything is said of confidence


@dataclass
class Agreement:
    """Counts only, so any number of items take the same memory."""

    pairs: Counter[tuple[str, str]] = field(default_factory=Counter)  # (the right verdict, the judge's)
    right: Counter[int] = field(default_factory=Counter)  # by confidence, as is wrong
    wrong: Counter[int] = field(default_factory=Counter)

    def add(self, truth: str, verdict: str, confidence: int) -> None:
        self.pairs[truth, verdict] += 1
        (self.right if truth == verdict else self.wrong)[confidence] += 1

    def figures(self) -> dict[str, Any] | None:
        if not (items := self.pairs.total()):
            return None
        bands = []
        for low, high in _BANDS:
            right, wrong = (sum(side[n] for n in range(low, high + 1)) for side in (self.right, self.wrong))
            if right + wrong:
                bands.append({"from": low, "to": high, "items": right + wrong, "right": right})
        return {
            "items": items,
            "agreement": self.right.total() / items,
            "kappa": self._kappa(),
            "confidence_auc": self._auc(),
            "confidence_predicts": self._predicts(),
            "by_confidence": bands,
            "confusion": [
                {"truth": truth, "verdict": verdict, "items": count}
                for (truth, verdict), count in sorted(self.pairs.items())
            ],
        }

    def _kappa(self) -> float | None:
        """Cohen's. It has no value when both sides only ever gave the same one verdict."""
        truths, verdicts, items = Counter[str](), Counter[str](), self.pairs.total()
        for (truth, verdict), count in self.pairs.items():
            truths[truth] += count
            verdicts[verdict] += count
        chance = sum(count * verdicts[truth] for truth, count in truths.items())
        if chance >= items**2:
            return None
        return (self.right.total() * items - chance) / (items**2 - chance)

    def _auc(self) -> float | None:
        """How often a right answer was given with more confidence than a wrong one. A tie counts as half."""
        if not (self.right and self.wrong):
            return None
        wins = sum(
            rights * wrongs * ((high > low) + (high == low) / 2)
            for high, rights in self.right.items()
            for low, wrongs in self.wrong.items()
        )
        return wins / (self.right.total() * self.wrong.total())

    def _predicts(self) -> bool | None:
        """The Mann-Whitney test, one-sided at 5%, corrected for ties. None: too few answers to tell."""
        right, wrong, auc = self.right.total(), self.wrong.total(), self._auc()
        if auc is None or min(right, wrong) < _ENOUGH:
            return None
        items = right + wrong
        ties = sum(count**3 - count for count in (self.right + self.wrong).values()) / (items * (items - 1))
        return auc - 0.5 > 1.645 * sqrt(max(0, items + 1 - ties) / (12 * right * wrong))


def sentence(figures: dict[str, Any], whom: str) -> str:
    kappa, auc = figures["kappa"], figures["confidence_auc"]
    text = f"The judge agrees with {whom} on {figures['agreement']:.0%} of {figures['items']:,}"
    text += "." if kappa is None else f" (Cohen's kappa {kappa:.2f})."
    if figures["confidence_predicts"] is None:
        return f"{text} Its confidence cannot be weighed before {_ENOUGH} right and {_ENOUGH} wrong answers."
    finding = "predicts" if figures["confidence_predicts"] else "is not shown to predict"
    return f"{text} Its confidence {finding} being right (AUC {auc:.2f}; 0.5 is chance)."
