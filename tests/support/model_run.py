"""A Run for one job over scripted models, with no runner: it keeps what it sends and never sleeps."""

from datetime import UTC, datetime

from lastgood.config.config import Config
from lastgood.config.settings import Job
from lastgood.jobs.context import Run

SLOT = datetime(2027, 3, 2, 2, tzinfo=UTC)


def model_run(folder, models, **job):
    """`models` is one Model or a dict of them. The run has `.sent` and `.slept`."""
    models = models if isinstance(models, dict) else {"default": models}
    settings = Job(**{"prompt": "Report.", "output": "out.md"} | job)
    config = Config(folder / "lastgood.toml", jobs={"job": settings}, models=models)
    sent, slept = [], []
    run = Run(
        1, 1, "job", SLOT, SLOT.date(), folder / settings.output, config, send=sent.append, sleep=slept.append
    )
    run.sent, run.slept = sent, slept
    return run


def sent(run, kind):
    return [message[kind] for message in run.sent if kind in message]
