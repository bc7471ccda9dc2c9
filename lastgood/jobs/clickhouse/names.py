"""Names in SQL."""

import re


def quoted(name: str) -> str:
    """Always quoted: the client's own function trusts a name that looks quoted already."""
    return "`" + re.sub(r"[`\\]", r"\\\g<0>", name) + "`"
