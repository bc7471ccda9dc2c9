"""The findings of the user's own rules: not_null, unique, max_change, and names that match no column."""

from collections.abc import Iterator, Sequence

from lastgood.errors import suggest
from lastgood.resilience.checks.tabular import column_key
from lastgood.resilience.history.rhythm import RECENT
from lastgood.resilience.history.structs import Column, Finding, Night, Part, Profile, Rules
from lastgood.resilience.history.wording import figure, listed, percent
from lastgood.units import count


def unmatched(new: Profile, earlier: Sequence[Night], rules: Rules) -> Iterator[Finding]:
    """A rule applies to each table that has its columns, and some table must."""
    if all(part.rows == 0 and not part.columns for part in new.parts):
        return  # no record, so none that lacks a column
    wanted = [("not_null", (name,)) for name in rules.not_null]
    wanted += [("max_change", (name,)) for name in rules.max_change]
    tables = [{column_key(column.name) for column in part.columns} for part in new.parts]
    for rule, names in [*wanted, ("unique", rules.unique)]:
        if names and not any(table.issuperset(map(column_key, names)) for table in tables):
            yield _lacking(rule, names, new)
    for name in _never_seen(rules.ignore, [new, *(night.profile for night in earlier)]):
        yield _lacking("ignore", (name,), new)


def _never_seen(names: Sequence[str], profiles: Sequence[Profile]) -> list[str]:
    """Earlier nights count, since a column may be ignored just because it comes and goes."""
    unseen = {column_key(name): name for name in names}
    for profile in profiles:
        if not unseen:
            break
        for part in profile.parts:
            for name in (part.name, *(column.name for column in part.columns)):
                unseen.pop(column_key(name), None)
    return list(unseen.values())


def _lacking(rule: str, names: Sequence[str], new: Profile) -> Finding:
    present = list(dict.fromkeys(column.name for part in new.parts for column in part.columns))
    name = ", ".join(names)
    if present:
        hint = suggest(name, present) or f" It has {listed(present)}."
        message = f"validate.{rule} names {name}, which the output lacks.{hint}".removesuffix(".")
    else:
        message = f"validate.{rule} names {name}, and the output has no columns that can be read"
    return Finding(rule, name, message, cause=f"{rule}:{name}:lacking", stated=True)


def breached(
    part: Part, earlier: dict[int, Part], nights: Sequence[Night], rules: Rules
) -> Iterator[Finding]:
    for breach in part.breaches:
        name, rows = ", ".join(breach.columns), f"{breach.rows:,} of {count(part.rows or 0, 'row')}"
        if breach.rule == "not_null":
            message = f"{name} is empty in {rows}, and not_null forbids that"
        else:
            message = f"{name} repeats an earlier value in {rows}, and unique forbids that"
        yield Finding(breach.rule, name, message, cause=f"{breach.rule}:{name}:", stated=True)
    for name, limit in rules.max_change.items():
        columns = {at: old for at, table in earlier.items() if (old := _column(table, name))}
        if (column := _column(part, name)) and (change := _changed(column, columns, nights, limit)):
            yield change


def _column(part: Part, name: str) -> Column | None:
    return next((column for column in part.columns if column_key(column.name) == column_key(name)), None)


def _changed(
    new: Column, earlier: dict[int, Column], nights: Sequence[Night], limit: float
) -> Finding | None:
    name = new.name
    if new.kind in ("text", "time"):
        message = f"validate.max_change names {name}, which does not hold numbers"
        return Finding("max_change", name, message, cause=f"max_change:{name}:type", stated=True)
    if not earlier:
        return None
    last = earlier[max(earlier)].total
    allowed = abs(last) * limit
    if abs(new.total - last) <= allowed + abs(last) * 1e-9:
        return None
    verb = "rose" if new.total > last else "fell"
    by = f" by {percent(abs(new.total / last - 1))}," if last else ""
    message = (
        f"the total of {name} {verb}{by} from {figure(last)} to {figure(new.total)}, "
        f"and max_change allows {percent(limit)}"
    )
    points = tuple((nights[at].date, old.total) for at, old in earlier.items())[-RECENT:]
    return Finding(
        "max_change",
        name,
        message,
        cause=f"max_change:{name}:{verb}",
        stated=True,
        points=points,
        value=new.total,
        low=last - allowed,
        high=last + allowed,
    )
