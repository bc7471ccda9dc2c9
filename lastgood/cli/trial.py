"""`run --output`: a trial whose output is copied to a place of the person's choice."""

from pathlib import Path

from lastgood import operations
from lastgood.cli.attend import attend
from lastgood.cli.base import App
from lastgood.errors import UsageError
from lastgood.review.runs import output_of
from lastgood.runner.queue.enqueue import Request
from lastgood.series import named
from lastgood.storage import content
from lastgood.storage.ledger import runs, standing


def attend_trial(app: App, wanted: Request, owner: str, target: Path) -> int:
    project, target = app.project, target.expanduser().absolute()
    series = named(wanted.jobs[0])
    if len(wanted.jobs) > 1 or (app.config.jobs[series.job].for_each and not series.member):
        raise UsageError("--output takes one job, or one member of a for_each job.")
    _require_free(app, target)
    queued = operations.run(project, wanted, owner).runs
    status = attend(app, owner, queued, wanted.jobs)
    tried = runs.owned(project.ledger, owner, since=queued[0])[-1]
    if tried.status == "succeeded" and (made := output_of(project, tried)):
        target.parent.mkdir(parents=True, exist_ok=True)
        content.copy(Path(made), target)
        app.line(f"Copied to {target}")
    return status


def _require_free(app: App, target: Path) -> None:
    """The copy must not land on a job's output, the configuration or the state folder."""
    config, real = app.config, target.resolve()
    if target.is_dir():
        raise UsageError(f"{target} is a folder. Name a path for the output itself.")
    outputs = standing.outputs(app.project.ledger)
    outputs += [config.destination(job, config.date_of(job, app.project.now())) or "" for job in config.jobs]
    for place in (config.file, *config.included, config.state, *map(config.path, filter(None, outputs))):
        if real.is_relative_to(place.resolve()):
            raise UsageError(f"--output cannot be {place}, which lastgood looks after. Name another path.")
