"""What this host says about a crontab: cron's PATH, and whether a word is a user or a program."""

import os
import pwd
import re
import shutil
from contextlib import suppress
from pathlib import Path

from lastgood.crontab.names import LAUNCHERS

# Debian's cron gives the first two. The rest finds what other crons do, and hides nothing in those two.
_PATH = "/usr/bin:/bin:/usr/local/bin:/usr/sbin:/sbin"
_SHELL_WORDS = r"cd|\.|source|export|set|umask|ulimit|command|eval|exit|if|for|while|until|case|\[\[?|[{(!].*"
_USER_NAME = r"[a-z_][\w.-]{0,31}"


def cron_path(root: Path = Path("/")) -> str:
    """Ubuntu starts cron with -P, so that its jobs keep the PATH of /etc/environment."""
    with suppress(OSError):
        unit = (root / "lib/systemd/system/cron.service").read_text(errors="replace")
        environment = (root / "etc/environment").read_text(errors="replace")
        paths: list[str] = re.findall(r"""(?m)^(?:export )?PATH=["']?([^"'\n]+)""", environment)
        if paths and re.search(r"(?m)^ExecStart=.* -P\b", unit):
            return paths[-1]
    return _PATH


def is_account(word: str) -> bool:
    with suppress(KeyError, ValueError):
        return bool(pwd.getpwnam(word))
    return False


def is_program(word: str, path: str) -> bool:
    if re.fullmatch(f"{_SHELL_WORDS}|{LAUNCHERS}", word):
        return True
    return bool(shutil.which(word.replace("\0", ""), path=f"{path}:{os.environ.get('PATH', '')}"))


def names_a_user(command: str, path: str, headed: bool) -> bool:
    """Whether what follows the time fields begins with a user. `headed`: a comment has named that column."""
    first, *rest = command.split()
    if not rest or not re.fullmatch(_USER_NAME, first):
        return False
    if first in ("root", "www-data"):
        return True
    if is_program(first, path):
        return headed and is_account(first)  # such as mysql or git
    script = re.fullmatch(r"/\S*(?:/s?bin/\S+|\.(?:sh|py|pl|php|rb))", rest[0])
    return headed or is_account(first) or bool(script) or is_program(rest[0], path)
