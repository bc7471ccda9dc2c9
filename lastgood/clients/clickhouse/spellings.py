"""The type of a CSV column, judged from all its cells, however people write numbers and dates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from clickhouse_connect.driver import Client
from clickhouse_connect.driver.binding import format_str

from lastgood.clients.clickhouse.errors import AMBIGUOUS

MISSING = ("", "NULL", "null", "Null", "\\N", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "None", "-")
_MISSING_SQL = f"({', '.join(map(format_str, MISSING))})"
_WHOLE = r"[-+]?(0|[1-9]\d{0,17})"  # Leading zeros and longer runs of digits are codes, and stay text.
_EXPONENT = r"([eE][-+]?\d{1,3})?"
# These read as numbers, but programs write an exponent with a point or a sign, or else as 1e21.
_CODE, _PHONE = r"^(\d+E|\d\d+e)\d+$", r"^\+[1-9]( ?\d){7,14}$"
_EITHER_MARK = r"^\D?[1-9]\d{0,2}[.,]\d{3}\D?$"
_GAPS = " \u00a0\u202f'\u2019"
_MINUS = "\u2212"
_NEGATIVE, _NEGATED = rf"^(?:\((.*)\)|(.*)-|{_MINUS}(.*))$", r"-\1\2\3"
_DAY, _MONTH = r"(0?[1-9]|[12]\d|3[01])", r"(0?[1-9]|1[0-2])"
_NAMED = "(?i:(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})"
_CLEAR_DATE = rf"\d{{4}}[-/.]{_MONTH}[-/.]{_DAY}|{_DAY}[- ]{_NAMED}[- ]\d{{4}}|{_NAMED} {_DAY},? \d{{4}}"
_DAY_FIRST = rf"({_CLEAR_DATE}|{_DAY}[-/.]{_MONTH}[-/.]\d{{4}})"
_MONTH_FIRST = rf"({_CLEAR_DATE}|{_MONTH}[-/]{_DAY}[-/]\d{{4}})"
_TIME = r"((T|,? )\d\d?:\d\d(:\d\d{})?( ?[AaPp][Mm])?( ?(Z|UTC|[-+]\d\d(:?\d\d)?))?)?"


@dataclass(frozen=True)
class Spelling:
    pattern: str  # for both Python's re and the engine's RE2
    parse: str  # SQL over {0}, NULL for a cell that it cannot read
    rival: "Spelling | None" = None  # another meaning of some of the same cells
    doubt: str = ""
    lists: bool = False  # whether a cell such as 2,4 could be a list

    def reads(self, value: str) -> bool:
        return bool(re.fullmatch(self.pattern, value, re.ASCII))

    def fits(self, cell: str) -> str:
        pattern = format_str(f"^(?:{self.pattern})$")
        return f"(match({cell}, {pattern}) AND isNotNull({self.parse.format(cell)}))"


class _Tally(NamedTuple):
    """What the engine found on trying a spelling on a whole column. Each str is a cell, or ""."""

    present: int
    absent: int
    misfit: str
    code: str  # shows that the column holds identifiers or lists
    rival_misfits: int
    disputed: str  # means something else in the rival spelling


def _without(characters: str) -> str:
    return f"replaceRegexpAll({{0}}, {format_str(f'[{characters}]')}, '')"


def _grouped(marks: str) -> str:
    return rf"({_WHOLE}|[-+]?[1-9]\d{{0,2}}([{marks}]\d{{3}}){{1,5}})"


def _as_in_accounts(plain: Spelling) -> Spelling:
    """With negative numbers as (7), 7- or a typeset minus sign."""
    signed = f"replaceRegexpOne({{0}}, {format_str(_NEGATIVE)}, {format_str(_NEGATED)})"
    pattern = rf"{_MINUS}?(?:{plain.pattern})-?|\((?:{plain.pattern})\)"
    rival = plain.rival and _as_in_accounts(plain.rival)
    return replace(plain, pattern=pattern, parse=plain.parse.format(signed), rival=rival)


def _moments(time: str, parse: str) -> list[Spelling]:
    doubt = "could have the day or the month first: write dates as YYYY-MM-DD"
    american = Spelling(_MONTH_FIRST + time, parse.replace("BestEffort", "BestEffortUS"))
    clear = Spelling(f"({_CLEAR_DATE}){time}", parse)
    return [clear, Spelling(_DAY_FIRST + time, parse, american, doubt), american]


_MARK = "could have a decimal mark or a thousands mark: write numbers as 1234.5"
_POINT = Spelling(rf"({_WHOLE}(\.\d*)?|[-+]?\.\d+){_EXPONENT}", "toFloat64OrNull({0})")
_COMMA = Spelling(
    rf"{_grouped('.' + _GAPS)}(,\d+)?{_EXPONENT}",
    f"toFloat64OrNull(replaceOne({_without('.' + _GAPS)}, ',', '.'))",
    doubt=_MARK,
)


def _candidates(separators: set[str]) -> list[Spelling]:
    """In order of preference. Files with decimal commas use another separator, mostly the semicolon."""
    rival = None if separators == {","} else _COMMA
    digits = _without("," + _GAPS)
    numbers = [
        Spelling(_WHOLE, "toInt64OrNull({0})"),
        Spelling(_POINT.pattern, _POINT.parse, _COMMA if ";" in separators else None, _MARK),
        Spelling(_grouped("," + _GAPS), f"toInt64OrNull({digits})", rival, _MARK),
        Spelling(rf"{_grouped(',' + _GAPS)}(\.\d+)?", f"toFloat64OrNull({digits})", doubt=_MARK),
        replace(_COMMA, lists="," in separators),
    ]
    return [
        *numbers,
        *map(_as_in_accounts, numbers),
        Spelling("(?i:true|false)", "toBool(lower({0}) = 'true')"),
        *_moments("", "toDate32(parseDateTime64BestEffortOrNull({0}, 0, 'UTC'))"),
        *_moments(_TIME.format(r"(\.\d{1,3})?"), "parseDateTime64BestEffortOrNull({0}, 3)"),
        *_moments(_TIME.format(r"(\.\d{1,9})?"), "parseDateTime64BestEffortOrNull({0}, 9)"),
    ]


def expressions(
    client: Client,
    names: Sequence[str],
    samples: Sequence[Sequence[str]],
    cells: Sequence[str],
    rows: str,
    separators: set[str],
) -> tuple[list[str], dict[str, str]]:
    """SQL that gives each of `cells` its type, and for columns left as text, a cell that made them so.
    That is "" for a column with no value.

    `rows` is the cells' FROM clause. The samples narrow the choice of spellings, and the engine tries the
    first that is left on every row, which mostly takes one pass.
    """
    if not any(samples):  # With no rows there are no types, and NULL suits every query.
        return ["NULL"] * len(cells), {}
    left, odd = _narrowed(samples, _candidates(separators))
    typed, blank, mixed = list(cells), {}, len(separators) > 1
    while left := {at: spellings for at, spellings in left.items() if spellings}:
        tallies = ", ".join(_tally(spellings[0], cells[at], mixed) for at, spellings in left.items())
        found = client.query(f"SELECT {tallies} {rows}").result_rows[0]
        for at, tally in zip(list(left), map(_Tally._make, found), strict=True):
            spelling = left[at].pop(0)
            odd[at] = tally.misfit if any(samples[at]) else ""
            if tally.misfit:
                continue
            left[at] = []
            if tally.code:
                odd[at] = tally.code
            elif tally.present:
                typed[at] = _typed(names[at], cells[at], spelling, tally)
            else:  # Nullable, so that toDate() and the like give NULL and no error.
                typed[at] = f"toNullable({cells[at]})"
                blank[names[at]] = ""
    return typed, {names[at]: cell for at, cell in odd.items() if cell} | blank


def _narrowed(
    samples: Sequence[Sequence[str]], candidates: list[Spelling]
) -> tuple[dict[int, list[Spelling]], dict[int, str]]:
    """The spellings that fit each column's sample, and a telling cell of each column that none fits."""
    left, odd = {}, {}
    for at, sample in enumerate(samples):
        values = set(sample).difference(MISSING)
        left[at] = [spelling for spelling in candidates if all(map(spelling.reads, values))]
        if not left[at]:
            odd[at] = _odd_one(sorted(values), candidates)
    return left, odd


def _typed(name: str, cell: str, spelling: Spelling, tally: _Tally) -> str:
    value = spelling.parse.format(cell)
    if tally.disputed and not tally.rival_misfits:  # Only a query that uses the column has to fail.
        message = format_str(f"{AMBIGUOUS} {name!r}, {tally.disputed!r} {spelling.doubt}")
        return f"if(throwIf(length({cell}) >= 0, {message}), {value}, {value})"
    if tally.absent:
        return f"if({cell} IN {_MISSING_SQL}, NULL, {value})"
    return f"assumeNotNull({value})"


def _odd_one(values: list[str], candidates: list[Spelling]) -> str:
    """A value that fits no spelling, or not the one that most do. Nothing for a column of plain text."""
    misfits = ([value for value in values if not one.reads(value)] for one in candidates)
    fewest = min(misfits, key=len)
    return fewest[0] if any(re.search(r"^\W*\d|\d\W*$", value) for value in values) else ""


def _tally(spelling: Spelling, cell: str, mixed: bool) -> str:
    """SQL for a _Tally."""
    present = f"{cell} NOT IN {_MISSING_SQL}"
    rivalry = "1, ''"
    # One file's cells say nothing of the marks in a file saved otherwise.
    if mixed and spelling.doubt == _MARK:
        rivalry = f"0, anyIf({cell}, match({cell}, {format_str(_EITHER_MARK)}))"
    elif rival := spelling.rival:
        differ = f"ifNull({spelling.parse.format(cell)} != {rival.parse.format(cell)}, 0)"
        rivalry = f"countIf({present} AND NOT {rival.fits(cell)}), anyIf({cell}, {differ})"
    misfit = f"anyIf({cell}, {present} AND NOT {spelling.fits(cell)})"
    counts = f"countIf({present}), countIf({cell} IN {_MISSING_SQL})"
    code = _code(cell, present)
    if spelling.lists:
        code = f"if(empty({code}), {_list(cell)}, {code})"
    return f"({counts}, {misfit}, {code}, {rivalry})"


def _list(cell: str) -> str:
    """SQL for a cell such as 2,4 among whole numbers, unless another shows a decimal comma."""
    whole, proof = format_str(r"^\d+$"), format_str(rf"[.{_GAPS}]\d{{3}},")
    among_whole = f"countIf(match({cell}, {whole})) AND NOT countIf(match({cell}, {proof}))"
    return f"if({among_whole}, anyIf({cell}, position({cell}, ',') > 0), '')"


def _code(cell: str, present: str) -> str:
    """SQL for a cell that shows a column to hold identifiers. Beside negative numbers, a plus is a sign."""
    code = f"anyIf({cell}, multiSearchAny({cell}, ['e', 'E']) AND match({cell}, {format_str(_CODE)}))"
    phone = f"anyIf({cell}, startsWith({cell}, '+') AND match({cell}, {format_str(_PHONE)}))"
    return f"if(countIf(startsWith({cell}, '-') AND {present}) OR empty({phone}), {code}, {phone})"
