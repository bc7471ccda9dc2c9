"""The runner's end of the messages that an attempt's Python process sends."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

import msgspec
from msgspec import Struct

from lastgood.errors import Refused, UsageError
from lastgood.masking import Masker
from lastgood.resilience.errors.verdict import Verdict
from lastgood.runner import proposals
from lastgood.runner.claim import Claim
from lastgood.runner.process.capture import AttemptLog
from lastgood.storage.ledger.rows import Fault, Notes, Usage

_MAX_MESSAGE = 4000
_WORTH_SHOWING = 2  # seconds; from here on a request's wait shows as waiting, and frees the worker's place


class Ended(Struct, frozen=True):
    """How a process ended, and all that it said."""

    status: int
    failure: Verdict | None
    notes: Notes
    result: Any  # what its work returned, as JSON data


def fault(verdict: Verdict, mask: Masker) -> Fault:
    """A verdict as it may be stored and shown."""
    message = mask.excerpt(verdict.message)[:_MAX_MESSAGE]
    return Fault(verdict.kind, mask(verdict.reason), message, verdict.retry_after, mask(verdict.rule))


class Listener:
    def __init__(self, claim: Claim, log: AttemptLog, excuse: Callable[[float], None]) -> None:
        """`excuse` is told of each wait that does not count towards the timeout."""
        self._claim, self._log, self._excuse = claim, log, excuse
        self._failure: Verdict | None = None
        self._notes = Notes()
        self._result: Any = None

    def ended(self, status: int) -> Ended:
        return Ended(status, self._failure, self._notes, self._result)

    def receive(self, message: dict[str, Any]) -> None:
        match message:
            case {"log": event}:
                self._log.job_event(event)
            case {"result": result}:
                self._result = result
            case {"failure": verdict}:
                self._failure = msgspec.convert(verdict, Verdict)
            case {"hold": why}:
                self._notes |= Notes(doubts=(str(why),))
            case {"notes": notes}:
                self._notes |= msgspec.convert(notes, Notes)
            case {"usage": request}:
                self._count(request)
            case {"retry": {"verdict": verdict, "wait": wait}}:
                self._retrying(msgspec.convert(verdict, Verdict), wait)
            case {"propose": {"job": job, "why": why, "params": params}}:
                self._propose(job, str(why), params)

    def _count(self, request: dict[str, Any]) -> None:
        self._log.job_event({"event": "model_request", "level": "debug", **request})
        self._claim.spend(msgspec.convert({**request, "requests": 1, "models": [request["model"]]}, Usage))

    def _retrying(self, verdict: Verdict, wait: float) -> None:
        project = self._claim.project
        error = fault(verdict, project.mask)
        event = {"event": "request_retry", "level": "warning", **msgspec.structs.asdict(error), "wait": wait}
        self._log.job_event(event)
        self._excuse(wait)
        if wait >= _WORTH_SHOWING:
            self._claim.rest(project.now() + timedelta(seconds=wait), error)

    def _propose(self, job: str, why: str, params: dict[str, Any]) -> None:
        if self._claim.run.trigger == "trial":
            return self._log.job_event({"event": "proposal_left_out", "level": "warning", "message": why})
        try:
            proposals.propose(self._claim.project, job, why, params, by=str(self._claim.run.series))
        except (Refused, UsageError) as error:
            self._log.job_event({"event": "proposal_refused", "level": "error", "message": str(error)})
