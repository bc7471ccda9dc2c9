"""A worker loads the libraries of a built-in kind once, and each attempt that it forks starts with them.

Libraries read the environment as they load, and a user's code may bring its own versions of them. So a worker
that has loaded any is kept for jobs of the same outfit, and a job with a user's Python in it gets none.
"""

import gc
import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager, suppress
from typing import NamedTuple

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


def preload(claim: Claim) -> None:
    job, config = claim.job, claim.project.config
    load = kinds.of(job).preload
    in_worker = claim.lifeline is not None
    if not (load and in_worker and outfit(job) and processes.can_fork()):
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
