"""No output may lie in another, nor take the place of the configuration or the state."""

import os
from collections.abc import Iterator
from datetime import date

from lastgood.config.config import Config
from lastgood.config.mistakes import Mistake, in_job
from lastgood.storage import addresses

_SAMPLE_DAY = date(2027, 11, 23)


def path_fault(path: str | None) -> str:
    if path and "\0" in path:
        return "a path cannot hold a NUL character."
    if path and path.startswith("~") and os.path.expanduser(path) == path:  # noqa: PTH111 (Path's raises)
        return f"there is no home folder {path.partition('/')[0]}. Did you mean '~/{path[1:]}'?"
    return ""


def mistakes(config: Config) -> Iterator[Mistake]:
    taken: dict[str, str] = {}  # each destination's real path, with the one job that writes it
    for name, job in config.jobs.items():
        if path_fault(job.output):
            continue
        try:
            output = config.destination(name, _SAMPLE_DAY)
            path = output and os.path.realpath(config.path(output))
        except (KeyError, IndexError, ValueError, AttributeError, TypeError, RuntimeError):
            yield in_job(name, "output", "expected a path, which may hold {date} or {date:%Y/%m}.")
            continue
        if path and taken.setdefault(path, name) != name:
            yield in_job(name, "output", f"the job {taken[path]!r} has the same destination.")
    if not path_fault(config.top.state_dir):
        yield from _overlaps(config, taken)
        yield from _offsite(config, taken)


def _overlaps(config: Config, taken: dict[str, str]) -> Iterator[Mistake]:
    state = os.path.realpath(config.state)
    own = {*_upwards(state), *_upwards(os.path.realpath(config.file))}
    included = {path for file in config.included for path in _upwards(os.path.realpath(file))}
    for path, name in taken.items():
        above = _upwards(path)[1:]
        if path in own or state in above:
            yield in_job(name, "output", "it would replace this file or the state folder.")
        elif path in included:
            yield in_job(name, "output", "it would replace a file that the configuration includes.")
        elif outer := [taken[parent] for parent in above if parent in taken and parent not in own]:
            yield in_job(name, "output", f"it lies inside the output of the job {outer[0]!r}.")


def _offsite(config: Config, taken: dict[str, str]) -> Iterator[Mistake]:
    if config.offsite is None or addresses.is_s3(config.offsite.url):
        return
    if fault := path_fault(config.offsite.url):
        yield Mistake("offsite.url", fault)
        return
    for path in _upwards(os.path.realpath(config.path(config.offsite.url))):
        if path in taken or path == os.path.realpath(config.state):
            yield Mistake("offsite.url", f"it lies inside {path}. Name a folder on another disk.")


def _upwards(path: str) -> list[str]:
    """An absolute path, and each folder above it."""
    found = [path]
    while path != "/":
        path = path.rpartition("/")[0] or "/"
        found.append(path)
    return found
