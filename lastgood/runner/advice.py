"""What a person is told after a failure: what is safe, and what to do."""

import json
import shlex

from lastgood.config.config import Config
from lastgood.resilience.errors.verdict import Failure
from lastgood.runner import archives
from lastgood.runner.project import Project
from lastgood.series import Series
from lastgood.storage.ledger import standing, versions
from lastgood.storage.ledger.rows import RunRow


def after_failure(project: Project, run: RunRow) -> str:
    return f"{what_stands(project, run.series)} {how_to_rerun(project.config, run)}".strip()


def what_stands(project: Project, series: Series) -> str:
    """A sentence on the series' destination, or nothing if it has none yet."""
    stands = standing.newest(project.ledger, series)
    version = versions.get(project.ledger, stands.version) if stands else None
    if not stands or not version or series.job not in project.config.jobs:
        return ""
    try:
        as_left = version.valid and archives.untouched(project, stands)
    except Failure:
        as_left = False
    except OSError:
        return f"{stands.output} cannot be read just now. The archive has version {version.id}."
    if not as_left:
        return f"Something else changed {stands.output}. To undo that: lastgood restore {series}."
    if version.origin == "found":
        return f"{stands.output} still holds what was found there."
    return f"{stands.output} still holds the version of {project.config.date_of(series.job, version.slot)}."


def how_to_rerun(config: Config, run: RunRow) -> str:
    if run.trigger == "proposal":  # a plain rerun would lose the parameters that were approved
        params = shlex.quote(json.dumps(run.options.params))
        return f"To ask again: lastgood propose {run.series} --why retry --params {params}"
    if run.trigger == "trial":
        return ""
    command = f"lastgood run {shlex.quote(str(run.series))}"
    if run.job in config.jobs:
        if _needs_date(config, run):
            command += f" --date {run.date}"
        if config.jobs[run.job].once and run.attempts:
            command += " --force"
    return f"Rerun: {command}"


def _needs_date(config: Config, run: RunRow) -> bool:
    """Whether a plain `run` could mean another slot, or leave a dependant without its other upstreams."""
    if config.schedule(run.job) or run.trigger == "backfill":
        return True
    return any(len(config.jobs[dependant].after) > 1 for dependant in config.dependants[run.job])
