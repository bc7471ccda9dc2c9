"""Run a job, or a check of its output, in a process of its own."""

import errno
import json
import os
import pickle
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import structs

from lastgood.config import limits
from lastgood.jobs import guest, kinds
from lastgood.jobs.context import Run
from lastgood.logs import one_line
from lastgood.resilience.errors.verdict import Failure, Fatal, overruled
from lastgood.runner.claim import Claim
from lastgood.runner.process import preloading, processes
from lastgood.runner.process.capture import AttemptLog
from lastgood.runner.process.listener import Ended
from lastgood.runner.process.supervise import Pipes, Start, Supervisor
from lastgood.storage.ledger.rows import Notes
from lastgood.units import count

_FOR_A_GUEST = "id attempt job slot date output previous inputs params complaint wants_result"
_PYTHON_PRINTS_DATA = r"(?:python|\.py\b)(?:\\\n|[^;&\n]){0,1000}?>\W{0,5}LASTGOOD_OUTPUT"
_ONLY_A_MESSAGE = 16_384  # bytes; a larger output is data, and is not quoted


def context(claim: Claim, output: Path) -> Run:
    """The least that a process of this run is given."""
    run, config = claim.run, claim.project.config
    return Run(
        id=run.id,
        attempt=run.attempts,
        job=run.job,
        slot=run.slot.astimezone(config.zone(run.job)),
        date=run.date,
        output=output,
        config=config,
        params=claim.job.params | run.options.params,
        retries=run.options.retries,
    )


def produce(claim: Claim, run: Run) -> Notes:
    """Have the job fill `run.output`. Returns what it said about that."""
    job, attempt = claim.job, Attempt(claim, run)
    if job.command:
        ended = attempt.command(job.command)
    elif job.call and job.venv:
        ended = attempt.guest(job.call)
    else:
        preloading.for_attempt(claim)
        ended = attempt.python(kinds.of(job).produce)
    if ended.notes.doubts and not job.output:
        text = f"run.hold({ended.notes.doubts[0]!r}) has no output to hold. For an action, use run.propose"
        raise Fatal(text, reason="config")
    return structs.replace(ended.notes, doubts=tuple(map(one_line, ended.notes.doubts)))


class Attempt:
    """Starts processes with the run's environment, and watches each to its end."""

    def __init__(self, claim: Claim, run: Run, log: AttemptLog | None = None) -> None:
        self.run, self.log = run, log or claim.log
        self._claim, self._job, self._config = claim, claim.job, claim.project.config

    def shell(
        self, text: str, *arguments: str, stdin: str | None = None, timeout: float | None = None
    ) -> Ended:
        if fault := limits.parameters_fault(self.run.params):
            raise Fatal(fault, reason="config")
        command = [*shlex.split(self._job.shell), "-c", text, *arguments]
        return self._watch(partial(self._spawn, command, (stdin or "").encode(), False), timeout)

    def command(self, text: str) -> Ended:
        """Run the job's own command. Raises its failure."""
        ended = self.shell(text, stdin=self._job.stdin)
        if not ended.status:
            return ended
        from lastgood.resilience.errors import tar
        from lastgood.resilience.errors.classify import classify_exit

        stderr, rules = self.log.tail("stderr"), self._config.errors
        verdict = classify_exit(
            ended.status, stderr, rules, stdout=self.log.tail("stdout"), staged=self._staged_text()
        )
        changed = tar.changed_files(ended.status, stderr)
        if not changed or not self._made_output() or overruled(verdict, rules):
            raise Failure(verdict)
        doubt = f"{count(len(changed), 'file')} changed while tar read, and the command ended with status 1"
        return structs.replace(ended, notes=Notes(doubts=(f"{doubt}: {changed[0][:300]}",)))

    def _made_output(self) -> bool:
        output = self.run.output
        return bool(self._job.output) and (output.is_file() or any(output.glob("*")))

    def _staged_text(self) -> str:
        """A tool that prints its error on stdout may have written it there. It is masked before it is cut."""
        output = self.run.output
        with suppress(OSError):
            if not self._job.in_place and output.is_file() and output.stat().st_size <= _ONLY_A_MESSAGE:
                return self._claim.project.mask(output.read_text("utf-8", "replace"))
        return ""

    def guest(self, function: str) -> Ended:
        """Call a function in the job's own venv. Raises its failure."""
        given = {key: getattr(self.run, key) for key in _FOR_A_GUEST.split()}
        text = json.dumps({**given, "call": function, "root": self._config.root}, default=str)
        command = ["python", "-u", guest.__file__]
        return self.require(self._watch(partial(self._spawn, command, text.encode(), True)))

    def python(self, work: Callable[[Run], object]) -> Ended:
        """Call one of lastgood's own functions. Raises its failure."""
        from lastgood.runner.process import child

        task = child.Task(work, self.run, self._environment(), self._cwd())

        def start(pipes: Pipes) -> int:
            if not processes.can_fork():
                command = [sys.executable, "-P", "-m", child.__name__]
                return self._spawn(command, pickle.dumps(task), True, pipes)

            def body() -> None:
                os.dup2(pipes.stdout, 1)
                os.dup2(pipes.stderr, 2)
                child.perform(task, pipes.messages)

            return processes.fork(body, keep=structs.astuple(pipes))

        return self.require(self._watch(start))

    def require(self, ended: Ended) -> Ended:
        if ended.failure:
            raise Failure(ended.failure)
        if ended.status:
            from lastgood.resilience.errors.classify import classify_exit

            stderr, stdout = self.log.tail("stderr"), self.log.tail("stdout")
            raise Failure(classify_exit(ended.status, stderr, self._config.errors, stdout=stdout))
        return ended

    def _spawn(self, command: list[str], stdin: bytes, talks: bool, pipes: Pipes) -> int:
        from tempfile import TemporaryFile

        env, cwd = self._environment(), self._cwd()
        if not shutil.which(command[0], path=env.get("PATH")):
            raise Fatal(f"the program {command[0]} was not found", reason="config")
        inherited = [pipes.tether]
        if talks:
            command = [*command, str(pipes.messages)]
            inherited.append(pipes.messages)
        with (
            TemporaryFile(dir=self._claim.lease.folder()) if stdin else Path(os.devnull).open("r+b") as source
        ):
            source.write(stdin)
            source.seek(0)
            try:
                return _Supervised(
                    command,
                    stdin=source,
                    stdout=pipes.stdout,
                    stderr=pipes.stderr,
                    pass_fds=inherited,
                    cwd=cwd,
                    env=env,
                    start_new_session=True,
                ).pid
            except OSError as error:
                if error.errno != errno.E2BIG:
                    raise
                raise Fatal(_too_large(env), reason="config") from None

    def _watch(self, start: Start, timeout: float | None = None) -> Ended:
        self.log.forget_tails()
        supervisor = Supervisor(self._claim, self.log, timeout or self._job.timeout)
        return supervisor.listener.ended(supervisor.run(start, self.run.output))

    def _cwd(self) -> Path:
        folder = self._config.path(self._job.cwd)
        if not folder.is_dir():
            raise Fatal(f"cwd: there is no folder {folder}", reason="config")
        return folder

    def _environment(self) -> dict[str, str]:
        run = self.run
        given: dict[str, object] = {
            "OUTPUT": run.output,
            "PREVIOUS": run.previous or "",
            "JOB": run.job,
            "RUN_ID": run.id,
            "DATE": run.date,
            "SLOT": run.slot.isoformat(),
            "ATTEMPT": run.attempt,
            "COMPLAINT": run.complaint or "",
        }
        for name, path in run.inputs.items():
            given[f"INPUT_{name}"] = path
        # A function has run.params at any size. In its environment they would stop each program it starts.
        if not limits.parameters_fault(run.params):
            given["PARAMS"] = json.dumps(run.params, default=str)
            for name, value in run.params.items():
                if not isinstance(value, dict | list):
                    given[f"PARAM_{name}"] = value
        env = self._config.environment(self._job)
        # Into a pipe, Python holds its output back: the log would not be live, and a timeout would lose it.
        # Data keeps its buffer: without one, rows are slow and a single write is cut at 2 GiB.
        if not re.search(_PYTHON_PRINTS_DATA, self._job.command or ""):
            env.setdefault("PYTHONUNBUFFERED", "1")
        for name, value in given.items():
            env["LASTGOOD_" + re.sub(r"\W", "_", name).upper()] = str(value).replace("\0", "")
        return env | {processes.MARKER: self._claim.lease.token}


def _too_large(env: dict[str, str]) -> str:
    sizes = {name: len(os.fsencode(f"{name}={value}")) for name, value in env.items()}
    largest = max(sizes, key=lambda name: sizes[name])
    return (
        f"the environment is too large to start a program with: {sum(sizes.values()):,} bytes, of which "
        f"{largest} has {sizes[largest]:,}. One variable may have {limits.MAX_ARGUMENT:,}. "
        "Pass a file's path instead"
    )


class _Supervised(subprocess.Popen[bytes]):
    def __del__(self) -> None:
        """The supervisor waits for the process, so this object must not."""
