"""Changes of state become notices, in the transaction that makes them. A separate step sends them."""

from sqlalchemy import Connection, insert

from lastgood.runner.project import Project
from lastgood.storage.schema import notices


def post(
    project: Project,
    db: Connection,
    kind: str,
    text: str = "",
    job: str | None = None,
    run: int | None = None,
    decision: int | None = None,
) -> None:
    """`kind`: started, succeeded, shelved, failed, held, decided, missed, config or preflight."""
    config, settings = project.config, project.config.jobs.get(job or "")
    if config.telegram or config.notify.urls or (settings and (settings.heartbeat or settings.deliver)):
        values = {"kind": kind, "text": project.mask(text), "job": job, "run": run, "decision": decision}
        db.execute(insert(notices), {**values, "created_at": project.now()})
