"""GNU tar exits 1 when a file changes while it is read, and has written the whole archive all the same."""

import re

from lastgood.resilience.errors import lines

_CHANGED = r"\S*tar: .+: (?:file changed as we read it|File removed before we read it|File shrank by .*)"
_HARMLESS = r"\S*tar: (?:Removing leading .*|.+: (?:socket|door) ignored|.+; not dumped)"


def changed_files(returncode: int, stderr: str) -> list[str]:
    """What tar said of them, if that is why the command failed: nothing else has complained since."""
    if returncode != 1:
        return []
    changed = []
    for line in lines.split(stderr):
        listed = " " not in line or not (": " in line or lines.alarming(line))  # a file's name, from -v
        if re.fullmatch(_CHANGED, line):
            changed.append(line)
        elif changed and not (listed or re.fullmatch(_HARMLESS, line)):
            return []
    return changed
