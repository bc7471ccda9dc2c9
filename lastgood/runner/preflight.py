"""What would stop a job's members or its shell texts tonight. For `check`."""

import re
import shlex
import subprocess
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path

from msgspec import structs

from lastgood.config.config import Config
from lastgood.config.settings import Job
from lastgood.errors import Refused, UsageError
from lastgood.jobs import items
from lastgood.masking import Masker
from lastgood.resilience.errors.verdict import Failure
from lastgood.runner import roll
from lastgood.runner.roll import Member

CheckLine = tuple[str, str, str]  # "ok", "warning" or "fault"; what was checked; a message
_NAMED = 5  # members in a message


def absent_list(config: Config, name: str, day: date) -> str | None:
    """The file of `for_each`, if it is not there. Another job may bring it tonight."""
    source = config.jobs[name].for_each
    if isinstance(source, str) and not config.path(source.format(date=day)).exists():
        return source.format(date=day)
    return None


def members(config: Config, name: str, day: date) -> list[Member]:
    """Raises Refused with what would stop them all."""
    try:
        found = items.listed(config, name, day)
        if not found:
            raise Refused("the list of for_each is empty")
        return roll.of(config, name, day, found, Masker(config.secrets))
    except (Failure, UsageError, OSError) as error:
        raise Refused(str(error)) from None


def faults_of(found: list[Member]) -> list[str]:
    faults = [f"the member {member.key} cannot run: {member.fault}" for member in found if member.fault]
    if len(faults) > _NAMED + 1:
        faults[_NAMED:] = [f"{len(faults) - _NAMED:,} more members cannot run"]
    return faults


def as_member(config: Config, name: str, member: Member) -> Config:
    """The configuration with the member's fields among the job's parameters, as its run has them."""
    job = config.jobs[name]
    jobs = {**config.jobs, name: structs.replace(job, params=job.params | member.params)}
    return replace(config, jobs=jobs)


def is_posix_shell(job: Job) -> bool:
    return bool(re.fullmatch(r"(ba|da|k|z)?sh", Path(shlex.split(job.shell)[0]).name))


def require_syntax(job: Job, key: str, env: Mapping[str, str] | None = None, cwd: Path | None = None) -> None:
    """The shell only parses the text."""
    # extglob: a script may switch it on in its first line, which a syntax check does not carry out.
    options = ["-O", "extglob"] if Path(shlex.split(job.shell)[0]).name == "bash" else []
    parsed = _shell(job, [*options, "-n", "-c", job.shell_texts[key]], env, cwd)
    if parsed.returncode:
        raise Refused(f"{key}: {parsed.stderr.strip()}")


def require_program(job: Job, key: str, env: Mapping[str, str], cwd: Path) -> None:
    """The one that the text starts with."""
    text = job.shell_texts[key]
    first = re.match(r"\s*([\w./~-]+)(?:$|\s+(?![\s(]))", text)
    if first and "||" not in text and _shell(job, ["-c", f"command -v {first[1]}"], env, cwd).returncode:
        raise Refused(f"{key}: {first[1]} was not found, or cannot be executed")


def _shell(
    job: Job, arguments: list[str], env: Mapping[str, str] | None, cwd: Path | None
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [*shlex.split(job.shell), *arguments],
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=30,
    )
