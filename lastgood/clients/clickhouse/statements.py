"""The parts of a SELECT as the engine writes it, with each clause of the outermost query on a new line."""

import re
from collections.abc import Sequence

QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`""", re.DOTALL)
_FORMAT = re.compile(r"\nFORMAT \w+(?=$|\nSETTINGS [^\n]*$)")
_FORMAT_BETWEEN_SETTINGS = re.compile(r"(\nSETTINGS [^\n]*)\nFORMAT \w+\nSETTINGS ([^\n]*)$")
_STARTS_A_SELECT = re.compile(r"[\s(]*(SELECT|WITH)\b")
_WRITES = re.compile(r"\b(INSERT INTO|INTO OUTFILE) ")


def bare(sql: str) -> str:
    """The SQL without its strings and quoted names."""
    return QUOTED.sub("", sql)


def only_reads(sql: str) -> bool:
    words = bare(sql)
    return bool(_STARTS_A_SELECT.match(words)) and not _WRITES.search(words)


def without_format(sql: str) -> str:
    """The query without its FORMAT clause. The SETTINGS on both sides of it become one clause."""
    sql = _FORMAT_BETWEEN_SETTINGS.sub(r"\1, \2", sql)
    return _FORMAT.sub("", sql)


def split_settings(sql: str) -> tuple[str, str]:
    """The query, and its closing SETTINGS clause or "". Some settings do nothing in a subquery."""
    if clause := re.search(r"\nSETTINGS [^\n]*$", sql):
        return sql[: clause.start()], clause[0]
    return sql, ""


def cell(at: int) -> str:
    """A column of the query under `reshaped`, counted from 0."""
    return f"tupleElement(whole_row, {at + 1})"


def reshaped(sql: str, cells: Sequence[str]) -> str:
    """Other expressions over the same rows.

    By position, because the name that the engine gives an unnamed column can change in a subquery.
    """
    query, settings = split_settings(sql)
    return f"SELECT {', '.join(cells)} FROM (SELECT tuple(*) AS whole_row FROM (\n{query}\n)){settings}"
