"""A worker loads the libraries of a built-in kind once, and each attempt that it forks starts with them.

Libraries read the environment as they load, and a user's code may bring its own versions of them. So a worker
that has loaded any is kept for jobs of the same outfit, and a job with a user's Python in it gets none.
"""

import gc
import os
import sys
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import chdir, contextmanager, suppress
from typing import NamedTuple

from lastgood.config.config import Config
from lastgood.config.settings import Job
from lastgood.jobs import kinds
from lastgood.runner.claim import Claim
from lastgood.runner.process import processes


class Outfit(NamedTuple):
    """All that two jobs must have in common to share what was loaded."""

    kind: str
    env: Mapping[str, object]
    cwd: str
    venv: str | None


def outfit(job: Job) -> Outfit | None:
    if kinds.of(job).preload is None or job.validate.call:
        return None
    return Outfit(job.kind, job.env, job.cwd, job.venv)


def for_attempt(claim: Claim) -> None:
    if claim.lifeline is not None:  # only a worker is kept for one outfit
        _preload(claim.project.config, claim.job)


def for_command(config: Config, jobs: Collection[str]) -> None:
    """If all that a command can come to run has one outfit, load that once, ahead of its workers."""
    reached, new = set[str](), set(jobs)
    while new:
        reached |= new
        new = {other for job in new for other in (*config.dependants[job], *config.waiters[job])} - reached
    settings = [config.jobs[job] for job in sorted(reached)]
    if settings and all(outfit(job) == outfit(settings[0]) for job in settings):
        _preload(config, settings[0])


def _preload(config: Config, job: Job) -> None:
    load = kinds.of(job).preload
    if not (load and outfit(job) and processes.can_fork()):
        return
    known = len(sys.modules)
    gc.disable()  # it would search the new modules again and again, and find nothing
    # The attempt will meet the same fault, and report it.
    with suppress(Exception), _environment(config.environment(job)), chdir(config.path(job.cwd)):
        load(config, job)
    if len(sys.modules) > known:  # not after each run, whose garbage would then stay
        gc.freeze()
    gc.enable()


@contextmanager
def _environment(env: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    try:
        processes.set_environment(env)
        yield
    finally:
        processes.set_environment(before)
        time.tzset()  # a library may have had the C library read the job's TZ
