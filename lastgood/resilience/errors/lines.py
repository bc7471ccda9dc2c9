"""What a line that a tool printed is: an error, noise, or only the last word on an earlier error."""

import re

_ALARM = (
    r"(?i)error|fatal|fail|exception|cannot|can't|could not|unable|denied|refused|abort|^curl: \("
    r"|closed|terminated|killed|interrupted|time(?:d )?out|giving up"
)
# Warnings, quoted source, and what well-known tools add after an error.
_NOISE = (
    r"(?i)^\W*(?:[\d:.,TZ/+ -]{8,40}\W*)?(?:warn|info|debug|notice|hint|detail|line \d+:)|warning:"
    r"|^make(?:\[\d+\])?: |^rsync(?: error: (?:unexplained|error starting)|: connection unexpectedly)"
    r"|^fatal: could not read from remote|^curl failed to verify|^commandexception: \d+ file"
    r"|^\w+: (?:detail: (?!error)|hint: )|^could not (?:chdir|change directory) to"
)
# These say that it failed, and not why.
_CLOSING = (
    r"(?i)\b(?:failed|errors?)\W+(?:exiting|aborting|quitting|giving up)\W*$"
    r"|due to (?:previous|prior) error|error is not recoverable|(?:see|check) (?:the )?(?:previous|above)"
    r"|(?:failed|exited) with (?:exit )?(?:code|status):? \d+\W*$|\b\d+ errors? (?:was|were) found"
    r"|\bpass=\d+ warn=\d+ error=\d+"
    r"|got errno 32 on write"  # the next program of the pipe has failed
)


def split(text: str) -> list[str]:
    """The lines as a terminal would show them, blank ones included."""
    return [line.rstrip() for line in plain(text).splitlines()]


def plain(text: str) -> str:
    text = re.sub(r"\x1b\[[0-9;]{0,40}m", "", text).lstrip("\ufeff").strip()
    return text.replace("\xa0", " ")  # as copied from a page or a chat


def alarming(line: str) -> bool:
    return bool(re.search(_ALARM, line[:1000]))


def noise(line: str) -> bool:
    return bool(re.search(_NOISE, line[:200]))


def closing(line: str) -> bool:
    return bool(re.search(_CLOSING, line[:1000]))
