"""The table of job kinds. It is light to import: each kind's code loads when it is first used.

The keys of lastgood.toml that select a kind are declared beside the others, in config/settings.py.
"""

from collections.abc import Callable
from datetime import date
from typing import TYPE_CHECKING

from msgspec import Struct

from lastgood.config.config import Config
from lastgood.config.settings import Job
from lastgood.errors import Refused
from lastgood.jobs import preload

if TYPE_CHECKING:
    from lastgood.jobs.context import Run


def _nothing_to_check(config: Config, name: str, day: date) -> str:
    return ""


def _no_models(job: Job) -> list[str]:
    return []


class Kind(Struct, frozen=True):
    name: str
    # Writes run.output, in the attempt's own Python process.
    produce: Callable[["Run"], None]
    # Raises what would stop the named job on that day, or says what it found sound.
    preflight: Callable[[Config, str, date], str] = _nothing_to_check
    # The part of the preflight that needs only the project's files, for `check --offline`.
    offline: Callable[[Config, str, date], str] = _nothing_to_check
    # The [llm.NAME] tables that the job is sure to need.
    models: Callable[[Job], list[str]] = _no_models
    # Whether the job is given a copy of its last good output.
    reads_previous: bool = True
    uses_database: bool = False
    # Loads its libraries in a worker, ahead of the forks.
    preload: Callable[[Config, Job], None] | None = None


def of(job: Job) -> Kind:
    return _BY_NAME[job.kind]


def models(job: Job) -> list[str]:
    """The models that a job needs: to make its output, and for validate.judge to check it."""
    found = of(job).models(job)
    if gate := job.validate.judge:
        found.append(gate.llm or job.llm)
    return found


def _produce_command(run: "Run") -> None:
    raise TypeError("a command runs in a shell, not in a Python process")


def _produce_call(run: "Run") -> None:
    from lastgood.jobs import call

    assert run.settings.call
    call.produce(run.settings.call, run.config.root, run)


def _produce_prompt(run: "Run") -> None:
    from lastgood.jobs.prompt import produce

    produce(run)


def _check_prompt(config: Config, name: str, day: date) -> str:
    from lastgood.jobs.prompt import template_faults

    if faults := template_faults(config.jobs[name]):
        raise Refused("\n".join(faults))
    return ""


def _prompt_models(job: Job) -> list[str]:
    return [job.llm]


def _produce_report(run: "Run") -> None:
    from lastgood.jobs.report.produce import produce

    produce(run)


def _check_report(config: Config, name: str, day: date) -> str:
    from lastgood.jobs.report.preflight import preflight

    if faults := preflight(config, name, day):
        raise Refused("\n".join(faults))
    if any(not query.ask for query in config.jobs[name].report_queries):
        return "its queries are sound"
    return ""


def _check_report_files(config: Config, name: str, day: date) -> str:
    from lastgood.jobs.report.preflight import read_files

    _, faults = read_files(config, name)
    if faults:
        raise Refused("\n".join(faults))
    return ""


def _report_models(job: Job) -> list[str]:
    models = [query.llm or job.llm for query in job.report_queries if query.ask]
    if job.summary:
        models.append(job.summary_llm or job.llm)
    return models


def _produce_judge(run: "Run") -> None:
    from lastgood.jobs.judge.produce import produce

    produce(run)


def _check_judge(config: Config, name: str, day: date) -> str:
    from lastgood.jobs.judge.preflight import preflight

    return preflight(config, name, day)


def _check_judge_file(config: Config, name: str, day: date) -> str:
    judging = config.jobs[name].judge
    assert judging
    if judging.sql:
        return ""
    return _check_judge(config, name, day)


def _judge_models(job: Job) -> list[str]:
    assert job.judge
    return [job.judge.llm or job.llm]


KINDS = (
    Kind("command", _produce_command),
    Kind("call", _produce_call),
    Kind("prompt", _produce_prompt, _check_prompt, _check_prompt, _prompt_models, preload=preload.prompt),
    Kind(
        "report",
        _produce_report,
        _check_report,
        _check_report_files,
        _report_models,
        reads_previous=False,
        uses_database=True,
        preload=preload.report,
    ),
    Kind(
        "judge",
        _produce_judge,
        _check_judge,
        _check_judge_file,
        _judge_models,
        reads_previous=False,
        uses_database=True,
        preload=preload.judge,
    ),
)
_BY_NAME = {kind.name: kind for kind in KINDS}
