"""A day, as a person types it."""

import re
from datetime import date, timedelta

from lastgood.errors import UsageError


def parse_day(text: str, today: date) -> date:
    """Takes "today", "yesterday", or a date that starts with its year."""
    word = text.strip().lower()
    if word == "today":
        return today
    if word == "yesterday":
        return today - timedelta(days=1)
    try:
        if parts := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", word):
            return date(*map(int, parts.groups()))
        return date.fromisoformat(word)
    except ValueError:
        raise UsageError(f"{text[:40]!r} is not a date. Write the year first, as in {today}.") from None
