"""lastgood beside DBOS, Prefect and Dagster: each on SQLite, on loopback, with its telemetry off."""

import os
import shutil
import statistics
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress

from benchmarks import rig

NAMES = ("lastgood", "dbos", "prefect", "dagster")
NEVER = "0 2 29 2 *"
RUN = {
    "lastgood": "lastgood run job0",
    "dbos": "python on_dbos.py run",
    "prefect": "python on_prefect.py run",
    "dagster": "dagster job execute -f on_dagster.py -j job",
}
STATUS = {
    "lastgood": "lastgood status",
    "dbos": "dbos workflow list -s sqlite:///dbos.sqlite",
    "prefect": "prefect flow-run ls",
    "dagster": "dagster run list",
}
SERVE = {
    "lastgood": "lastgood serve",
    "dbos": "python on_dbos.py serve",
    "prefect": "python on_prefect.py serve",
    "dagster": "dagster-daemon run -f on_dagster.py",
}
_DAGSTER = """\
telemetry: {enabled: false}
run_queue: {max_concurrent_runs: 4, dequeue_interval_seconds: %d}
"""


class Project:
    """One runner's folder, with the trivial job `burst` times over on one schedule."""

    def __init__(self, name, schedule=NEVER, burst=1):
        self.name, self.folder, self.port = name, rig.fresh(name), rig.free_port()
        shutil.copytree(rig.ROOT / "benchmarks/peers", self.folder, dirs_exist_ok=True)
        (self.folder / "marks").touch()
        (self.folder / "dagster.yaml").write_text(_DAGSTER % (1 if burst > 1 else 5))  # 5 s is its default
        jobs = [f'job{number}.output = "out/{number}.json"' for number in range(burst)]
        head = ['timezone = "UTC"', "[defaults]", 'call = "work:mark"', f'schedule = "{schedule}"', "[jobs]"]
        (self.folder / "lastgood.toml").write_text("\n".join([*head, *jobs]))
        self.env = os.environ | {
            "PATH": f"{rig.HOME / name / 'bin'}:{os.environ['PATH']}",
            "MARKS": str(self.folder / "marks"),
            "SCHEDULE": schedule,
            "BURST": str(burst),
            "DO_NOT_TRACK": "1",
            "DAGSTER_HOME": str(self.folder),
            "DAGSTER_DISABLE_TELEMETRY": "1",
            "PREFECT_HOME": str(self.folder / "prefect"),
            "PREFECT_API_URL": f"http://127.0.0.1:{self.port}/api",
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
            "PREFECT_SERVER_UI_ENABLED": "false",
            "PREFECT_RUNNER_POLL_FREQUENCY": "1" if burst > 1 else "10",  # 10 s is its default
        }

    def seconds(self, command):
        return rig.seconds(command.split(), cwd=self.folder, env=self.env)

    def marks(self):
        return [float(line) for line in (self.folder / "marks").read_text().split()]

    @contextmanager
    def up(self, daemon=True):
        """Its processes. Prefect needs its server for everything."""
        with ExitStack() as stack:

            def start(command):
                return stack.enter_context(rig.running(command.split(), self.folder, env=self.env))

            started = []
            if self.name == "prefect":
                started.append(start(f"prefect server start --host 127.0.0.1 --port {self.port}"))
                rig.until(self._answers)
            yield [*started, start(SERVE[self.name])] if daemon else started

    def _answers(self):
        with suppress(OSError):
            return urllib.request.urlopen(f"http://127.0.0.1:{self.port}/api/health", timeout=5)


def show(title, figures, unit, more_is_better=False):
    ours, others = figures["lastgood"], {name: figures[name] for name in figures if name != "lastgood"}
    ratios = {name: (ours / one if more_is_better else one / ours) for name, one in others.items()}
    peers = ", ".join(f"{name} {others[name]:.3g} ({ratios[name]:.1f}x)" for name in others)
    print(f"{title}, {unit}: lastgood {ours:.3g}; {peers}", flush=True)


def commands():
    found = {"Manual run": {}, "Status": {}, "--help": {}}
    for name in NAMES:
        project = Project(name)
        with project.up(daemon=False):
            for title, command in zip(found, (RUN[name], STATUS[name], f"{name} --help"), strict=True):
                found[title][name] = project.seconds(command)
        assert len(project.marks()) == 8
    for title, figures in found.items():
        show(title, figures, "s")


def throughput():
    """From the first job's start to the last one's, four at a time, so that no peer pays for its polling."""
    rates = {}
    for name, burst in (("lastgood", 1000), ("prefect", 16), ("dagster", 16)):
        project = Project(name, NEVER if name == "prefect" else "* * * * *", burst)
        with project.up():
            if name == "prefect":
                rig.until(lambda p=project: "polling" in (p.folder / "processes.log").read_text())
                command = ["python", "on_prefect.py", "burst", str(burst)]
                subprocess.run(command, cwd=project.folder, env=project.env, check=True)
            rig.until(lambda p=project, n=burst: len(p.marks()) >= n)
        starts = sorted(project.marks())[:burst]
        rates[name] = (burst - 4) / (starts[-1] - starts[3])  # the first four start together
    show("Isolated, recorded runs", rates, "a second", more_is_better=True)


def idle(span=90):
    with ExitStack() as stack:
        trees = {name: stack.enter_context(Project(name).up()) for name in NAMES}
        time.sleep(40)  # start-up is over
        before = {name: rig.cpu_seconds(processes) for name, processes in trees.items()}
        samples = {name: [] for name in NAMES}
        end = time.monotonic() + span
        while time.monotonic() < end:
            time.sleep(5)
            for name, processes in trees.items():
                samples[name].append(rig.mebibytes(processes))
        spent = time.monotonic() - end + span
        used = {name: 100 * (rig.cpu_seconds(trees[name]) - before[name]) / spent for name in NAMES}
    show("Idle memory", {name: statistics.median(sizes) for name, sizes in samples.items()}, "MiB")
    show("Idle CPU", used, "% of a core")


def delay(slots=4):
    """Each runs once a minute, at its own second. lastgood's worker has gone by then, as it has at night."""
    second = {"lastgood": 35, "dbos": 45, "dagster": 0}
    projects = {name: Project(name, f"{at or ''} * * * * *".strip()) for name, at in second.items()}
    with ExitStack() as stack:
        for project in projects.values():
            stack.enter_context(project.up())
        warm = time.time() + 15
        rig.until(lambda: all(sum(at > warm for at in one.marks()) >= slots for one in projects.values()))
    late = {
        name: [(at - second[name]) % 60 for at in one.marks() if at > warm] for name, one in projects.items()
    }
    show("Slot to job start", {name: statistics.median(delays) for name, delays in late.items()}, "s")


def main(parts=()):
    for name in NAMES:
        rig.install(name)
    for part in (commands, throughput, idle, delay):
        if not parts or part.__name__ in parts:
            part()


if __name__ == "__main__":
    main(sys.argv[1:])
