"""Find in the afternoon what would fail at night. It runs no job, and changes no output."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import islice
from pathlib import Path

from lastgood import __version__
from lastgood.config.config import Config
from lastgood.config.report import Probe
from lastgood.config.settings import Job
from lastgood.errors import Refused, UsageError
from lastgood.jobs import guest, kinds, sources
from lastgood.resilience.errors.classify import rule_fault
from lastgood.resilience.errors.verdict import Failure
from lastgood.resilience.retry import Policy, Retrier
from lastgood.runner import outbox, preflight
from lastgood.runner.preflight import CheckLine
from lastgood.runner.process import checks
from lastgood.runner.project import Project
from lastgood.runner.roll import Member
from lastgood.series import Series
from lastgood.storage import addresses
from lastgood.storage.ledger import standing, versions
from lastgood.units import count, show_duration, show_size

_ROOM = 20_000_000  # bytes that must be free at the least
_FAULTS = (Failure, UsageError, Refused, OSError, subprocess.TimeoutExpired)


def check(project: Project) -> Iterator[CheckLine]:
    config = project.config
    yield "ok", "configuration", f"{config.file}: {count(len(config.jobs), 'job')}"
    yield from (
        ("fault", key, problem)
        for key, problem in config.unusable.items()
        if key.startswith(("llm", "click", "db."))
    )
    yield _tried("ledger", partial(_ledger, project))
    for number, rule in enumerate(config.errors):
        if fault := rule_fault(rule, config.errors):
            yield "fault", f"errors[{number}]", fault
        else:
            yield "ok", f"errors[{number}]", "matches its example"
    with ThreadPoolExecutor(4) as pool:
        probes = [pool.submit(_tried, f"llm.{name}", partial(_model, config, name)) for name in config.models]
        others = {
            name: pool.submit(_job, project, name)
            for name, job in config.jobs.items()
            if f"jobs.{name}" not in config.unusable and not _uses_database(job)
        }
        yield from (probe.result() for probe in probes)
        for name in config.databases:  # the embedded engine stays in one thread
            yield _tried(f"clickhouse.{name}", partial(_database, config, name))
        for name in config.dbs:
            yield _tried(f"db.{name}", partial(_db, config, name))
        for name in config.jobs:
            yield from others[name].result() if name in others else _job(project, name)
    from lastgood.notify.preflight import preflight as channels

    yield from channels(project)
    if config.has_offsite:
        from lastgood.offsite.audit import preflight as offsite

        yield from offsite(project)
    if config.cluster is not None:
        from lastgood.cluster.preflight import preflight as hosts

        yield from hosts(project)


def daemons(project: Project) -> Iterator[CheckLine]:
    """Whether the running daemon has this version and this configuration."""
    running = project.daemons()
    for daemon in running:
        which = f"pid {daemon.get('pid')} on {daemon.get('host')}"
        if daemon.get("version") != __version__:
            yield (
                "fault",
                "daemon",
                f"{which} is version {daemon.get('version')}, not {__version__}: restart it",
            )
        elif daemon.get("digest") != project.config.digest:
            yield "fault", "daemon", f"{which} has another configuration; its log says why"
        else:
            yield "ok", "daemon", f"{which} has this version and this configuration"
    if not running and any(job.schedule for job in project.config.jobs.values()):
        yield "warning", "daemon", "none is running: schedules need `lastgood serve` or `lastgood run --due`"


def check_and_tell(project: Project) -> None:
    """The daemon's own check, at its start and after each reload."""
    os.nice(10)
    if faults := [f"{subject}: {message}" for level, subject, message in check(project) if level == "fault"]:
        text = "The preflight failed, so tonight's runs may too.\n" + "\n".join(faults[:20])
        project.log("preflight_failed", "error", message=text)
        project.ledger.transact(lambda db: outbox.post(project, db, "preflight", text))
        project.wake()
    else:
        project.log("preflight_passed")
        project.ledger.transact(lambda db: outbox.post(project, db, "passed", "The preflight passes again."))


def _tried(subject: str, probe: Callable[[], str]) -> CheckLine:
    try:
        return "ok", subject, probe()
    except _FAULTS as error:
        return "fault", subject, str(error)


def _ledger(project: Project) -> str:
    with project.ledger.write() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = version_num")
    return f"writable; {show_size(_room(project.config.state, 0))} free for the archive"


def _model(config: Config, name: str) -> str:
    from lastgood.clients.llm.client import LLM

    return f"{config.models[name].model} answered in {show_duration(LLM.from_config(config, name).probe())}"


def _database(config: Config, name: str) -> str:
    from lastgood.clients.clickhouse.client import ClickHouse

    with ClickHouse.from_config(config, name, config.zone()) as clickhouse:
        clickhouse.ping()
    return "answers"


def _db(config: Config, name: str) -> str:
    from lastgood.clients.databases.client import Database

    Database(config, name, Retrier(Policy(retries=0), config.errors), config.zone()).ping()
    return "answers"


def _uses_database(job: Job) -> bool:
    return kinds.of(job).uses_database or isinstance(job.wait_for, Probe) or isinstance(job.for_each, Probe)


def _job(project: Project, name: str) -> list[CheckLine]:
    config, subject = project.config, f"jobs.{name}"
    if problem := config.unusable.get(subject):
        return [("fault", subject, problem)]
    first, found = _roll(project, name)
    parts = [partial(_code, project, name), partial(_probe, project, name)]
    if first or not config.jobs[name].for_each:
        parts = [partial(_destination, project, name, first), *parts, partial(_clients, project, name, first)]
    found += [_tried(subject, part) for part in parts]
    found += _object(project, name)
    faults = [finding for finding in found if finding[0] != "ok"]
    faults += _early(project, name)
    return faults or [("ok", subject, "; ".join(message for _, _, message in found if message) or "ready")]


def _roll(project: Project, name: str) -> tuple[Member | None, list[CheckLine]]:
    """The first member that can run, which stands for them all, and how the list of `for_each` fares."""
    config, subject = project.config, f"jobs.{name}"
    if not config.jobs[name].for_each:
        return None, []
    day = config.date_of(name, project.now())
    if file := preflight.absent_list(config, name, day):
        return None, [("warning", subject, f"for_each: {file} does not exist yet")]
    try:
        members = preflight.members(config, name, day)
    except _FAULTS as error:
        return None, [("fault", subject, str(error))]
    found = [("fault", subject, fault) for fault in preflight.faults_of(members)]
    found.append(("ok", subject, count(len(members), "member")))
    return next((member for member in members if not member.fault), None), found


def _early(project: Project, name: str) -> Iterator[CheckLine]:
    """A report on the month ahead may be meant, so this is no fault."""
    job, schedule = project.config.jobs[name], project.config.schedule(name)
    if job.period not in ("week", "month") or job.date_offset or not schedule:
        return
    days = [slot.astimezone(schedule.zone).date() for slot in islice(schedule.after(project.now()), 3)]
    if all(sources.parameters(project.config, name, day)["start"].date() == day for day in days):
        text = f"it covers the {job.period} that has just begun. For the last one, set date_offset = -1"
        yield "warning", f"jobs.{name}", text


def _destination(project: Project, name: str, member: Member | None) -> str:
    config = project.config
    output = member.output if member else config.destination(name, config.date_of(name, project.now()))
    if not output:
        return ""
    checks.rules(config, config.jobs[name].validate)
    if addresses.is_s3(output):
        return ""
    path = Path(os.path.realpath(config.path(output)))
    if path.exists() and path.is_dir() != output.endswith("/"):
        raise Refused(f"{output} is {'a folder: end `output` with /' if path.is_dir() else 'not a folder'}")
    folder = next(parent for parent in path.parents if parent.exists())
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise Refused(f"{output} cannot be written in {folder}: {error.strerror}") from None
    stands = standing.newest(project.ledger, Series(name, member.key if member else ""))
    version = stands and versions.get(project.ledger, stands.version)
    _room(folder, size := version.size if version else 0)
    _room(config.state, 2 * size)  # the staged file, and the copy of the previous one
    return f"{output} is writable"


def _object(project: Project, name: str) -> list[CheckLine]:
    """An output on S3 is tried in the part of its address that has no date or field."""
    subject, fixed = f"jobs.{name}", (project.config.jobs[name].output or "").partition("{")[0]
    if not addresses.is_s3(fixed) or fixed.count("/") < 3:
        return []
    from lastgood.storage.destinations.s3 import S3Object

    folder = fixed.rpartition("/")[0]
    try:
        with project.lease() as lease:
            weaknesses = S3Object.at(f"{folder}/", project.config.env, project.config.state).weaknesses(lease)
    except _FAULTS as error:
        return [("fault", subject, str(error))]
    return [("ok", subject, f"{folder} is writable"), *(("warning", subject, text) for text in weaknesses)]


def _room(folder: Path, needed: int) -> int:
    if (free := shutil.disk_usage(folder).free) < needed + _ROOM:
        raise Refused(
            f"{folder} has {show_size(free)} free, and a run needs about {show_size(needed + _ROOM)}"
        )
    return free


def _code(project: Project, name: str) -> str:
    config, job = project.config, project.config.jobs[name]
    env, cwd = config.environment(job), config.path(job.cwd)
    if not cwd.is_dir():
        raise Refused(f"cwd: there is no folder {cwd}")
    if preflight.is_posix_shell(job):
        for key in job.shell_texts:
            preflight.require_syntax(job, key, env, cwd)
            preflight.require_program(job, key, env, cwd)
    for reference, python in (
        (job.call, "python" if job.venv else sys.executable),
        (job.validate.call, sys.executable),
    ):
        if reference and (fault := _import(python, reference, config.root, cwd, frozenset(env.items()))):
            raise Refused(f"{reference} cannot be imported: {fault}")
    return f"{job.call} imports" if job.call else ""


@cache
def _import(
    python: str, reference: str, root: Path, cwd: Path, env: frozenset[tuple[str, str]]
) -> str | None:
    given = json.dumps({"call": reference, "root": str(root)}).encode()
    done = subprocess.run(
        [python, guest.__file__], input=given, cwd=cwd, env=dict(env), capture_output=True, timeout=120
    )
    if done.returncode == 0:
        return None
    return done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "it exited"


def _probe(project: Project, name: str) -> str:
    config, probe = project.config, project.config.jobs[name].wait_for
    if not isinstance(probe, Probe):
        return ""
    try:
        sources.require_answer(sources.columns(config, name, probe.sql, config.date_of(name, project.now())))
    except (Failure, UsageError) as error:
        raise Refused(f"wait_for: {error}") from None
    return "the query of wait_for is sound"


def _clients(project: Project, name: str, member: Member | None) -> str:
    """The models that the job needs, and whatever its kind can check."""
    config, job = project.config, project.config.jobs[name]
    for model in kinds.models(job):
        from lastgood.clients.llm.budget import Budget

        Budget(max_cost=job.max_cost).allow(model, config.model(model))
    if member:
        config = preflight.as_member(config, name, member)
    return kinds.of(job).preflight(config, name, config.date_of(name, project.now()))
