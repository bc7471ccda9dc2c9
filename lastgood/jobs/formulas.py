"""A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""

import re

FORMULA = "^(?:[\t\r\n]|\\s*[-=+@\uff0d\uff1d\uff0b\uff20])"  # for both Python's re and ClickHouse's RE2
# The bytes that a match can start with, so that ClickHouse can skip the slow pattern for most cells.
# 239 starts the full-width signs, and is -17 where a byte is signed.
FIRST_BYTES = (9, 10, 12, 13, 32, 43, 45, 61, 64, 239, -17)
_FORMULA = re.compile(FORMULA)


def guarded(text: str) -> str:
    if _FORMULA.match(text):
        return f"'{text}"
    return text
