"""Which known name was meant. A tie, or a slip that could be another meaning, gives no answer."""

import re
from collections.abc import Iterable

from lastgood.sql.words import word_set

# A difference in one of these is a different quantity, however small it looks.
_UNITS = word_set("nanos micros millis secs seconds minutes hours days weeks months years bits bytes cents")


def parts(name: str) -> list[str]:
    """The words of snake_case or camelCase, in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\x00-\x7f]+", name)]


def respelt(name: str, known: Iterable[str]) -> str | None:
    """The one name that differs only in letter case or word separators."""
    known = set(known)
    same = [one for one in known if one.lower() == name.lower()]
    if not same:
        same = [one for one in known if _squashed(one) == _squashed(name) and _digits(one) == _digits(name)]
    return same[0] if len(same) == 1 else None


def misspelt(name: str, known: Iterable[str]) -> str | None:
    """The one name within a slip of the finger or two."""
    wrong = _squashed(name)
    allowed = _slips_allowed(wrong)
    near = [one for one in set(known) if _distance(wrong, _squashed(one), allowed) <= allowed]
    near += [one for one in set(known) - set(near) if _singular(_squashed(one)) == _singular(wrong)]
    return near[0] if len(near) == 1 and _keeps_meaning(name, near[0]) else None


def _slips_allowed(name: str) -> int:
    if len(name) < 4:
        return 0
    if len(name) < 9:
        return 1
    return 2


def _keeps_meaning(name: str, meant: str) -> bool:
    """Short words carry meaning in each letter: ms and ns, rx and tx, min and max, p95 and p99."""
    ours, theirs = parts(name), parts(meant)
    if _singular(_squashed(name)) == _singular(_squashed(meant)) and min(len(ours[-1]), len(theirs[-1])) > 2:
        return True
    if _digits(name) != _digits(meant) or _squashed(name)[0] != _squashed(meant)[0]:
        return False
    if len(ours) == 1 and len(theirs) > 1:  # written as one word
        return all(word in ours[0] for word in theirs if len(word) <= 3) and (
            len(theirs[-1]) > 3 or ours[0].endswith(theirs[-1])
        )
    if len(ours) != len(theirs):
        return False
    return all(
        _singular(a) == _singular(b) or (len(b) > 3 and len(a) > 2 and _may_be_a_slip(a, b))
        for a, b in zip(ours, theirs, strict=True)
    )


def _may_be_a_slip(one: str, other: str) -> bool:
    """Whether two words differ otherwise than by their unit, or by a prefix as in kbytes or unshipped."""
    prefixed = one[1:].endswith(other) or other[1:].endswith(one)
    return not prefixed and not (one in _UNITS and other in _UNITS)


def _squashed(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _digits(name: str) -> list[str]:
    return re.findall(r"\d+", name)


def _singular(word: str) -> str:
    return word if len(word) < 4 else re.sub(r"ies$", "y", word).removesuffix("s").removesuffix("e")


def _distance(one: str, other: str, limit: int) -> int:
    """Edits, a swap of neighbours counting as one. Anything over the limit is limit + 1."""
    while one and other and one[0] == other[0]:
        one, other = one[1:], other[1:]
    if not one or not other or not limit:
        return min(max(len(one), len(other)), limit + 1)
    ways = [(one[1:], other), (one, other[1:]), (one[1:], other[1:])]
    if one[:2] == other[1::-1]:
        ways.append((one[2:], other[2:]))
    return 1 + min(_distance(a, b, limit - 1) for a, b in ways)
