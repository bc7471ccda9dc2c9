"""One attempt: give the job what it needs, run it in its own process, and check what it made."""

import json
import os
import pickle
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from lastgood.errors import Refused, UsageError
from lastgood.jobs import guest
from lastgood.jobs.context import Run
from lastgood.resilience.checks.validate import Invalid
from lastgood.resilience.errors.classify import classify_exit
from lastgood.resilience.errors.verdict import Failure, Fatal, Verdict
from lastgood.runner import checks, decisions
from lastgood.runner.claim import Claim
from lastgood.runner.process import child, processes
from lastgood.runner.process.capture import AttemptLog
from lastgood.runner.process.supervise import Pipes, Start, Supervisor

_FOR_A_GUEST = "id attempt job slot date output previous inputs params complaint wants_result"


class Attempt:
    def __init__(self, claim: Claim, run: Run, log: AttemptLog | None = None) -> None:
        self.claim, self.run, self.log = claim, run, log or claim.log
        self.job, self.config = claim.job, claim.project.config
        self.notes: dict[str, Any] = {}
        self.doubts: list[str] = []  # the job's own reasons to have a person decide
        self.signature: str | None = None  # of what an in-place job left at the destination
        self._failure: Verdict | None = None

    def produce(self) -> None:
        """Have the job fill the staged file."""
        job, run = self.job, self.run
        if job.command:
            self.require(self.shell(job.command, stdin=job.stdin))
        elif job.call and job.venv:
            given = {key: getattr(run, key) for key in _FOR_A_GUEST.split()}
            text = json.dumps({**given, "call": job.call, "root": self.config.root}, default=str)
            self.require(
                self._watch(partial(self._spawn, ["python", "-u", guest.__file__], text.encode(), True))
            )
        else:
            self._python(child.produce)
        if self.doubts and not job.output:
            text = f"run.hold({self.doubts[0]!r}) has no output to hold. For an action, use run.propose"
            raise Fatal(text, reason="config")

    def validate(self, piece: Path | None = None, gated: bool = True) -> None:
        """Raise Invalid unless the output passes every check. `piece` is what an `append` job made."""
        wanted = self.job.validate
        if piece:
            self._python(partial(checks.join, piece=piece))
        elif checks.slight(self.run):
            checks.check(replace(self.run, send=self._receive), self.notes.get("records"))
        else:
            self._python(partial(checks.check, records=self.notes.get("records")))
        if wanted.command and (status := self.shell(wanted.command, "validate", str(self.run.output))):
            said = (self.log.tail("stderr").strip() or self.log.tail("stdout").strip())[-1000:]
            raise Invalid(f"validate.command refused it (exit {status})" + (f": {said}" if said else ""))
        if wanted.judge and gated:
            self._python(checks.gate, replace(self.run, output=piece or self.run.output))

    def shell(
        self, text: str, *arguments: str, stdin: str | None = None, timeout: float | None = None
    ) -> int:
        command = [*shlex.split(self.job.shell), "-c", text, *arguments]
        return self._watch(partial(self._spawn, command, (stdin or "").encode(), False), timeout)

    def require(self, status: int) -> None:
        if self._failure:
            raise Failure(self._failure)
        if status:
            raise Failure(classify_exit(status, self.log.tail("stderr"), self.config.errors))

    def _python(self, work: Callable[[Run], None], run: Run | None = None) -> None:
        task = child.Task(work, run or self.run, self._environment(), self._cwd())

        def start(pipes: Pipes) -> int:
            if not processes.can_fork():
                command = [sys.executable, "-P", "-m", "lastgood.runner.process.child"]
                return self._spawn(command, pickle.dumps(task), True, pipes)

            def body() -> None:
                os.dup2(pipes.stdout, 1)
                os.dup2(pipes.stderr, 2)
                child.perform(task, pipes.messages)

            return processes.fork(body, keep=vars(pipes).values())

        self.require(self._watch(start))

    def _spawn(self, command: list[str], stdin: bytes, talks: bool, pipes: Pipes) -> int:
        from tempfile import TemporaryFile

        env, cwd = self._environment(), self._cwd()
        if not shutil.which(command[0], path=env.get("PATH")):
            raise Fatal(f"the program {command[0]} was not found", reason="config")
        with TemporaryFile(dir=self.claim.folder()) if stdin else Path(os.devnull).open("r+b") as source:
            source.write(stdin)
            source.seek(0)
            process = subprocess.Popen(
                [*command, str(pipes.messages)] if talks else command,
                stdin=source,
                stdout=pipes.stdout,
                stderr=pipes.stderr,
                pass_fds=[pipes.tether, pipes.messages] if talks else [pipes.tether],
                cwd=cwd,
                env=env,
                start_new_session=True,
            )
        process.returncode = 0  # the supervisor waits for it, so Popen must not
        return process.pid

    def _watch(self, start: Start, timeout: float | None = None) -> int:
        self._failure = None
        self.log.forget_tails()
        self._supervisor = Supervisor(self.claim, self.log, timeout or self.job.timeout, self._receive)
        return self._supervisor.run(start, self.run.output)

    def _cwd(self) -> Path:
        if not (folder := self.config.path(self.job.cwd)).is_dir():
            raise Fatal(f"cwd: there is no folder {folder}", reason="config")
        return folder

    def _environment(self) -> dict[str, str]:
        run = self.run
        env = self.config.environment(self.job)
        given: dict[str, object] = {"OUTPUT": run.output, "PREVIOUS": run.previous or "", "JOB": run.job}
        given |= {"RUN_ID": run.id, "DATE": run.date, "SLOT": run.slot.isoformat(), "ATTEMPT": run.attempt}
        given |= {"PARAMS": json.dumps(run.params, default=str), "COMPLAINT": run.complaint or ""}
        given |= {f"INPUT_{name}": path for name, path in run.inputs.items()}
        given |= {
            f"PARAM_{name}": value for name, value in run.params.items() if not isinstance(value, dict | list)
        }
        for name, value in given.items():
            env["LASTGOOD_" + re.sub(r"\W", "_", name).upper()] = str(value).replace("\0", "")
        return env | {processes.MARKER: self.claim.lease.token}

    def _receive(self, message: dict[str, Any]) -> None:
        claim, project = self.claim, self.claim.project
        match message:
            case {"log": event}:
                self.log.job_event(event)
            case {"failure": verdict}:
                self._failure = Verdict(**verdict)
            case {"hold": why}:
                self.doubts.append(str(why))
            case {"note": note}:
                self.notes |= note
            case {"memo": memo}:
                self.notes.setdefault("memos", []).append(memo)
            case {"usage": usage}:
                self.log.job_event({"event": "model_request", "level": "debug", **usage})
                total = claim.usage
                total["models"] = sorted({*total.get("models", ()), usage.pop("model")})
                for key, amount in {**usage, "requests": 1}.items():
                    if amount is not None:
                        total[key] = total.get(key, 0) + amount
            case {"retry": {"verdict": verdict, "wait": wait}}:
                facts = {key: value for key, value in verdict.items() if key != "spent"}
                self.log.job_event({"event": "request_retry", "level": "warning", **facts, "wait": wait})
                self._supervisor.excuse(wait)
                if wait >= 2:  # it shows as waiting, and holds no worker's place meanwhile
                    claim.rest(project.now() + timedelta(seconds=wait), project.mask.deep(facts))
            case {"propose": {"job": job, "why": why, "params": params}}:
                try:
                    decisions.propose(project, job, str(why), params, by=claim.run.job)
                except (Refused, UsageError) as error:
                    self.log.job_event({"event": "proposal_refused", "level": "error", "message": str(error)})
