"""How long a server asks its caller to wait: in a header, a body field, the message or a reset time."""

import re
import time
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime

_UNIT = r"(?:milliseconds?|ms|seconds?|secs?|s|minutes?|mins?|m|hours?|hrs?|h|days?|d)(?![a-z])"
_TERM = rf"(\d{{1,12}}(?:\.\d{{1,12}})?) ?({_UNIT})"
_SPAN = rf"(?:{_TERM}(?:,? (?:and )?)?){{1,4}}"
_ASKED = (
    r"\b(?:(?:again|retry(?:ing)?|resets?|available|replenished)[ -](?:in|after)|wait(?: for)?)"
    r":? (?:about |at least |~)?"
)
_CLOCK = r"(?:(\d{1,3})\.)?(\d\d):(\d\d):(\d\d)"
_UNTIL = (
    r"\b(?:again|retry|resets?|access) (?:at|after|on):? (\d{4}-\d\d-\d\d)(?:t| at | )(\d\d:\d\d(?::\d\d)?)"
    r"(?:\.\d+)?(?:z| ?utc|([+-]\d\d:\d\d))"
)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}

# The names of headers and body fields that hold a wait, without their punctuation.
_MILLISECONDS = ("retryafterms", "xmsretryafterms")
_FIELD = (
    r"(?:x|xms)?(?:retry(?:after|in|delay)|resets?(?:after|in|at)|(?:retry|resets?|wait|cooldown)(?=[sm])"
    r"|estimatedtime)(?:s|secs?|seconds|(ms|millis|milliseconds))?"
)

Pairs = Iterable[tuple[str, object]]


def stated_wait(headers: Mapping[str, str], fields: Pairs, message: str) -> float | None:
    """The longest wait that is asked for outright, so that each of them is met."""
    now, message = _now(headers), message.lower()
    message = re.sub(r"\b(?:an?|one) (?=second|minute|hour)", "1 ", message)
    precise = [(name, value) for name, value in headers.items() if _bare(name) in _MILLISECONDS]
    waits = list(_named(precise, now)) or list(_named(headers.items(), now))
    waits += _named(fields, now)
    for asked in re.finditer(rf"{_ASKED}({_SPAN})", message):
        waits.append(_span(asked[1]))
    for days, hours, minutes, seconds in re.findall(_ASKED + _CLOCK, message):
        waits.append(_span(f"{days or 0}d{hours}h{minutes}m{seconds}s"))
    for date, clock, zone in re.findall(_UNTIL, message):
        waits.append(_seconds(f"{date}T{clock}{zone}", now) or 0)
    return max(waits, default=0) or None


def reset_wait(headers: Mapping[str, str], message: str) -> float | None:
    """When the bucket that ran out is full again. Only for a rate limit: every reply has these headers."""
    now = _now(headers)
    empty = [float(wait) for wait in re.findall(r"\br=0; ?t=(\d{1,9})", headers.get("ratelimit", ""))]
    named = []
    for name, value in headers.items():
        if not (re.search(r"rate-?limit", name) and "reset" in name and (wait := _seconds(value, now))):
            continue
        left = headers.get(name.replace("reset", "remaining"))
        bucket = re.search(r"tokens|requests", name)
        if left is not None and re.fullmatch(r"0(\.0+)?", left.strip()):
            empty.append(wait)
        elif bucket is None or (bucket[0] == "tokens" and "token" in message.lower()):
            # A bucket of tokens need not be at zero to be too low for this request.
            named.append(wait)
    return max(empty) if empty else min(named, default=None)


def _bare(name: str) -> str:
    return re.sub(r"[_-]", "", name.lower())


def _named(pairs: Pairs, now: float) -> Iterator[float]:
    for name, value in pairs:
        named = re.fullmatch(_FIELD, _bare(name))
        if named and (wait := _seconds(str(value), now, 0.001 if named[1] else 1)):
            yield wait


def _span(text: str) -> float:
    """The seconds in a text such as "1m30s" or "2 hours and 5 minutes"."""
    seconds = 0.0
    for number, unit in re.findall(_TERM, text):
        is_milli = unit.startswith(("ms", "mil"))
        seconds += float(number) * (0.001 if is_milli else _SECONDS[unit[0]])
    return round(seconds, 6)


def _seconds(text: str, now: float, unit: float = 1) -> float | None:
    """A delay, a duration such as 6m0s, a Unix time or a date, as seconds from now."""
    text = text.strip()[:100]
    if re.fullmatch(r"\d+(\.\d+)?", text):
        wait = _by_size(float(text), now, unit)
    elif re.fullmatch(_SPAN, text):
        wait = _span(text)
    else:
        wait = (_instant(text) or now) - now
    return round(wait, 6) if wait > 0 else None


def _by_size(number: float, now: float, unit: float) -> float:
    if number > 1e12:  # a Unix time in milliseconds
        return number / 1000 - now
    if number > 1e9:  # a Unix time
        return number - now
    return number * unit


def _now(headers: Mapping[str, str]) -> float:
    """The server's own clock where it gives it, since the two may differ."""
    return _instant(headers.get("date", "")) or time.time()


def _instant(text: str) -> float | None:
    if not text:
        return None
    from email.utils import parsedate_to_datetime

    try:
        when = datetime.fromisoformat(text) if text[:4].isdigit() else parsedate_to_datetime(text)
        return when.replace(tzinfo=when.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
