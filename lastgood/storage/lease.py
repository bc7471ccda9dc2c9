"""Proof that a process is alive: a file that it keeps locked. The kernel lets go when it dies."""

import fcntl
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from lastgood.storage import content


class Lease:
    """`<token>.lock`, which holds a few facts, and a scratch folder `<token>` that goes with it."""

    def __init__(self, folder: Path, prefix: str = "", **facts: Any) -> None:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(exist_ok=True)
        self._owned: list[str] = []
        while True:
            self.token = prefix + os.urandom(8).hex()
            self.scratch = folder / self.token
            self._file = (folder / f"{self.token}.lock").open("xb", buffering=0)
            fcntl.flock(self._file, fcntl.LOCK_EX)
            if os.fstat(self._file.fileno()).st_nlink:  # else it was cleared away before it was locked
                break
            self._file.close()
        self.note(host=os.uname().nodename, **facts)

    def note(self, **facts: Any) -> None:
        with suppress(OSError):
            self._file.write(json.dumps(facts).encode() + b"\n" if facts else b"")

    def folder(self, *names: str) -> Path:
        """A scratch folder, on the state folder's file system. It goes when the lease does."""
        folder = self.scratch.joinpath(*names)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def own(self, temporary: Path) -> None:
        """Have a path elsewhere go with the scratch folder."""
        self._owned.append(str(temporary))
        self.note(owned=self._owned)

    def revoked(self) -> bool:
        """Whether another host has taken its holder for dead, and cleared it away."""
        return not Path(self._file.name).exists()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._file, suppress(OSError):
            clear(self.scratch.parent, self.token)


def tokens(folder: Path) -> list[str]:
    return [path.stem for path in folder.glob("*.lock")]


def alive(folder: Path, token: str) -> bool:
    try:
        with (folder / f"{token}.lock").open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            # It may be just made and not locked yet. Its maker then finds it gone, and takes another token.
            if not file.read(1) and not (folder / token).exists():
                with suppress(OSError):
                    (folder / f"{token}.lock").unlink()
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def facts(folder: Path, token: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    with suppress(OSError, ValueError):
        for line in (folder / f"{token}.lock").read_bytes().splitlines():
            found |= json.loads(line)
    return found


def clear(folder: Path, token: str) -> None:
    """The lock goes last, so recovery tries again for as long as anything is left."""
    content.remove(folder / token)
    for temporary in facts(folder, token).get("owned", ()):
        content.remove(Path(temporary))
    content.remove(folder / f"{token}.lock")
