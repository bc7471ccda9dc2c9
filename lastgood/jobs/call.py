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
            raise ImportError  # not the project's code, so Python's usual finder takes it
        extensions = (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES)
        return machinery.FileFinder(folder, extensions, (_Uncached, machinery.SOURCE_SUFFIXES))

    module, _, name = reference.partition(":")
    if module.endswith(".py"):
        module = module[:-3]
    folder, _, module = module.rpartition("/")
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
    before = _changed_at(output)
    result = call(find(reference, root), run)
    if result is None or not run.wants_result or _changed_at(output) != before:
        return
    if isinstance(result, os.PathLike):
        raise TypeError("a job returns its content, not a path: copy the file to run.output")
    if not isinstance(result, (str, bytes)):
        result = _as_json(result, output.suffix)
    if isinstance(result, str):
        result = result.encode()
    output.write_bytes(result)


def _changed_at(path: Path) -> int | None:
    return path.stat().st_ctime_ns if path.exists() else None


def _as_json(result: Any, suffix: str) -> str:
    options: Any = {"ensure_ascii": False, "allow_nan": False, "default": _plain}
    if suffix not in (".jsonl", ".ndjson"):
        return json.dumps(result, indent=2, **options) + "\n"
    items = result if isinstance(result, list) else [result]
    return "".join(json.dumps(item, **options) + "\n" for item in items)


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
    pipe = open(descriptor, "wb", closefd=False)  # noqa: SIM115
    lock = threading.Lock()

    def send(message: dict[str, Any]) -> None:
        line = json.dumps(message, default=str, skipkeys=True).encode() + b"\n"
        with lock:
            pipe.write(line)
            pipe.flush()

    return send
