"""Follows a page of the manual as its reader would.

A block marked `file=NAME` is saved under that name. Each `$` line of a `console` block is typed into a
shell, and must print the lines under it, in their order. Figures and spacing may differ, and "..." stands
for anything. A command that shows no lines must succeed.
"""

import re
import subprocess
from pathlib import Path

_BLOCK = re.compile(r"(?ms)^```(\w+)(?: file=(\S+))?\n(.*?)^```")
_FIGURE = r"\d[\d,.]*"


def blocks(text, language):
    return [body for kind, _, body in _BLOCK.findall(text) if kind == language]


def follow(page, folder, env):
    for language, name, body in _BLOCK.findall(page.read_text()):
        if name:
            (folder / name).write_text(body)
        if language != "console":
            continue
        for step in re.split(r"(?m)^\$ ", body)[1:]:
            command, *shown = step.splitlines()
            status, printed, folder = _type(command, folder, env)
            said = f"$ {command}\n{printed}"
            assert shown or status == 0, said
            assert re.search(".*".join(map(_pattern, shown)), " ".join(printed.split())), said


def _type(command, folder, env):
    """The exit status, what was printed, and the folder that the shell is left in."""
    script = f"{{ {command}\n}} 2>&1; status=$?; pwd >&2; exit $status"
    done = subprocess.run(["bash", "-c", script], cwd=folder, env=env, capture_output=True, text=True)
    # Off a terminal, a run's events are JSON. The manual leaves them out.
    printed = re.sub(r'(?m)^\{".*\n', "", done.stdout)
    return done.returncode, printed, Path(done.stderr.strip())


def _pattern(line):
    if line.isdigit():  # a count is the whole answer
        return rf"^{line}$"
    parts = " ".join(line.split()).split("...")
    return ".*".join(_FIGURE.join(map(re.escape, re.split(_FIGURE, part))) for part in parts)
