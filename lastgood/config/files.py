"""The TOML files of a project: lastgood.toml, and those that it includes."""

import glob
import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tomli  # compiled, and so four times as fast as tomllib

MAX_BYTES = 10_000_000  # of all of them together


class Unreadable(Exception):
    """Its text follows the file's name."""


class Files:
    """Parses each file, and keeps one digest of them all."""

    def __init__(self, main: Path) -> None:
        self._main, self._hash, self._room = main, hashlib.sha256(), MAX_BYTES

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()

    def parse(self, file: Path) -> dict[str, Any]:
        try:
            with file.open("rb") as stream:
                content = stream.read(self._room + 1)
            if len(content) > self._room:
                raise Unreadable("takes the configuration over the limit of 10 MB.")
            text = content.decode("utf-8-sig")
            raw = tomli.loads(text)
        except OSError as error:
            raise Unreadable(f"cannot be read: {error.strerror}.") from error
        except UnicodeError:
            raise Unreadable("is not UTF-8 text. Save it as UTF-8.") from None
        except tomli.TOMLDecodeError as error:
            raise Unreadable(f"is not valid TOML: {error}.") from None
        except RecursionError:
            raise Unreadable("is nested too deeply.") from None
        # An editor or a full disk may have cut it short.
        if file == self._main and not raw:
            raise Unreadable("is empty. Put its content back, or start anew with `lastgood init`.")
        if not text.strip():
            raise Unreadable("is empty. Put its content back, or delete it.")
        self._room -= len(content)
        self._hash.update(content if file == self._main else hashlib.sha256(content).digest())
        return raw


def matching(root: Path, pattern: str) -> list[Path]:
    """In the order of their names. As in a shell, * passes over hidden files, such as an editor's."""
    pattern = os.path.expanduser(pattern)  # noqa: PTH111 (Path's can raise)
    names = glob.glob(pattern, root_dir=root, recursive=True)  # noqa: PTH207 (Path's takes hidden files)
    return [root / name for name in sorted(names) if not (root / name).is_dir()]


def included(main: Path, patterns: Iterable[str]) -> list[Path]:
    """Each file once, and never the main one."""
    found = {os.path.realpath(main): main}
    for pattern in patterns:
        for file in matching(main.parent, pattern):
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())[1:]
