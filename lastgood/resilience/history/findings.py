"""How tonight's output is unlike those of the nights before. Pure: profiles in, findings out."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise

from msgspec.structs import replace

from lastgood.resilience.checks.tabular import column_key
from lastgood.resilience.history import stated
from lastgood.resilience.history.band import ANY, Tolerance, outlier
from lastgood.resilience.history.column_checks import Case, column_finding
from lastgood.resilience.history.profile import undated
from lastgood.resilience.history.rhythm import Rhythm
from lastgood.resilience.history.structs import Column, Finding, Night, Part, Profile, Rules
from lastgood.resilience.history.wording import against, charted, finding, listed, percent
from lastgood.units import count, show_size

NIGHTS = 63  # earlier ones to compare with: nine weeks, with two month ends
MAX_FINDINGS = 20
_WORTH_COMPARING = 1024  # bytes

_ROWS = Tolerance(math.log(1.04), math.log(1.3), early=0.6, soft=1, volume=True, counted=True)
_DUPLICATES = Tolerance(ANY, 0.04, linear=True)

Earlier = dict[int, Part]  # by the night's position


def findings(new: Night, earlier: Sequence[Night], rules: Rules) -> list[Finding]:
    """`earlier` has the accepted nights of earlier slots, oldest first. The user's rules come first."""
    rhythm = Rhythm(new, earlier)
    ignored = set(map(column_key, rules.ignore))
    histories = _histories(new.profile, earlier)
    found = list(stated.unmatched(new.profile, earlier, rules))
    for part, before in zip(new.profile.parts, histories, strict=True):
        own = list(stated.breached(part, before, earlier, rules))
        if column_key(part.name) not in ignored:
            own += _compared(part, _without_placeholders(part, before), rhythm, rules, ignored)
        found += (_placed(one, part, len(histories) > 1) for one in own)
    if earlier and not (rules.allow_empty and not _filled_parts(new.profile)):
        found += _shrunk_folder(new.profile, rhythm, rules)
        found += _missing_parts(new.profile, rhythm, ignored)
        found = found or list(_hollowed(new.profile, rhythm, rules))
    return sorted(found, key=lambda one: not one.stated)[:MAX_FINDINGS]


def worth_reading(slot: datetime, earlier: Sequence[datetime]) -> list[int]:
    """The positions in `earlier`, oldest first, of the NIGHTS slots that say most about `slot`.

    For a daily job these are the latest. An hourly one also needs the same hour of earlier days.
    """
    positions = range(len(earlier))
    same_hour = {earlier[at].date(): at for at in positions if earlier[at].hour == slot.hour}
    chosen = set(list(same_hour.values())[-NIGHTS // 3 :])
    for at in reversed(positions):
        if len(chosen) >= NIGHTS:
            break
        chosen.add(at)
    return sorted(chosen)


def _key(part: Part) -> tuple[str, str]:
    return part.identity, "" if part.identity else part.name  # a query's title may change


def _histories(new: Profile, earlier: Sequence[Night]) -> list[Earlier]:
    """For each of tonight's parts, the same part on the earlier nights that had it."""
    histories: dict[tuple[str, str], Earlier] = {_key(part): {} for part in new.parts}
    for at, night in enumerate(earlier):
        for part in night.profile.parts:
            if _key(part) in histories:
                histories[_key(part)][at] = part
    return [histories[_key(part)] for part in new.parts]


def _without_placeholders(new: Part, earlier: Earlier) -> Earlier:
    """Leave out a job's first output or two if they are tiny: they were made to try the job out."""
    amounts = [part.rows or part.size for part in (*earlier.values(), new)]
    real = min(amounts[2:5] or amounts[-1:])
    kept = dict(earlier)
    for at, amount in zip(earlier, amounts[:2], strict=False):
        if real < 10 or amount * 5 > real:
            break
        del kept[at]
    return kept


def _placed(one: Finding, part: Part, several: bool) -> Finding:
    """A finding with its table, which the message names if there are several."""
    message = f"{part.name}: {one.message}" if part.name and several else one.message
    return replace(one, table=part.name, message=message, cause=f"{part.identity or part.name}:{one.cause}")


def _filled_parts(profile: Profile) -> set[str]:
    return {part.name for part in profile.parts if part.rows or part.size}


def _shrunk_folder(new: Profile, rhythm: Rhythm, rules: Rules) -> Iterator[Finding]:
    if new.files is None or 0 < new.files <= sum(part.rows is not None for part in new.parts):
        return  # no folder, or one whose tables' rows say more
    sizes = {at: old.profile.size for at, old in enumerate(rhythm.nights) if old.profile.files is not None}
    yield from _shrunk(new.size, sizes, rhythm, rules)


def _hollowed(new: Profile, rhythm: Rhythm, rules: Rules) -> Iterator[Finding]:
    """A file of tables that has far fewer bytes than so many rows used to take."""

    def rows(profile: Profile) -> int:
        return sum(part.rows or 0 for part in profile.parts)

    if new.files is None and new.size and rows(new):
        earlier = {at: old.profile for at, old in enumerate(rhythm.nights) if rows(old.profile) >= rows(new)}
        sizes = {at: old.size * rows(new) // rows(old) for at, old in earlier.items() if old.size}
        yield from _shrunk(new.size, sizes, rhythm, rules)


def _missing_parts(new: Profile, rhythm: Rhythm, ignored: set[str]) -> Iterator[Finding]:
    profiles = [night.profile for night in rhythm.nights]
    if new.partial or any(part.unread for part in (*new.parts, *profiles[-1].parts)):
        return
    if any(part.identity for part in (*new.parts, *profiles[-1].parts)):
        return  # a report's queries come and go only when someone edits them
    gone = _gone(dict(enumerate(map(_filled_parts, profiles))), {part.name for part in new.parts}, rhythm)
    if gone := [name or "its usual content" for name in gone if column_key(name) not in ignored]:
        yield finding("missing", None, f"the output lacks {listed(gone)}, which it had the time before")


def _gone(earlier: dict[int, set[str]], present: set[str], rhythm: Rhythm) -> list[str]:
    """The names that were always there, unless names come and go in this job."""
    sets = list(earlier.values())
    lost = sorted(sets[-1] - present)
    nights_with_a_loss = sum(bool(old - later) for old, later in pairwise(sets[-8:]))
    if not lost or nights_with_a_loss > 2:
        return []
    gone = []
    for name in lost:
        first = next(at for at, names in earlier.items() if name in names)
        absent = {at: name not in names for at, names in earlier.items() if at >= first}
        if rhythm.never(absent, least=1 if first == min(earlier) else 2):
            gone.append(name)
    return gone


def _shrunk(size: int, earlier: dict[int, int], rhythm: Rhythm, rules: Rules) -> Iterator[Finding]:
    if rules.max_shrink >= 1 or (rules.allow_empty and not size):
        return
    tolerance = Tolerance(-math.log(1 - rules.max_shrink), ANY, steps=0, soft=1, volume=True)
    odd = outlier(size, {at: float(one) for at, one in earlier.items()}, tolerance, rhythm)
    if odd and odd.least >= _WORTH_COMPARING:
        yield charted("size", None, f"the output shrank to {show_size(size)}, {against(odd, show_size)}", odd)


def _compared(
    new: Part, earlier: Earlier, rhythm: Rhythm, rules: Rules, ignored: set[str]
) -> Iterator[Finding]:
    if new.rows is None:
        sizes = {at: old.size for at, old in earlier.items() if old.rows is None}
        yield from _shrunk(new.size, sizes, rhythm, rules)
    if not new.rows:
        if not (rules.allow_empty or new.unread):
            yield from _no_rows(earlier, rhythm)
        return
    filled = {at: old for at, old in earlier.items() if old.rows}
    if not filled:
        return
    if repeat := _repeat(new, filled, rhythm):
        yield repeat
        return
    volume = [*_duplicates(new, filled, rhythm), *_rows(new.rows, filled, rhythm)]
    yield from volume
    yield from _columns(new, filled, rhythm, ignored, usual_rows=not volume)


def _no_rows(earlier: Earlier, rhythm: Rhythm) -> Iterator[Finding]:
    if nights := rhythm.never({at: not old.rows for at, old in earlier.items()}):
        fewest = min([old.rows for old in earlier.values() if old.rows][-nights:])
        message = f"the output has no records, and had at least {fewest:,} {rhythm.lately(nights)}"
        yield finding("no_rows", None, message)


def _repeat(new: Part, earlier: Earlier, rhythm: Rhythm) -> Finding | None:
    """The rows are those of an earlier night, in a job whose rows have always been new."""
    same = [at for at, old in earlier.items() if (old.digest, old.rows) == (new.digest, new.rows)]
    # A few small counts may come out the same by chance.
    telling = (new.rows or 0) >= 5 or any(one.largest >= 10_000 or one.newest for one in new.columns)
    if not same or not (telling or sum(one.largest >= 100 for one in new.columns) > 1):
        return None
    seen: set[int] = set()
    repeated = {}
    for at, old in earlier.items():
        if seen:
            repeated[at] = old.digest in seen
        seen.add(old.digest)
    # Rows with dates that moved on are sooner known to be each night's own.
    dated = len({tuple(one.newest for one in old.columns) for old in list(earlier.values())[-3:]}) == 3
    if rhythm.untried or not (nights := rhythm.never(repeated, least=2 if dated else 4)):
        return None
    day = rhythm.nights[same[-1]].date
    return finding("repeat", None, f"the rows are the same as on {day}, and were new {rhythm.lately(nights)}")


def _duplicates(new: Part, earlier: Earlier, rhythm: Rhythm) -> Iterator[Finding]:
    shares = {at: old.duplicates for at, old in earlier.items()}
    rows = new.rows or 0
    always_distinct = len(shares) >= 14 and not any(shares.values())
    only_one = new.duplicates * rows < 1.5
    if not new.duplicates or (only_one and not always_distinct):
        return
    tolerance = replace(_DUPLICATES, early=min(0.4, 0.02 + 4 / rows))
    if odd := outlier(new.duplicates, shares, tolerance, rhythm):
        message = f"{percent(new.duplicates)} of the rows repeat another, {against(odd, percent)}"
        yield charted("duplicates", None, message, odd)


def _rows(rows: int, earlier: Earlier, rhythm: Rhythm) -> Iterator[Finding]:
    if odd := outlier(rows, {at: old.rows or 0 for at, old in earlier.items()}, _ROWS, rhythm):
        yield charted("rows", None, f"the output has {count(rows, 'row')}, {against(odd)}", odd)


def _columns(
    new: Part, earlier: Earlier, rhythm: Rhythm, ignored: set[str], usual_rows: bool
) -> Iterator[Finding]:
    histories: dict[str, dict[int, Column]] = {column.name: {} for column in new.columns}
    any_case = {name.casefold(): history for name, history in histories.items()}
    for at, old in earlier.items():
        for column in old.columns:
            if column.name in histories:
                histories[column.name][at] = column
            elif column.name.casefold() in any_case:
                any_case[column.name.casefold()][at] = column
    if lost := _lost_columns(new, earlier, rhythm, ignored):
        yield lost
    for column in new.columns:
        before = histories[column.name]
        if not before or (ignored and column_key(column.name) in ignored):
            continue
        if one := column_finding(Case(column, new.rows or 0, before, rhythm, usual_rows)):
            yield one


def _lost_columns(new: Part, earlier: Earlier, rhythm: Rhythm, ignored: set[str]) -> Finding | None:
    last = earlier[max(earlier)].columns
    present = {column.name for column in new.columns}
    if all(column.name in present for column in last):
        return None
    only_text = all(column.kind == "text" for column in (*last, *new.columns))
    if only_text and len(last) == len(present) and present.isdisjoint(column.name for column in last):
        return None  # text with no header: its first row was taken for one
    names = {at: {column.name for column in old.columns} for at, old in earlier.items()}
    # JSON leaves out a key that has no value, and a table with a column for each day moves on.
    rare = {column.name for column in last if 0.9 < column.empty < 1 or undated(column.name) != column.name}
    excused = ignored | set(map(column_key, present | rare))
    lost = [name for name in _gone(names, present, rhythm) if column_key(name) not in excused]
    if not lost:
        return None
    message = f"the column {listed(lost)} is gone"
    if len(lost) > 1:
        message = f"the columns {listed(lost)} are gone"
    if added := sorted(present - names[max(names)]):
        message += f"; new: {listed(added)}"
    return finding("columns", lost[0], message)
