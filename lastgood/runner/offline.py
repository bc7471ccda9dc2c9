"""`check --offline`: all that needs no secret, network or job's program. It writes nothing."""

import shlex
import shutil
from collections.abc import Callable, Iterator
from datetime import date, datetime
from functools import partial

from lastgood.config.config import Config
from lastgood.config.load import Reading
from lastgood.config.report import Probe
from lastgood.errors import Refused, UsageError
from lastgood.jobs import kinds
from lastgood.resilience.errors.classify import rule_fault
from lastgood.resilience.errors.verdict import Failure
from lastgood.runner import preflight
from lastgood.runner.preflight import CheckLine
from lastgood.runner.process import checks
from lastgood.units import count


def check(reading: Reading, now: datetime) -> Iterator[CheckLine]:
    config = reading.config
    for mistake in reading.mistakes:
        if mistake.key:
            yield "fault", mistake.key, f"{mistake.text} ({mistake.file})"
        else:
            yield "fault", "configuration", str(mistake)
    if not reading.mistakes:
        yield "ok", "configuration", f"{config.file}: {count(len(config.jobs), 'job')}"
    for sentence in reading.lacking:
        yield "warning", "not checked", sentence
    for rule in config.errors:
        if fault := rule_fault(rule, config.errors):
            yield "fault", "errors", fault
    for name in config.jobs:
        yield from _job(reading, name, config.date_of(name, now))


def _job(reading: Reading, name: str, today: date) -> Iterator[CheckLine]:
    config, job = reading.config, reading.config.jobs[name]
    mistaken = {mistake.key for mistake in reading.mistakes if mistake.job == name}
    steps = _shell_steps(config, name, mistaken)
    steps.append(partial(checks.rules, config, job.validate))
    if len(job.kind_keys) == 1 and name not in reading.partial:
        steps.append(partial(_tables, config, name))
        steps.append(partial(kinds.of(job).offline, config, name, today))
    for step in steps:
        yield from _tried(name, step)
    # Each member's destination is held against all the others.
    misplaced = any(mistake.key.endswith(("state_dir", ".output")) for mistake in reading.mistakes)
    if job.for_each and not mistaken and not misplaced and f"jobs.{name}" not in config.unusable:
        yield from _members(config, name, today)


def _tried(name: str, step: Callable[[], object]) -> Iterator[CheckLine]:
    try:
        step()
    except (Failure, UsageError, Refused, OSError) as error:
        yield "fault", f"jobs.{name}", str(error)


def _shell_steps(config: Config, name: str, mistaken: set[str]) -> list[Callable[[], object]]:
    job = config.jobs[name]
    try:
        program = shlex.split(job.shell)[0]
    except (ValueError, IndexError):  # it is among the mistakes
        return []
    if not preflight.is_posix_shell(job) or not shutil.which(program):
        return []
    keys = [key for key in job.shell_texts if f"jobs.{name}.{key}" not in mistaken]
    return [partial(preflight.require_syntax, job, key) for key in keys]


def _tables(config: Config, name: str) -> None:
    """Those that the job needs without naming them, such as [llm.default], are declared."""
    job = config.jobs[name]
    for model in kinds.models(job):
        named_with_the_mistakes = model == job.llm != "default"
        if f"llm.{model}" not in config.unusable and not named_with_the_mistakes:
            config.model(model)
    queries = job.report_queries or (job.judge and job.judge.sql)
    probes = isinstance(job.wait_for, Probe) or isinstance(job.for_each, Probe)
    by_default = not job.db and job.clickhouse == "default"
    if (queries or probes) and by_default and "clickhouse.default" not in config.unusable:
        config.database("default")


def _members(config: Config, name: str, today: date) -> Iterator[CheckLine]:
    subject = f"jobs.{name}"
    if isinstance(config.jobs[name].for_each, Probe):
        return
    if file := preflight.absent_list(config, name, today):
        yield "warning", subject, f"for_each: {file} does not exist yet"
        return
    try:
        faults = preflight.faults_of(preflight.members(config, name, today))
    except Refused as error:
        faults = [str(error)]
    for fault in faults:
        yield "fault", subject, fault
