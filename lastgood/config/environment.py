"""${VAR} and ${file:PATH} in settings, the env file, and which values are secrets."""

import json
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from lastgood.config import credentials
from lastgood.errors import UsageError

MAX_SECRET = 100_000  # bytes in a file

# Shell text, SQL, prompts and patterns are left as they were typed.
_VERBATIM = {"command", "wait_for", "stdin", "sql", "prompt", "system", "ask", "summary", "errors"}
_VERBATIM |= {"role", "task", "criteria", "examples", "schema", "contains", "skip_if", "description"}
_SHELL_TEXT = {"command", "wait_for", "skip_if"}
_FREE_FORM = {"env", "params", "headers", "query", "options", "tables", "jobs", "llm", "clickhouse", "db"}
_VARIABLE = re.compile(
    r"\$\$\{"  # stands for a plain ${
    r"|\$\{file:(?!-)((?:\$\{[^{}]*\}|[^{}])*)\}"  # its path may hold variables
    r"|\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}"
)
_SECRET_NAME = re.compile(
    r"(?i)secret|passw|passphrase|credential|authorization|cookie|webhook|api_?key"
    r"|(^|[-_])(key|pass|auth|dsn)$|[-_]pwd$|token($|[-_])|^(heartbeat|urls)$"
)
_PLAIN_NAME = re.compile(r"(?i)[-_](file|path|dir|sock)$|^(path|home|tz|lang|lc_\w+|shell|user)$")
_PLAIN_VALUE = r"[~.]?/|\d{4}-\d\d-\d\d([T ][\d:.+Z-]+)?$"  # a path or a date
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/]+)@")
_URL_TOKEN = re.compile(r"://([^\s/:@]{20,})@")  # too long for a user's name
_URL_PARAMETER = re.compile(r"[?&;]([\w-]+)=([^\s&;#\"'$]{8,})")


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
        """A text that cannot be filled in is left empty, and `lacking` gets its key and a sentence."""
        if isinstance(value, dict):
            return {
                name: item
                if name in _VERBATIM and not free
                else self.expand(item, f"{key}.{name}".lstrip("."), lacking, free or name in _FREE_FORM)
                for name, item in value.items()
            }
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


def find_secrets(
    settings: Any,
    environ: Mapping[str, str],
    env_file: Mapping[str, str],
    shown: str = "",
    from_files: Iterable[str] = (),
) -> frozenset[str]:
    """Values under a secret's name, passwords in URLs and commands, most of the env file, and `from_files`.

    `shown` is what anyone sees anyway, and needs to: the names of jobs and outputs.
    """
    found = {*_named(settings), *_named(dict(environ)), *_named(dict(env_file)), *from_files}
    found.update(_in_commands(settings, {**environ, **env_file}))
    for name, value in env_file.items():
        if len(value) >= 8 and not (
            _PLAIN_NAME.search(name) or re.match(_PLAIN_VALUE, value) or value in shown
        ):
            found.add(value)
    # Output is masked line by line, and a secret may be printed from inside a URL or a repr.
    lines = {line.strip().removeprefix("Bearer ") for value in found for line in value.splitlines()}
    forms = lines | {form for line in lines for form in (quote(line, safe=""), quote_plus(line))}
    forms |= {form[1:-1] for line in lines for form in (repr(line), json.dumps(line))}
    forms |= {line.replace("'", "'\\''") for line in lines}  # as `set -x` prints it
    forms |= {" ".join(line.split()) for line in lines}  # as a message has it
    return frozenset(
        form for form in forms if len(form) >= 4 and form.lower() not in ("true", "false", "none")
    )


def _in_commands(value: Any, variables: Mapping[str, str]) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _in_commands(item, variables)
    elif isinstance(value, dict):
        if isinstance(own := value.get("env"), dict):
            variables = {**variables, **{name: str(item) for name, item in own.items()}}
        for key, item in value.items():
            if key in _SHELL_TEXT and isinstance(item, str):
                yield from credentials.in_shell(item, variables)
            else:
                yield from _in_commands(item, variables)


def _named(value: Any, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _named(item, key)
            # A gateway's key, by any name.
            if name == "headers" and len(str(item)) >= 12 and "/" not in str(item):
                yield str(item)
    elif isinstance(value, list):
        for item in value:
            yield from _named(item, name)
    elif isinstance(value, str):
        if _SECRET_NAME.search(name) and not _PLAIN_NAME.search(name):
            yield value
        if "://" in value:
            yield from [value] if name == "to" else ()  # a recipient of `deliver`
            parameters = [text for key, text in _URL_PARAMETER.findall(value) if _SECRET_NAME.search(key)]
            for secret in (*_URL_PASSWORD.findall(value), *_URL_TOKEN.findall(value), *parameters):
                yield from (secret, unquote(secret))
