"""What `lastgood check` can tell of a judge job without asking the model."""

from datetime import date
from itertools import islice

from lastgood.config.config import Config
from lastgood.jobs import sources
from lastgood.jobs.judge.items import file_rows
from lastgood.jobs.judge.prompt import check_columns


def preflight(config: Config, name: str, day: date) -> str:
    """Raises if the input is faulty, or lacks a column that the judge names."""
    job = config.jobs[name]
    assert job.judge
    if job.judge.sql:
        check_columns(job.judge, sources.columns(config, name, job.judge.sql, day))
        return "its query is sound"
    file = str(job.judge.input).format(date=day)
    if not config.path(file).exists():  # another job may bring it tonight
        return f"{file} does not exist yet"
    if rows := list(islice(file_rows(config.path(file), file, job.judge.encoding), 10_000)):
        check_columns(job.judge, {column: None for row in rows for column in row})
    return f"{file} can be read"
