"""Names in SQL."""

import re

FILES = "lastgood_files"  # A database of their own keeps the tables behind the views out of the schema.


def quoted(name: str) -> str:
    """Always quoted: the client's own function trusts a name that looks quoted already."""
    return "`" + re.sub(r"[`\\]", r"\\\g<0>", name) + "`"
