"""What must hold between the keys and jobs of a configuration, beyond their types."""

import os
import re
import shlex
from datetime import date
from graphlib import CycleError
from zoneinfo import ZoneInfo, available_timezones

from lastgood.config import fields
from lastgood.config.config import Config
from lastgood.config.judge import JUDGE_OUTPUTS
from lastgood.config.report import report_faults
from lastgood.config.settings import KIND_OF_KEY, Job, Validate
from lastgood.cron import Schedule
from lastgood.errors import suggest
from lastgood.resilience.suffixes import meaning
from lastgood.storage import addresses

_YEAR = 366 * 86400
_TIME_OF_DAY = re.compile(r"\{date:[^}]*%[-_]?[HIMSTRXklsf]")
_SCHEME = re.compile(r"(?i)[a-z][a-z0-9+.-]*://")
_SAMPLE_DAY = date(2027, 11, 23)

Rule = tuple[str, object, str]  # a key, whether the rule is broken, and what to say then


class Mistake(Exception):
    def __init__(self, key: str, text: str) -> None:
        super().__init__(f"{key}: {text}" if key else text)


def check(config: Config) -> None:
    _zone("timezone", config.top.timezone)
    if _SCHEME.match(config.top.state_dir):
        raise Mistake("state_dir", "it must be a folder on this host.")
    _home("state_dir", config.top.state_dir)
    _cron("notify.digest", config.notify.digest)
    database = config.top.database or ""
    if database and not re.match(r"postgres(ql)?(\+psycopg)?://|sqlite:///", database):
        raise Mistake("database", 'expected "postgresql://user:password@host/name".')
    if config.cluster is not None and not database.startswith("postgres"):
        raise Mistake("cluster", 'a cluster needs database = "postgresql://...".')
    if config.cluster is not None and not config.top.timezone:
        raise Mistake("cluster", "a cluster must name its timezone, since its hosts' own may differ.")
    for name, model in config.models.items():
        _reference(config, f"llm.{name}.fallback", "llm", model.fallback)
    for name, job in config.jobs.items():
        _job(config, name, job)
    _chains(config)
    _reports(config)
    _letter_case(config)
    taken = _destinations(config)
    _overlaps(config, taken)
    _offsite(config, taken)


def _zone(key: str, name: str | None) -> None:
    try:
        if name is not None:
            ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        zones = available_timezones()
        cities = {zone.rpartition("/")[2].lower(): zone for zone in sorted(zones)}
        hint = suggest(cities.get(str(name).lower().replace(" ", "_"), str(name)), zones)
        raise Mistake(key, f"{name!r} is not an IANA time zone.{hint}") from None


def _cron(key: str, expression: str | None) -> None:
    try:
        if expression is not None:
            Schedule(expression, ZoneInfo("UTC")).check()
    except ValueError as error:
        raise Mistake(key, str(error)) from None


def _reference(config: Config, key: str, section: str, name: str | None) -> None:
    known = {"llm": [*config.models], "clickhouse": [*config.databases], "db": [*config.dbs]}[section]
    if name and name not in known and f"{section}.{name}" not in config.unusable:
        raise Mistake(key, f"there is no [{section}.{name}].{suggest(name, known)}")


def _job(config: Config, name: str, job: Job) -> None:
    key = f"jobs.{name}"
    if not re.fullmatch(r"\w[\w.-]{0,79}", name) or name.isdigit():
        raise Mistake(key, "a job's name is up to 80 letters, digits, '_', '-' and '.', and not a number.")
    _zone(f"{key}.timezone", job.timezone)
    _cron(f"{key}.schedule", job.schedule)
    for field in ("output", "cwd", "venv"):
        _home(f"{key}.{field}", getattr(job, field))
    _job_references(config, key, job)
    if key in config.unusable:
        return
    _one_kind(key, job)
    for field, broken, text in (
        *_running_rules(job),
        *_output_rules(job),
        *_mode_rules(job),
        *_object_rules(job),
        *_item_rules(job),
    ):
        if broken:
            raise Mistake(f"{key}.{field}", text)


def _reports(config: Config) -> None:
    """After the chains: a dependant's schedule is its root's."""
    for name, job in config.jobs.items():
        if f"jobs.{name}" in config.unusable:
            continue
        for field, broken, text in report_faults(job, config.schedule(name)):
            if broken:
                raise Mistake(f"jobs.{name}.{field}", text)


def _job_references(config: Config, key: str, job: Job) -> None:
    for other in job.after:
        if other not in config.jobs:
            raise Mistake(f"{key}.after", f"there is no job {other!r}.{suggest(other, config.jobs)}")
    for section in ("llm", "clickhouse", "db"):
        if section == "db" or getattr(job, section) != "default":
            _reference(config, f"{key}.{section}", section, getattr(job, section))


def _one_kind(key: str, job: Job) -> None:
    given = job.kind_keys
    if len(given) != 1:
        has = f"; it has {' and '.join(given)}" if given else ""
        raise Mistake(key, f"a job needs exactly one of {', '.join(KIND_OF_KEY)}{has}.")


def _running_rules(job: Job) -> list[Rule]:
    return [
        ("shell", not _words(job.shell), 'expected a program and its options, such as "bash -e".'),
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
    personal = [to for to in (job.deliver.recipients if job.deliver else ()) if fields.is_personal(to)]
    if job.for_each is None:
        return []
    try:
        shared = job.output and not fields.named_in(job.output)
    except ValueError:
        shared = True
    return [
        ("for_each", not job.for_each, "it is empty."),
        ("output", shared, "each member needs its own: put a field in it, such as {id} or {item}."),
        ("deliver.to", any("://" in to for to in personal), "a field can only give a mail address."),
    ]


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


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return []


def _home(key: str, path: str | None) -> None:
    if path and path.startswith("~") and os.path.expanduser(path) == path:  # noqa: PTH111 (Path's raises)
        raise Mistake(key, f"there is no home folder {path.partition('/')[0]}. Did you mean '~/{path[1:]}'?")


def _misnamed(function: str | None) -> bool:
    return function is not None and not re.fullmatch(r"[\w./-]+:[\w.]+", function)


def _chains(config: Config) -> None:
    try:
        upstreams = config.upstreams
    except CycleError as error:
        circle = error.args[1]
        raise Mistake(f"jobs.{circle[0]}.after", f"a cycle: {' -> '.join(circle)}.") from None
    for name, above in upstreams.items():
        roots = sorted(other for other in above if not config.jobs[other].follows)
        if len(roots) > 1 and len({config.schedule(root) for root in roots}) > 1:
            raise Mistake(
                f"jobs.{name}.after",
                f"{' and '.join(roots)} have different schedules or zones. Give it its own schedule.",
            )


def _letter_case(config: Config) -> None:
    """macOS takes two spellings of a name for one folder of the archive."""
    spellings = {name.lower(): name for name in config.jobs}
    for name in config.jobs:
        if (other := spellings[name.lower()]) != name:
            raise Mistake(f"jobs.{name}", f"it differs from {other!r} only in letter case.")


def _destinations(config: Config) -> dict[str, str]:
    """Each destination's real path, with the one job that writes it."""
    taken: dict[str, str] = {}
    for name in config.jobs:
        key = f"jobs.{name}.output"
        try:
            output = config.destination(name, _SAMPLE_DAY)
            path = output and os.path.realpath(config.path(output))
        except (KeyError, IndexError, ValueError, AttributeError, TypeError, RuntimeError):
            raise Mistake(key, "expected a path, which may hold {date} or {date:%Y/%m}.") from None
        if path and taken.setdefault(path, name) != name:
            raise Mistake(key, f"the job {taken[path]!r} has the same destination.")
    return taken


def _offsite(config: Config, taken: dict[str, str]) -> None:
    if config.offsite is None or addresses.is_s3(config.offsite.url):
        return
    _home("offsite.url", config.offsite.url)
    folder = os.path.realpath(config.path(config.offsite.url))
    for path in (os.path.realpath(config.state), *taken):
        if f"{folder}/".startswith(f"{path}/"):
            raise Mistake("offsite.url", f"it lies inside {path}. Name a folder on another disk.")


def _overlaps(config: Config, taken: dict[str, str]) -> None:
    state, file = os.path.realpath(config.state), os.path.realpath(config.file)
    for path, name in taken.items():
        key, inside = f"jobs.{name}.output", path.rstrip("/") + "/"
        if f"{path}/".startswith(f"{state}/") or any(f"{own}/".startswith(inside) for own in (state, file)):
            raise Mistake(key, "it would replace this file or the state folder.")
        parent = path
        while parent := parent.rpartition("/")[0]:
            if parent in taken:
                raise Mistake(key, f"it lies inside the output of the job {taken[parent]!r}.")
