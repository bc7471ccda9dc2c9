"""What must hold between the keys and jobs of a configuration, beyond their types."""

import re
import shlex
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import date
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from msgspec import structs

from lastgood.config import chains, fields, limits, places
from lastgood.config.config import Config
from lastgood.config.judge import JUDGE_OUTPUTS
from lastgood.config.mistakes import Mistake, Rule, in_job
from lastgood.config.report import report_faults
from lastgood.config.settings import KIND_OF_KEY, Job, Validate
from lastgood.cron import Schedule
from lastgood.errors import suggest
from lastgood.resilience.suffixes import meaning
from lastgood.storage import addresses

_YEAR = 366 * 86400
_TIME_OF_DAY = re.compile(r"\{date:[^}]*%[-_]?[HIMSTRXklsf]")
_SCHEME = re.compile(r"(?i)[a-z][a-z0-9+.-]*://")
_FILE_IN_SHELL = re.compile(r"(?<![\\$])\$\{file:[/~.]")  # bash would give an empty text


def mistakes(config: Config, partial: Collection[str]) -> Iterator[Mistake]:
    """`partial` names the jobs that lost a key to an earlier mistake, and has "" if the top keys did.

    The rules that would only complain of that loss are skipped.
    """
    for key, broken, text in _project_rules(config, "" in partial):
        if broken:
            yield Mistake(key, text)
    for name, job in config.jobs.items():
        for field, broken, text in _job_rules(config, name, job, name in partial):
            if broken:
                yield in_job(name, field, text)
    yield from chains.cycles(config.jobs)
    sound = sound_part(config)
    yield from chains.mistakes(sound, partial)
    yield from _reports(config, sound, partial)
    yield from _letter_case(config)
    yield from places.mistakes(config)


def sound_part(config: Config) -> Config:
    """Without the jobs whose slots cannot be told, because of a mistake of their own or of an upstream."""
    timed = {
        name: job
        for name, job in config.jobs.items()
        if not _zone_fault(job.timezone) and not _cron_fault(job.schedule)
    }
    top = config.top
    if _zone_fault(top.timezone):
        top = structs.replace(top, timezone="UTC")
    return replace(config, top=top, jobs=chains.whole(timed))


def _rule(key: str, fault: str) -> Rule:
    """A rule that is broken if there is a fault to tell of."""
    return key, fault, fault


def _project_rules(config: Config, partial: bool) -> Iterator[Rule]:
    top, database = config.top, config.top.database or ""
    yield _rule("timezone", _zone_fault(top.timezone))
    yield "state_dir", _SCHEME.match(top.state_dir), "it must be a folder on this host."
    yield _rule("state_dir", places.path_fault(top.state_dir))
    yield _rule("notify.digest", _cron_fault(config.notify.digest))
    known = re.match(r"postgres(ql)?(\+psycopg)?://|sqlite:///", database)
    yield "database", database and not known, 'expected "postgresql://user:password@host/name".'
    if config.cluster is not None and not partial:
        yield "cluster", not database.startswith("postgres"), 'a cluster needs database = "postgresql://...".'
        yield (
            "cluster",
            not top.timezone,
            "a cluster must name its timezone, since its hosts' own may differ.",
        )
    for name, model in config.models.items():
        yield _rule(f"llm.{name}.fallback", _reference_fault(config, "llm", model.fallback))


@cache
def _zone_fault(name: str | None) -> str:
    try:
        if name is not None:
            ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        zones = available_timezones()
        cities = {zone.rpartition("/")[2].lower(): zone for zone in sorted(zones)}
        hint = suggest(cities.get(str(name).lower().replace(" ", "_"), str(name)), zones)
        return f"{name!r} is not an IANA time zone.{hint}"
    return ""


@cache
def _cron_fault(expression: str | None) -> str:
    try:
        if expression is not None:
            Schedule(expression, ZoneInfo("UTC")).check()
    except ValueError as error:
        return str(error)
    return ""


def _reference_fault(config: Config, section: str, name: str | None) -> str:
    known = {"llm": [*config.models], "clickhouse": [*config.databases], "db": [*config.dbs]}[section]
    if name and name not in known and f"{section}.{name}" not in config.unusable:
        return f"there is no [{section}.{name}].{suggest(name, known)}"
    return ""


def _job_rules(config: Config, name: str, job: Job, partial: bool) -> Iterator[Rule]:
    misnamed = not re.fullmatch(r"\w[\w.-]{0,79}", name) or name.isdigit()
    yield "", misnamed, "a job's name is up to 80 letters, digits, '_', '-' and '.', and not a number."
    yield _rule("timezone", _zone_fault(job.timezone))
    yield _rule("schedule", _cron_fault(job.schedule))
    for field in ("output", "cwd", "venv"):
        yield _rule(field, places.path_fault(getattr(job, field)))
    yield from _job_references(config, job)
    yield from _shell_rules(job)
    given = job.kind_keys
    if len(given) != 1:
        has = f"; it has {' and '.join(given)}" if given else ""
        key_was_lost = partial and not given
        yield "", not key_was_lost, f"a job needs exactly one of {', '.join(KIND_OF_KEY)}{has}."
        return
    yield from _running_rules(job)
    if not partial:
        yield from (*_output_rules(job), *_mode_rules(job), *_object_rules(job), *_item_rules(job))


def _reports(config: Config, sound: Config, partial: Collection[str]) -> Iterator[Mistake]:
    for name, job in config.jobs.items():
        if name in partial or len(job.kind_keys) != 1:
            continue
        for field, broken, text in report_faults(job, sound.schedule(name) if name in sound.jobs else None):
            if broken:
                yield in_job(name, field, text)
            if broken and field == "output":  # the other rules depend on its format
                break


def _job_references(config: Config, job: Job) -> Iterator[Rule]:
    for other in job.after:
        if other not in config.jobs:
            yield _rule("after", f"there is no job {other!r}.{suggest(other, config.jobs)}")
    for section in ("llm", "clickhouse", "db"):
        name = getattr(job, section)
        if section == "db" or name != "default":  # every job has these defaults, also one that uses neither
            yield _rule(section, _reference_fault(config, section, name))


def _shell_rules(job: Job) -> Iterator[Rule]:
    """The text, variables and parameters of a command must be fit to start a shell with."""
    if not job.shell_texts:
        return
    for key, text in job.shell_texts.items():
        excess = limits.too_long(text)
        yield key, excess, f"it has {excess}. Put it in a script."
        yield key, "\0" in text, "shell text cannot hold a NUL character."
        yield key, _FILE_IN_SHELL.search(text), "shell text is left as typed. Put ${file:...} in env."
    for name, value in job.env.items():
        excess = limits.too_long(f"{name}={value}")
        yield f"env.{name}", excess, f"it has {excess}. Put it in a file, and pass its path."
    fault = limits.parameters_fault(job.params)
    yield "params", fault, f"{fault}."


def _running_rules(job: Job) -> list[Rule]:
    return [
        ("shell", not _names_a_program(job.shell), 'expected a program and its options, such as "bash -e".'),
        ("env", any("=" in name for name in job.env), "a variable's name cannot hold '='."),
        ("call", _misnamed(job.call), 'expected "module:function".'),
        ("validate.call", _misnamed(job.validate.call), 'expected "module:function".'),
        ("venv", job.venv and not job.own_code, "it applies to a command or a call."),
        ("timeout", job.timeout <= 0, 'it must be above zero, or "none".'),
        ("retry_delay", job.retry_delay + job.retry_jitter > _YEAR, "it must be under a year."),
    ]


def _output_rules(job: Job) -> list[Rule]:
    output = job.output or ""
    return [
        ("output", not output and not job.own_code, f"a {job.kind} job needs an output."),
        ("output", job.folder_output and not job.own_code, "only a command or a call can fill a folder."),
        (
            "output",
            _SCHEME.match(output) and not addresses.is_s3(output),
            "it must be a path or s3://bucket/name. To reach another service, upload in a dependant.",
        ),
        ("validate", job.validate != Validate() and not output, "there is no output to validate."),
        ("output", job.output == "", "it is empty."),
        ("output", _TIME_OF_DAY.search(output), "{date} has no time of day. Leave the time out."),
        (
            "output",
            job.judge and meaning(output).plain not in JUDGE_OUTPUTS,
            "a judge writes .jsonl, .csv or .html.",
        ),
        ("approval", job.approval == "publish" and not output, "there is no output to publish."),
        (
            "keep_outputs",
            job.keep_outputs and "{" not in output,
            "it applies to an output that holds {date}.",
        ),
    ]


def _item_rules(job: Job) -> list[Rule]:
    if job.for_each is None:
        return []
    recipients = job.deliver.recipients if job.deliver else ()
    personal = [to for to in recipients if fields.is_personal(to)]
    try:
        shared = job.output and not fields.named_in(job.output)
    except ValueError:
        shared = True
    return [
        ("for_each", not job.for_each, "it is empty."),
        ("for_each", not _is_dated_path(job.for_each), "expected a path, which may hold {date}."),
        ("output", shared, "each member needs its own: put a field in it, such as {id} or {item}."),
        ("deliver.to", any("://" in to for to in personal), "a field can only give a mail address."),
    ]


def _is_dated_path(source: object) -> bool:
    """True of a list or a query too."""
    try:
        return not isinstance(source, str) or not places.path_fault(source.format(date=date.min))
    except (LookupError, ValueError, AttributeError, TypeError):
        return False


def _mode_rules(job: Job) -> list[Rule]:
    if job.in_place:
        return [
            ("in_place", not (job.output and job.own_code), "it needs command or call, and output."),
            ("in_place", job.append, "a job is in_place or append, not both."),
        ]
    if job.append:
        output = meaning(job.output or "")
        return [
            ("append", not job.output or job.folder_output, "it needs a file as its output."),
            ("append", not output.joinable, f"{output.suffix.lower()} files cannot be joined."),
        ]
    return []


def _object_rules(job: Job) -> list[Rule]:
    if not job.output or not addresses.is_s3(job.output):
        return []
    try:
        _, key = addresses.split(re.sub(r"\{[^}]*\}", "field", job.output))
    except ValueError as error:
        return [("output", True, str(error))]
    return [
        ("output", not key or job.folder_output, "on S3 it is one object: name it. Pack a folder with tar."),
        ("in_place", job.in_place, "an object on S3 cannot be written in place. Write to $LASTGOOD_OUTPUT."),
    ]


@cache
def _names_a_program(shell: str) -> bool:
    try:
        return bool(shlex.split(shell))
    except ValueError:
        return False


def _misnamed(function: str | None) -> bool:
    return function is not None and not re.fullmatch(r"[\w./-]+:[\w.]+", function)


def _letter_case(config: Config) -> Iterator[Mistake]:
    """macOS takes two spellings of a name for one folder of the archive."""
    spellings = {name.lower(): name for name in config.jobs}
    for name in config.jobs:
        if (other := spellings[name.lower()]) != name:
            yield in_job(name, "", f"it differs from {other!r} only in letter case.")
