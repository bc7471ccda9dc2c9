"""What `check`, `status` and `run` say of a cluster."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from lastgood import __version__
from lastgood.cluster import members, probe
from lastgood.config.config import Config
from lastgood.daemon.loop import TICK
from lastgood.runner.preflight import CheckLine
from lastgood.runner.project import Project
from lastgood.storage.ledger import runs
from lastgood.storage.ledger.members import Member


def preflight(project: Project) -> list[CheckLine]:
    if project.config.cluster is None:
        return []
    found = _settled(project)
    findings = [("warning", "cluster", text) for text in _unserved(_queues(project.config), found)]
    if not found:
        return [*findings, ("warning", "shared folder", "Not verified: start the workers, and check again.")]
    return [*findings, *_sharing(project, found), *_agreement(project.config, found)]


def _settled(project: Project) -> list[Member]:
    """The daemons and workers, once they have had time to reload a file that was just saved."""
    deadline = time.monotonic() + 2 * TICK
    while True:
        found = [member for member in members.reporting(project) if member.facts.role != "command"]
        if {one.facts.digest for one in found} <= {project.config.digest} or time.monotonic() > deadline:
            return found
        time.sleep(0.2)


def awaited(project: Project, owner: str) -> Iterator[str]:
    """Why a foreground command's runs will not start: it leaves those that name a queue to its workers."""
    jobs = project.config.jobs
    queues = {jobs[run.job].queue for run in runs.reserved(project.ledger, owner) if run.job in jobs}
    return _unserved(queues - {"default"}, members.reporting(project))


def _queues(config: Config) -> set[str]:
    return {job.queue for job in config.jobs.values()}


def _unserved(queues: set[str], found: Sequence[Member]) -> Iterator[str]:
    for queue in sorted(queues.difference(*(member.facts.queues for member in found))):
        start = "lastgood worker"
        if queue != "default":
            start += f" --queue {queue}"
        yield f"No worker takes the queue {queue!r}, so its runs wait. Start one: {start}"


def summary(project: Project) -> Iterator[str]:
    found, hosts = members.reporting(project), dict[str, list[str]]()
    for facts in (member.facts for member in found):
        stale = "" if facts.digest == project.config.digest else " (another configuration)"
        for queue in facts.queues:
            hosts.setdefault(queue, []).append(facts.host + stale)
    for queue, names in sorted(hosts.items()):
        yield f"Workers on the queue {queue!r}: {', '.join(sorted(names))}."
    yield from _unserved(_queues(project.config), found)


def _sharing(project: Project, found: Sequence[Member]) -> list[CheckLine]:
    keys, faults = [member.key for member in found], []
    try:
        answers = probe.ask(project, _folders(project.config), keys, min(10, members.dead_after(project)))
    except OSError as error:
        folder = Path(error.filename).parent
        return [("fault", "shared folder", f"This host cannot write to {folder}: {error.strerror}.")]
    for member in found:
        who = members.describe(member.facts)
        if member.key not in answers:
            faults.append(("warning", "shared folder", f"Not verified for {who}, which did not answer."))
        elif unseen := answers[member.key]:
            folders = ", ".join(str(project.config.path(folder)) for folder in unseen)
            faults.append(("fault", "shared folder", f"Not shared with {who}: {folders}."))
    hosts = ", ".join(sorted({member.facts.host for member in found}))
    return faults or [
        ("ok", "shared folder", f"A new file in the state and destination folders is seen on {hosts}.")
    ]


def _folders(config: Config) -> list[str]:
    """The nearest existing folder above each destination. A probe inside an output would count as an edit."""
    found = set()
    for output in filter(None, (job.output for job in config.jobs.values())):
        found.add(str(next(one for one in Path(output).parents if config.path(str(one)).is_dir())))
    return sorted(found)


def _agreement(config: Config, found: Sequence[Member]) -> list[CheckLine]:
    faults = []
    for member in found:
        who, version = members.describe(member.facts), member.facts.version
        if member.facts.digest != config.digest:
            faults.append(("fault", "hosts", f"{config.file.name} differs from what {who} has loaded."))
        if version != __version__:
            faults.append(("fault", "hosts", f"This is lastgood {__version__}, and {who} is {version}."))
    return faults or [("ok", "hosts", "Every daemon and worker has this configuration and this version.")]
