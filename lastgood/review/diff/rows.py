"""Compare tables: their columns by name, and their rows by key."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

import msgspec

from lastgood.resilience.checks.tables import Table
from lastgood.resilience.checks.tabular import column_key
from lastgood.review.diff import keys
from lastgood.review.diff.matching import NEW, OLD, Matcher, matcher
from lastgood.review.diff.parts import Budget, Change, Part, tally

_NAMED = 5  # columns in a summary
_decode = msgspec.json.Decoder(float_hook=Decimal).decode
_split = msgspec.json.Decoder(list[msgspec.Raw]).decode


def compare_all(
    old: Sequence[Table], new: Sequence[Table], declared: Sequence[str], budget: Budget
) -> Iterator[Part]:
    """A part for each table that differs. Tables are paired by name, unless each side has only one."""
    unpaired = list(old)
    for table in new:
        alone = len(old) == len(new) == 1
        namesakes = (one for one in unpaired if alone or one.name == table.name)
        before = next((one for one in namesakes if set(_renamed(one, table)) & set(table.columns)), None)
        if before:
            unpaired.remove(before)
        yield from compare(before or _emptied(table), table, declared, budget)
    for table in unpaired:
        yield from compare(table, _emptied(table), declared, budget)


def _emptied(table: Table) -> Table:
    return Table(table.name, table.columns, lambda: iter(()))


def compare(
    old: Table, new: Table, declared: Sequence[str], budget: Budget, noun: str = ""
) -> Iterator[Part]:
    """One part, or none if nothing differs. The two have a column in common."""
    before, after = _renamed(old, new), new.columns
    shared = tuple(name for name in after if name in before)
    if not shared:
        return
    with matcher(budget) as rows:
        rows.load(old.rows(), new.rows(), {OLD: _places(shared, before), NEW: _places(shared, after)})
        key = _declared(declared, shared) or _found(rows, shared)
        rows.pair(key)
        if rows.in_step and before == after:
            return
        same = "the same rows" if rows.in_step else "the same rows in another order"
        counts = tally(rows.counts, noun) or same
        yield Part(
            "rows" if rows.counts or set(before) != set(after) else "same",
            "; ".join([counts, *_column_changes(before, after)]),
            table=new.name,
            columns=(*after, *(name for name in before if name not in after)),
            key=tuple(shared[at] for at in key),
            touched={shared[at]: number for at, number in rows.touched.most_common()},
            changes=_changes(rows, before, after),
        )


def _renamed(old: Table, new: Table) -> tuple[str, ...]:
    """The old columns, spelt as the new ones where only letter case or spaces differ."""
    free = {column_key(name): name for name in new.columns if name not in old.columns}
    return tuple(name if name in new.columns else free.pop(column_key(name), name) for name in old.columns)


def _places(shared: tuple[str, ...], columns: tuple[str, ...]) -> list[int] | None:
    return None if shared == columns else [columns.index(name) for name in shared]


def _declared(declared: Sequence[str], shared: Sequence[str]) -> keys.Key:
    places = {column_key(name): at for at, name in enumerate(shared)}
    if all(column_key(name) in places for name in declared):
        return tuple(places[column_key(name)] for name in declared)
    return ()


def _found(rows: Matcher, shared: Sequence[str]) -> keys.Key:
    odd = rows.odd()
    return keys.find(shared, rows.samples(), odd) if any(odd) else ()


def _column_changes(before: tuple[str, ...], after: tuple[str, ...]) -> Iterator[str]:
    new = [name for name in after if name not in before]
    gone = [name for name in before if name not in after]
    for names, what in ((new, "new"), (gone, "gone")):
        listed = ", ".join(f"`{name}`" for name in names[:_NAMED])
        if len(names) > _NAMED:
            listed += f" and {len(names) - _NAMED:,} more"
        if len(names) == 1:
            yield f"column {listed} is {what}"
        elif names:
            yield f"columns {listed} are {what}"
    if before != after and not (new or gone):
        yield "the columns are in another order"


def _changes(rows: Matcher, before: tuple[str, ...], after: tuple[str, ...]) -> Iterator[Change]:
    shared = [(name, before.index(name), at) for at, name in enumerate(after) if name in before]
    for was, now in rows.changes():
        old = dict(zip(before, _decode(was), strict=True)) if was else None
        new = dict(zip(after, _decode(now), strict=True)) if now else None
        cells: tuple[str, ...] = ()
        if was and now:  # compared as they are written, since to Python 1 equals True
            old_cells, new_cells = _split(was), _split(now)
            cells = tuple(name for name, one, other in shared if old_cells[one] != new_cells[other])
        yield Change(old, new, cells)
