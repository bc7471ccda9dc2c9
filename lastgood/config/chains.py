"""What must hold of the jobs that `after` joins. Each check takes time in step with their number."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from lastgood.config.config import Config
from lastgood.config.limits import MAX_CHAIN
from lastgood.config.mistakes import Mistake, in_job
from lastgood.config.settings import Job


def cycles(jobs: Mapping[str, Job]) -> Iterator[Mistake]:
    graph = {name: job.after for name, job in jobs.items()}
    while True:
        try:
            return TopologicalSorter(graph).prepare()
        except CycleError as error:
            circle = error.args[1]
        yield in_job(circle[0], "after", f"a cycle: {' -> '.join(circle)}.")
        graph |= dict.fromkeys(circle, ())


def whole(jobs: Mapping[str, Job]) -> dict[str, Job]:
    """The jobs whose upstreams, however far up, all exist and form no cycle."""
    sorter = TopologicalSorter({name: job.after for name, job in jobs.items()})
    with suppress(CycleError):  # it still gives the jobs that no cycle holds up
        sorter.prepare()
    reached: set[str] = set()
    while ready := jobs.keys() & sorter.get_ready():
        reached |= ready
        sorter.done(*ready)
    return {name: job for name, job in jobs.items() if name in reached}


def mistakes(config: Config, partial: Collection[str]) -> Iterator[Mistake]:
    lengths: dict[str, int] = {}
    for name in config.order:
        follows = config.jobs[name].follows
        lengths[name] = 1 + max((lengths[upstream] for upstream in follows), default=0)
        if lengths[name] == MAX_CHAIN + 1:
            text = f"its chain is over the limit of {MAX_CHAIN} jobs in a row. For many alike, use for_each."
            yield in_job(name, "after", text)
        roots = sorted({config.roots[upstream] for upstream in follows})
        if len(roots) < 2 or any(job in partial for job in (name, *roots)):
            continue
        if len({config.schedule(root) for root in roots}) > 1:
            text = f"{' and '.join(roots)} have different schedules or zones. Give it its own schedule."
            yield in_job(name, "after", text)
