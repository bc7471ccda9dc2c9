"""The `call` kind. Standard library only, and for Python 3.8 too, since it also runs in a job's own venv."""

from __future__ import annotations

import importlib
import json
import os
import sys
from collections.abc import Callable, Coroutine
from importlib import machinery
from pathlib import Path
from typing import Any


class _Uncached(machinery.SourceFileLoader):
    """Python trusts cached bytecode if the size and the second match, which would miss a quick edit."""

    def get_code(self, fullname: str) -> Any:
        return self.source_to_code(self.get_data(self.path), self.path)


def find(reference: str, root: Path) -> Callable[..., Any]:
    """The function "module:name", as it is on the disk now. The module may be written as a path."""

    def finder(folder: str) -> machinery.FileFinder:
        if root not in (Path(folder), *Path(folder).parents) or "site-packages" in folder:
            raise ImportError
        extensions = (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES)
        return machinery.FileFinder(folder, extensions, (_Uncached, machinery.SOURCE_SUFFIXES))

    module, _, name = reference.partition(":")
    folder, _, module = (module[:-3] if module.endswith(".py") else module).rpartition("/")
    sys.path[:0] = [str(root / folder), str(Path.cwd())]
    sys.path_hooks.insert(0, finder)
    for place in sys.path[:2]:
        sys.path_importer_cache.pop(place, None)
    found: Any = importlib.import_module(module)
    for part in name.split("."):
        found = getattr(found, part)
    return found  # type: ignore[no-any-return]


def call(function: Callable[..., Any], argument: Any) -> Any:
    result = function(argument)
    if isinstance(result, Coroutine):
        import asyncio

        return asyncio.run(result)
    return result


def produce(reference: str, root: Path, run: Any) -> None:
    """Call the job. If it leaves `run.output` alone, what it returns is the output."""
    output: Path = run.output
    before = output.exists() and output.stat().st_ctime_ns
    result = call(find(reference, root), run)
    if result is None or not run.wants_result or (output.exists() and output.stat().st_ctime_ns) != before:
        return
    if isinstance(result, os.PathLike):
        raise TypeError("a job returns its content, not a path: copy the file to run.output")
    if not isinstance(result, (str, bytes)):
        lines = output.suffix in (".jsonl", ".ndjson")
        items = result if lines and isinstance(result, list) else [result]
        options: Any = {
            "ensure_ascii": False,
            "allow_nan": False,
            "default": _plain,
            "indent": None if lines else 2,
        }
        result = "".join(json.dumps(item, **options) + "\n" for item in items)
    output.write_bytes(result.encode() if isinstance(result, str) else result)


def _plain(value: Any) -> Any:
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if type(value).__name__ in ("Decimal", "UUID", "PosixPath"):
        return str(value)
    raise TypeError(f"a job returns str, bytes or JSON data, not {type(value).__name__}")


def sender(descriptor: int) -> Callable[[dict[str, Any]], None]:
    """Sends one message to the runner, from any thread."""
    import threading

    os.set_inheritable(descriptor, False)
    pipe, turn = open(descriptor, "wb", closefd=False), threading.Lock()  # noqa: SIM115

    def send(message: dict[str, Any]) -> None:
        line = json.dumps(message, default=str, skipkeys=True).encode() + b"\n"
        with turn:
            pipe.write(line)
            pipe.flush()

    return send
