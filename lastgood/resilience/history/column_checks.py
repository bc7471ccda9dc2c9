"""Compares one column with what it held before. A new check is one function, and one entry of _CHECKS."""

import re
from collections.abc import Callable
from itertools import pairwise
from math import log

from msgspec import Struct
from msgspec.structs import replace

from lastgood.resilience.history.band import ANY, Outlier, Tolerance, middle, outlier
from lastgood.resilience.history.columns import HIDDEN
from lastgood.resilience.history.rhythm import RECENT, Rhythm
from lastgood.resilience.history.structs import Column, Finding
from lastgood.resilience.history.wording import (
    against,
    charted,
    figure,
    finding,
    listed,
    percent,
    times_usual,
)

_SUMMARY = 100  # rows. A longer table has details, whose total follows from their number
_FEW = 5  # cells, which show no pattern
_KINDS = {"number": "numbers", "time": "dates", "text": "text"}
# Numbers that name or time something, and measure nothing in the data.
_LABELS = "id|year|quarter|month|week|weekday|dow|day|hour|minute|pid|seed|ms|took|elapsed"
_NO_MEASURE = rf"(?:^|[\W_])(?i:{_LABELS})$|[a-z]Id$"

_SHARE = Tolerance(ANY, 0.08, early=0.15, linear=True)
_SIGN = Tolerance(0.6, 0.6, early=0.3, linear=True)
_SCALE = Tolerance(log(5), log(5), early=1.2, steps=2)
_LARGEST = Tolerance(ANY, log(100), early=2.5, steps=0.5)
_TOTAL = Tolerance(log(1.35), log(1.5), early=1.2, steps=1.1, volume=True)
_LENGTH = Tolerance(log(1.4), log(2.5), early=0.8, steps=2)
_HOURS = Tolerance(log(1.3), ANY, early=0.5, steps=1, volume=True)


class Case(Struct, frozen=True):
    """A column tonight and on the earlier nights that had it."""

    new: Column
    rows: int
    earlier: dict[int, Column]  # by the night's position
    rhythm: Rhythm
    usual_rows: bool  # otherwise totals are off as well, and that needs no saying

    @property
    def filled(self) -> int:
        return round(self.rows * (1 - self.new.empty))

    @property
    def alike(self) -> dict[int, Column]:
        """The earlier nights on which it held the same kind of value."""
        return {at: old for at, old in self.earlier.items() if old.kind == self.new.kind}

    def never(self, happened: Callable[[Column], bool | None], least: int = 1) -> int:
        """As Rhythm.never. `happened` gives None for a night that cannot tell."""
        return self.rhythm.never({at: happened(old) for at, old in self.earlier.items()}, least)

    def outlier(self, of: Callable[[Column], float], tolerance: Tolerance) -> Outlier | None:
        series = {at: of(old) for at, old in self.alike.items()}
        if not (tolerance.linear or tolerance.soft):  # 0 has no logarithm
            series = {at: value for at, value in series.items() if value}
        return outlier(of(self.new), series, tolerance, self.rhythm)


def column_finding(case: Case) -> Finding | None:
    """The first that applies, since the others would follow from it."""
    return next(filter(None, (check(case) for check in _CHECKS[case.new.kind])), None)


def _emptied(case: Case) -> Finding | None:
    """It is empty in every row, or in far more than usual."""
    new = case.new
    if not new.empty:
        return None
    shares = {at: old.empty for at, old in case.earlier.items()}
    usual = middle(shares.values())
    if new.kind == "empty":
        # A column that is seldom filled may well be empty in a few rows.
        sure = usual < 0.5 or case.rows * (1 - usual) >= 50
        least = 1 if usual < 0.1 else 3
        if sure and (nights := case.never(lambda old: old.kind == "empty", least)):
            message = f"{new.name} is empty in every row, and had values {case.rhythm.lately(nights)}"
            return finding("empty", new.name, message, "up")
        return None
    if case.rows - case.filled < 1.5 + 3 / len(shares):
        return None
    tolerance = _SHARE
    if usual:
        # Where gaps are normal, their share may swing with the day's events.
        steady = sum(abs(share - usual) < usual / 4 for share in shares.values()) > 0.8 * len(shares)
        tolerance = replace(_SHARE, rise=0.15 if steady else 0.5)
    odd = outlier(new.empty, shares, tolerance, case.rhythm)
    if not odd:
        return None
    message = f"{new.name} is empty in {percent(new.empty)} of the rows, {against(odd, percent)}"
    return charted("empty", new.name, message, odd)


def _retyped(case: Case) -> Finding | None:
    """It holds another kind of value, in most cells or in more than usual."""
    new = case.new
    before = [old for old in case.earlier.values() if old.kind != "empty"]
    if not before or new.empty > 0.9:
        return None
    if case.filled < _FEW and before[-1].kind == "text":
        return None  # a code or a hash may happen to be all digits
    if before[-1].kind != new.kind:
        nights = case.never(
            lambda old: None if old.kind == "empty" else old.kind == new.kind or old.stray > 0.3
        )
        if not nights:
            return None
        held = f"{_KINDS[before[-1].kind]} {case.rhythm.lately(nights)}"
        return finding("type", new.name, f"{new.name} holds {_KINDS[new.kind]}, and held {held}")
    if new.kind == "text" or new.stray * case.filled < 1.5:
        return None
    if not (odd := case.outlier(lambda one: one.stray, _SHARE)):
        return None
    message = f"{percent(new.stray)} of {new.name} is not {_KINDS[new.kind]}, {against(odd, percent)}"
    return charted("type", new.name, message, odd)


def _constant(case: Case) -> Finding | None:
    """It used to vary, and now has one value."""
    new = case.new
    if new.commonest < 1 or case.filled < _FEW:
        return None
    shares = [old.commonest for old in case.earlier.values() if old.kind != "empty"]
    if not shares:
        return None
    usual = middle(shares)
    if usual > 0.8 or usual ** (case.filled - 1) > 0.005:
        return None  # so many cells may agree by chance
    if not (nights := case.never(lambda old: None if old.kind == "empty" else old.commonest > 0.95)):
        return None
    what = "0" if new.kind == "number" and not new.largest else "the same"
    message = f"{new.name} is {what} in every row, and varied {case.rhythm.lately(nights)}"
    return finding("constant", new.name, message)


def _signed(case: Case) -> Finding | None:
    """Far more or fewer of its numbers are negative."""
    new = case.new
    if not new.largest:
        return None
    earlier = {at: old for at, old in case.alike.items() if old.largest}
    if case.filled < _FEW:
        # A figure that comes near 0 may cross it.
        sizes = [old.typical for old in earlier.values()]
        if len(sizes) < 3 or min(sizes) * 4 < middle(sizes) or new.typical * 2 < min(sizes):
            return None
    shares = {at: old.negative for at, old in earlier.items()}
    if not (odd := outlier(new.negative, shares, _SIGN, case.rhythm)):
        return None
    message = f"{new.name} is negative in {percent(new.negative)} of the rows, {against(odd, percent)}"
    return charted("sign", new.name, message, odd)


def measures(name: str) -> bool:
    return not re.search(_NO_MEASURE, name)


def _total(case: Case) -> Finding | None:
    """In a short table, its total is far from the usual."""
    new, before = case.new, case.alike.values()
    if case.rows > _SUMMARY or not case.usual_rows or not before or not measures(new.name):
        return None
    if new.negative or any(old.negative for old in before):
        return None  # a total of gains and losses can be anything
    totals = [old.total for old in before]
    if not middle(totals):
        return None
    tolerance = _for_totals(totals, counted=new.whole and all(old.whole for old in before))
    if not (odd := case.outlier(lambda one: one.total, tolerance)):
        return None
    subject = new.name if case.rows == 1 else f"the total of {new.name}"
    message = f"{subject} is {times_usual(odd)}: {figure(new.total)}, {against(odd)}"
    return charted("level", new.name, message, odd)


def _for_totals(totals: list[float], counted: bool) -> Tolerance:
    """A figure that jumps about comes near 0 now and then, and that is no great fall."""
    usual = middle(totals)
    jumps = sorted(abs(later - sooner) for sooner, later in pairwise(totals)) or [usual / 4]
    jump = jumps[(len(jumps) - 1) // 2]
    soft = max(5 if counted else usual / 1000, 3 * jump * min(1, jump / usual))
    tolerance = replace(_TOTAL, soft=soft, counted=counted)
    if jump > usual / 4:
        tolerance = replace(tolerance, steps=2)
    if usual < 30 and counted:
        tolerance = replace(tolerance, rise=log(10))  # a few errors or refunds come in bursts
    return tolerance


def _scale(case: Case) -> Finding | None:
    """Its typical number is many times off, as after a change of unit."""
    new = case.new
    few = case.filled < _FEW or new.commonest > 0.8
    if not new.typical or (few and not measures(new.name)):
        return None
    tolerance = _SCALE
    if case.filled < _FEW:
        tolerance = replace(_SCALE, fall=ANY, rise=log(30))
    elif few:
        tolerance = replace(_SCALE, fall=log(30), rise=log(30))
    if not (odd := case.outlier(lambda one: one.typical, tolerance)):
        return None
    message = f"{new.name} is {times_usual(odd)}: typically {figure(new.typical)}, {against(odd)}"
    return charted("level", new.name, message, odd)


def _largest(case: Case) -> Finding | None:
    new = case.new
    if case.filled < _FEW or not new.largest or not (odd := case.outlier(lambda one: one.largest, _LARGEST)):
        return None
    return charted(
        "largest", new.name, f"the largest {new.name} is {figure(new.largest)}, {against(odd)}", odd
    )


def _length(case: Case) -> Finding | None:
    new = case.new
    if case.filled < _FEW or new.empty > 0.5:
        return None
    # One value in every row, such as the weekday's name, is as chancy as one cell.
    tolerance = replace(_LENGTH, fall=log(3), rise=log(3)) if new.commonest > 0.8 else _LENGTH
    if not (odd := case.outlier(lambda one: one.typical, tolerance)):
        return None
    message = f"{new.name} has {figure(new.typical)} characters on average, {against(odd)}"
    return charted("length", new.name, message, odd)


def _groups(case: Case) -> Finding | None:
    """A value that always had rows, such as one shop, has none."""
    new = case.new
    known = [old.groups for old in case.alike.values() if old.groups][-RECENT:]
    if not known or not new.groups:
        return None
    changes = sum(old.keys() != known[-1].keys() for old in known)
    fixed = len(known) >= 7 and changes <= 1
    missing, nights = [], 0
    for label in known[-1].keys() - new.groups.keys():
        share = min(old[label] for old in known if label in old)
        each_once = len(known[-1]) * share > 0.9
        beyond_chance = share >= 0.03 and share * case.rows >= 5 + 30 / len(known)
        expected = beyond_chance or (fixed and (each_once or share >= 0.03))
        if expected and (had := _always_had(case, label)):
            missing.append(label)
            nights = had
    if not missing:
        return None
    names = sorted(label for label in missing if not label.startswith(HIDDEN))
    what = listed(names) if len(names) == len(missing) else f"{len(missing)} of its usual values"
    message = f"{new.name} has no rows for {what}, and had some {case.rhythm.lately(nights)}"
    return finding("group", new.name, message)


def _always_had(case: Case, label: str) -> int:
    return case.never(lambda old: label not in old.groups if old.groups else None, least=2)


def _hours(case: Case) -> Finding | None:
    """Its times cover less of the day, as after a load that stopped half way."""
    new = case.new
    if not new.half_hours or case.filled < 12 or not case.usual_rows:
        return None
    odd = case.outlier(lambda one: one.half_hours / 2, _HOURS)
    if not odd or odd.usual < 4:
        return None
    message = f"{new.name} covers {figure(odd.value)} hours of the day, {against(odd)}"
    return charted("coverage", new.name, message, odd)


def _stalled(case: Case) -> Finding | None:
    """Its latest date did not advance, and always has."""
    new, alike = case.new, case.alike
    if not alike or case.rhythm.untried or new.newest > alike[max(alike)].newest:
        return None
    stood = {at: old.newest <= alike[at - 1].newest for at, old in alike.items() if at - 1 in alike}
    if not (nights := case.rhythm.never(stood, least=10)):
        return None
    message = f"the latest {new.name} is only {new.newest}, and it advanced {case.rhythm.lately(nights)}"
    return finding("repeat", new.name, message)


_CHECKS: dict[str, tuple[Callable[[Case], Finding | None], ...]] = {
    "empty": (_emptied,),
    "number": (_retyped, _emptied, _constant, _signed, _total, _scale, _largest),
    "time": (_retyped, _emptied, _constant, _hours, _stalled),
    "text": (_retyped, _emptied, _constant, _length, _groups, _hours),
}
