"""Which values of a configuration and its environment are secrets, to be masked wherever they are printed."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from lastgood.config import credentials

_SHELL_TEXT = {"command", "wait_for", "skip_if"}
_SECRET_NAME = re.compile(
    r"(?i)secret|passw|passphrase|credential|authorization|cookie|webhook|api_?key"
    r"|(^|[-_])(key|pass|auth|dsn)$|[-_]pwd$|token($|[-_])|^(heartbeat|urls)$"
)
_PLAIN_NAME = re.compile(r"(?i)[-_](file|path|dir|sock)$|^(path|home|tz|lang|lc_\w+|shell|user)$")
_PLAIN_VALUE = r"[~.]?/|\d{4}-\d\d-\d\d([T ][\d:.+Z-]+)?$"  # a path or a date
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/]+)@")
_URL_TOKEN = re.compile(r"://([^\s/:@]{20,})@")  # too long for a user's name
_URL_PARAMETER = re.compile(r"[?&;]([\w-]+)=([^\s&;#\"'$]{8,})")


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
        is_plain = _PLAIN_NAME.search(name) or re.match(_PLAIN_VALUE, value) or value in shown
        if len(value) >= 8 and not is_plain:
            found.add(value)
    # Output is masked line by line.
    lines = {line.strip().removeprefix("Bearer ") for value in found for line in value.splitlines()}
    forms = {form for line in lines for form in _as_printed(line)}
    return frozenset(
        form for form in forms if len(form) >= 4 and form.lower() not in ("true", "false", "none")
    )


def _as_printed(secret: str) -> list[str]:
    return [
        secret,
        quote(secret, safe=""),  # in a URL
        quote_plus(secret),
        repr(secret)[1:-1],
        json.dumps(secret)[1:-1],
        secret.replace("'", "'\\''"),  # as `set -x` prints it
        " ".join(secret.split()),  # as a message has it
    ]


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
    """The secrets within `value`, told by the name that each stands under, or by its place in a URL."""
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
        if "://" in value and name == "to":  # a recipient of `deliver`
            yield value
        if "://" in value:
            yield from _in_url(value)


def _in_url(url: str) -> Iterator[str]:
    parameters = [text for key, text in _URL_PARAMETER.findall(url) if _SECRET_NAME.search(key)]
    for secret in (*_URL_PASSWORD.findall(url), *_URL_TOKEN.findall(url), *parameters):
        yield secret
        yield unquote(secret)
