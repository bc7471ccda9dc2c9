"""Errors that a person can mend. The command line shows them with no traceback."""

from collections.abc import Iterable
from importlib.util import find_spec


class UsageError(Exception):
    """Bad usage or configuration: exit status 2."""


class Refused(Exception):
    """The request made sense, but cannot be carried out as things stand: exit status 1."""


def suggest(word: str, known: Iterable[str]) -> str:
    """' Did you mean ...?' for the nearest known word, or nothing."""
    from difflib import get_close_matches

    spelling = {name.lower(): name for name in known}
    near = get_close_matches(word.lower(), spelling, n=1)
    return f" Did you mean {spelling[near[0]]!r}?" if near else ""


def require(module: str, extra: str) -> None:
    """Name the command that installs an optional dependency, if it is missing."""
    if find_spec(module) is None:
        raise UsageError(
            f"This needs the {extra!r} extra ({module}). "
            f"Install it from lastgood's source folder: pip install '.[{extra}]'"
        )
