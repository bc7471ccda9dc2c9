"""Name a crontab's line after the work that it does, since status and notices show only the name."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, count
from pathlib import PurePosixPath

_READ = 1000  # characters of a command
_WORD = r"""(?:'[^']*'|"[^"]*"|\$\(\(.*?\)\)|\$\([^)]*\)|`[^`]*`|\$\{[^}]*\}|[^\s;&|()<>])+"""
_TOKEN = rf"#.*|\d?[<>]+&?\s*{_WORD}|({_WORD})|([;&|()])"
# Steps that only prepare the work, or ask whether to do it.
_PREPARES = r"cd|test|\[\[?|sleep|source|\.|export|set|umask|ulimit|mkdir|command|which|mountpoint|pgrep"
_PREPARES += r"|echo|printf|date|true|exit|for|fi|done"
_KEYWORDS = r"if|then|else|do|[{}!]"
# Programs that start another, and the options of theirs that take a word.
LAUNCHERS = (
    r"nice|ionice|nohup|env|exec|time|timeout|flock|chronic|cronic|sudo|setsid|run-one|systemd-cat|xvfb-run"
    r"|(?:ba|da|z)?sh|python[\d.]*|perl|php[\d.]*|node|ruby|java|Rscript|npx|bundle|uv|poetry|pipenv|conda"
    r"|npm|yarn|docker|docker-compose|podman"
)
_THEIR_WORDS = r"run|compose|-.*|\d.*|.*(?:\.lock|\.lck|\.ya?ml|/lock/.*)"
_TAKES_A_WORD = (
    r"sudo -[ug]|systemd-cat -[tp]|conda -n|timeout -s|(?:docker|podman)\S* (?:-[uwevf]|--user|--name)"
)
# Programs whose first argument says what they do.
_DISPATCHERS = r"manage|django-admin|artisan|console|rake|rails|flask|occ|make|run-parts"
_VAGUE = r"main|__main__|run|index|cron|app|script|job|start"
_PLAIN = r"[a-z][a-z_:-]+"


def name(command: str, taken: Collection[str]) -> str:
    program, *arguments = _work(command[:_READ]) or [""]
    stem = _stem(program)
    if re.fullmatch(_DISPATCHERS, stem):
        task = next((word for word in arguments if not word.startswith("-")), "")
        stem = _slug(PurePosixPath(task).name) or stem
    stem = stem if stem and not stem.isdigit() else "job"
    # Only a first argument: a later one may be an option's value, and so a password.
    told = [f"{stem}-{_slug(word)}" for word in arguments[:1] if re.fullmatch(_PLAIN, word)]
    choices = chain([stem], told, (f"{stem}-{number}" for number in count(2)))
    return next(choice for choice in choices if choice not in taken)


def _work(command: str) -> list[str]:
    """The program that does the work, and its arguments."""
    steps = [words for step in _steps(command) if (words := _launched(step))]
    working = [words for words in steps if not re.fullmatch(_PREPARES, PurePosixPath(words[0]).name or ".")]
    if working:
        return working[0]
    return steps[-1] if steps else []


def _steps(command: str) -> Iterator[list[str]]:
    words: list[str] = []
    for word, separator in re.findall(_TOKEN, command):
        if word:
            words.append(word[1:-1] if word[0] == word[-1] and word[0] in "'\"" else word)
        elif separator:
            yield words
            words = []
    yield words


def _launched(words: list[str]) -> list[str]:
    """A step's words, without the variables and launchers before its program, such as `A=1 nice -n 5`."""
    launcher, skip = "", False
    for at, word in enumerate(words):
        program, before = PurePosixPath(word).name, words[at - 1] if at else ""
        if skip:
            skip = False
        elif re.fullmatch(r"(?:\w*sh|flock) -\w*c", f"{launcher} {before}"):
            return _work(word)
        elif re.fullmatch(r"(?:perl|ruby|node|php|python)[\d.]* -[ecr]", f"{launcher} {before}"):
            return ["sleep"] if "sleep" in word else [launcher]  # code, and most often a random delay
        elif launcher.startswith("python") and before == "-m":
            return [word.replace(".", "/"), *words[at + 1 :]]
        elif re.fullmatch(LAUNCHERS, program) and not (launcher and program == "exec"):
            launcher = program
        elif launcher and re.fullmatch(f"exec|{_THEIR_WORDS}", word):
            skip = bool(re.fullmatch(_TAKES_A_WORD, f"{launcher} {word}"))
        elif not re.fullmatch(rf"\w+=.*|{_KEYWORDS}", word):
            return _in_container(launcher, words[at:])
    return [launcher] if launcher else []


def _in_container(launcher: str, words: list[str]) -> list[str]:
    """After `docker exec` or `run`, the first word is the container, and the program may follow."""
    if launcher.startswith(("docker", "podman")):
        return _launched(words[1:]) or words
    return words


def _stem(program: str) -> str:
    path = PurePosixPath(program)
    if re.fullmatch(_VAGUE, path.stem):
        return _slug(f"{path.parent.name}-{path.stem.strip('_')}")
    return _slug(path.stem)


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", text.lower())[:40].strip("-_")
