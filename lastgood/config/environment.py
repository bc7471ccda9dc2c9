"""${VAR} and ${file:PATH} in settings, and the env file."""

import os
import re
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lastgood.errors import UsageError

MAX_SECRET = 100_000  # bytes in a file

# Shell text, SQL, prompts and patterns are left as they were typed.
_VERBATIM = {"command", "wait_for", "stdin", "sql", "prompt", "system", "ask", "summary", "errors"}
_VERBATIM |= {"role", "task", "criteria", "examples", "schema", "contains", "skip_if", "description"}
_FREE_FORM = {"env", "params", "headers", "query", "options", "tables", "jobs", "llm", "clickhouse", "db"}
_VARIABLE = re.compile(
    r"\$\$\{"  # stands for a plain ${
    r"|\$\{file:(?!-)((?:\$\{[^{}]*\}|[^{}])*)\}"  # its path may hold variables
    r"|\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}"
)


class _Unset(Exception):
    pass


def read_env_file(path: Path) -> dict[str, str]:
    from dotenv.parser import parse_stream

    try:
        with path.open(encoding="utf-8-sig") as stream:
            entries = list(parse_stream(stream))
    except (OSError, UnicodeError) as error:
        raise UsageError(f"env_file {path} cannot be read as UTF-8 text: {error}") from None
    for entry in entries:
        if entry.error or (entry.key and entry.value is None) or "\0" in entry.original.string:
            text = entry.original.string
            line = entry.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise UsageError(f"{path}, line {line}: expected NAME=value.")
    return {entry.key: entry.value or "" for entry in entries if entry.key}


class Variables:
    """Fills in ${VAR} and ${file:PATH}, and remembers the files."""

    def __init__(self, env: Mapping[str, str], root: Path) -> None:
        self._env, self._root = env, root
        self.files: dict[Path, str] = {}  # with what each holds; nothing, if it could not be read

    def expand(self, value: Any, key: str, lacking: dict[str, str], free: bool = False) -> Any:
        """Fill in each text within `value`, which stands at `key`.

        One that cannot be filled in is left empty, and `lacking` gets its key and a sentence. `free` says
        that the user chose the names in here, so that one such as "sql" is not lastgood's key.
        """
        if isinstance(value, dict):
            filled = dict(value)
            for name, item in value.items():
                if free or name not in _VERBATIM:
                    inner = f"{key}.{name}".lstrip(".")
                    filled[name] = self.expand(item, inner, lacking, free or name in _FREE_FORM)
            return filled
        if isinstance(value, list):
            return [self.expand(item, key, lacking, free) for item in value]
        if not isinstance(value, str):
            return value
        try:
            return _VARIABLE.sub(self._fill, value)
        except _Unset as error:
            lacking[key] = f"{key} needs {error}."
            return ""

    def _fill(self, match: re.Match[str]) -> str:
        file, name, default = match.groups()
        if file is not None:
            return self._read(_VARIABLE.sub(self._fill, file).strip())
        if name is None:
            return "${"
        if default is None and name not in self._env:
            raise _Unset(f"the variable {name}, which is not set")
        return self._env.get(name) or default or ""

    def _read(self, name: str) -> str:
        path = self._root / os.path.expanduser(name)  # noqa: PTH111 (Path's can raise)
        if not self.files.setdefault(path, ""):
            self.files[path] = _secret_in(path)
        return self.files[path]


def _secret_in(path: Path) -> str:
    """Without the line break at its end, which `echo` and editors add."""
    needed = f"the file {path}, which"
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):  # a pipe would block each reload
            raise _Unset(f"{needed} is not a plain file")
        if found.st_size > MAX_SECRET:
            raise _Unset(f"{needed} is over the limit of {MAX_SECRET:,} bytes")
        text = path.read_text("utf-8-sig").rstrip("\n")
    except OSError as error:
        raise _Unset(f"{needed} cannot be read: {error.strerror}") from None
    except ValueError:
        raise _Unset(f"{needed} is not UTF-8 text") from None
    if "\0" in text:
        raise _Unset(f"{needed} is not UTF-8 text")
    if not text.strip():
        raise _Unset(f"{needed} is empty")
    return text
