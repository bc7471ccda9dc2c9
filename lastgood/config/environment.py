"""${VAR} in settings, the env file, and which values are secrets."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from lastgood.config import credentials
from lastgood.errors import UsageError

# Shell text, SQL, prompts and patterns are left as they were typed.
_VERBATIM = {"command", "wait_for", "stdin", "sql", "prompt", "system", "ask", "summary", "errors"}
_VERBATIM |= {"role", "task", "criteria", "examples", "schema", "contains"}
_SHELL_TEXT = {"command", "wait_for", "skip_if"}
_FREE_FORM = {"env", "params", "headers", "query", "options", "tables", "jobs", "llm", "clickhouse"}
_VARIABLE = re.compile(r"\$\$\{|\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")  # $${ stands for a plain ${
_SECRET_NAME = re.compile(
    r"(?i)secret|passw|passphrase|credential|authorization|cookie|webhook|api_?key"
    r"|(^|[-_])(key|pass|auth|dsn)$|[-_]pwd$|token($|[-_])|^(heartbeat|urls)$"
)
_PLAIN_NAME = re.compile(r"(?i)[-_](file|path|dir|sock)$|^(path|home|tz|lang|lc_\w+|shell|user)$")
_PLAIN_VALUE = r"[~.]?/|\d{4}-\d\d-\d\d([T ][\d:.+Z-]+)?$"  # a path or a date
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/]+)@")
_URL_TOKEN = re.compile(r"://([^\s/:@]{20,})@")  # too long for a user's name
_URL_PARAMETER = re.compile(r"[?&;]([\w-]+)=([^\s&;#\"'$]{8,})")


class Unset(Exception):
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


def expand(value: Any, env: Mapping[str, str], key: str, free: bool = False) -> Any:
    """`value` with its variables filled in. Raises Unset, with the key and the variable."""
    if isinstance(value, dict):
        return {
            name: item
            if name in _VERBATIM and not free
            else expand(item, env, f"{key}.{name}".lstrip("."), free or name in _FREE_FORM)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [expand(item, env, key, free) for item in value]

    def fill(match: re.Match[str]) -> str:
        name, default = match.groups()
        if name is None:
            return "${"
        if default is None and name not in env:
            raise Unset(f"{key} needs the variable {name}, which is not set.")
        return env.get(name) or default or ""

    return _VARIABLE.sub(fill, value) if isinstance(value, str) else value


def find_secrets(
    settings: Any, environ: Mapping[str, str], env_file: Mapping[str, str], shown: str = ""
) -> frozenset[str]:
    """Values under a secret's name, passwords in URLs and commands, and most of the env file.

    `shown` is what anyone sees anyway, and needs to: the names of jobs and outputs.
    """
    found = {*_named(settings), *_named(dict(environ)), *_named(dict(env_file))}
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
