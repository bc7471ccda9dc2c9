"""Find the cause of a failure in what a command printed outside stderr. It is quoted, and decides nothing."""

import re

from lastgood.resilience.errors import lines
from lastgood.resilience.errors.messages import by_message

_LAST_LINES = 20  # an error further up than this was survived
_AROUND = 2  # lines quoted before and after the error's own
_LONGEST = 1000
_TIME = r"^\d\d:\d\d:\d\d(?:  |$)"  # as dbt begins each line
_COMPLAINT = r"(?i)\binvalid\b|not found|does not exist|limit reached|not logged in"
_NO_COMPLAINT = r"(?i)\b(?:0|no) (?:errors?|fail\w*)\b"
_ROW = r"""\t|[\w"'][,;|]\S|^INSERT |^[\[{|]"""  # of data, which no notice should carry


def error_in(text: str) -> str:
    """The last error, with the lines that lead to it and that carry it on. Empty if there is none."""
    last = _last_lines(text)
    document = len(last) == 1 and last[0].startswith("{")  # a tool's whole answer, and not one row of many
    found = [at for at, line in enumerate(last) if _complains(line) and (document or not _row(line))]
    if not found:
        return ""
    start = end = found[-1]
    while start - 1 in found and found[-1] - start < _AROUND:
        start -= 1
    while end + 1 < len(last) and last[end + 1].startswith(" ") and end - found[-1] < _AROUND:
        end += 1
    return " ".join(line.strip() for line in last[start : end + 1])


def last_words(text: str) -> str:
    """The last line, unless it is data."""
    line = next(reversed(_last_lines(text)), "")
    return "" if _row(line) else line


def _last_lines(text: str) -> list[str]:
    if "\0" in text or text.count("\ufffd") > 3:  # not text
        return []
    return [re.sub(_TIME, "", line[:_LONGEST]) for line in lines.split(text)[-_LAST_LINES:]]


def _row(line: str) -> bool:
    """A label such as [ERROR] before the line, or an error's JSON body after it, does not make it one."""
    return bool(re.search(_ROW, re.sub(r"^\[[\w :.+-]+\]| \{.*", "", line.strip())))


def _complains(line: str) -> bool:
    if lines.noise(line) or lines.closing(line) or re.search(_NO_COMPLAINT, line):
        return False
    return (
        lines.alarming(line) or bool(re.search(_COMPLAINT, line)) or by_message((), line).reason != "unknown"
    )
