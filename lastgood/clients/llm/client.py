"""The model client that every job kind uses, and that a job has as `run.llm`."""

import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from lastgood.clients.llm import dialect, intake, probe
from lastgood.clients.llm.budget import Budget
from lastgood.clients.llm.endpoint import Endpoint, Rejected
from lastgood.clients.llm.reply import CUT_REPLY, EMPTY_REPLY, Draft, Json, Reply
from lastgood.clients.llm.traffic import Traffic
from lastgood.clients.llm.typed import Shape
from lastgood.config.config import Config
from lastgood.errors import UsageError
from lastgood.resilience.errors.classify import classify
from lastgood.resilience.errors.verdict import Failure, Fatal, Verdict
from lastgood.resilience.retry import Retrier
from lastgood.storage.ledger.rows import Notes
from lastgood.units import Duration

if TYPE_CHECKING:
    from pydantic import BaseModel

    from lastgood.jobs.context import Run

_PROBE_TIMEOUT = 30
_CROWDED = ("rate_limit", "overloaded")
_GONE = ("quota", "not_found")
_REFUSALS = ("bad_request", "not_found")
_LIMITS = ("max_completion_tokens", "max_tokens")
_MISFIT = "schema"  # a verdict's rule


@dataclass
class _Shared:
    """What the models of one attempt have in common."""

    config: Config
    retrier: Retrier
    budget: Budget = field(default_factory=Budget)
    run: "Run | None" = None
    models: dict[str, "LLM"] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def model(self, name: str) -> "LLM":
        with self.lock:
            if name not in self.models:
                self.models[name] = LLM(name, self)
            return self.models[name]


@dataclass
class _Question:
    messages: list[Json]
    shape: Shape | None
    options: Json
    correction: list[Json] = field(default_factory=list)  # the last reply that missed the shape, and why

    def refuse(self, reply: str, why: str) -> None:
        """The next try shows the model this reply, and what was wrong with it."""
        complaint = f"That reply was refused: {why}\nReply again, with the corrected JSON only."
        self.correction = [
            {"role": "assistant", "content": reply or "(no text)"},
            {"role": "user", "content": complaint},
        ]


class LLM:
    """One [llm.NAME]. Safe to use from several threads."""

    def __init__(self, name: str, shared: _Shared) -> None:
        self.name, self._shared = name, shared
        self.settings = shared.config.model(name)
        self._endpoint = Endpoint(self.settings)
        self._traffic = Traffic(self.settings.concurrency)
        self._refused: set[str] = set()  # request fields that this server does not take
        self._given_up: Verdict | None = None  # why requests now go to the fallback

    @staticmethod
    def for_run(run: "Run", name: str | None = None) -> "LLM":
        job = run.settings
        budget = Budget(job.max_tokens_per_run, job.max_cost, run.tokens_used, run.cost_used, run.used)
        fresh = _Shared(run.config, run.retrier, budget, run)
        # Threads that first touch `run.llm` together must still share one budget.
        shared: _Shared = vars(run).setdefault("_models", fresh)
        return shared.model(name or job.llm)

    @staticmethod
    def from_config(config: Config, name: str = "default", retrier: Retrier | None = None) -> "LLM":
        """A model outside any run: no budget, and by default the built-in retry policy."""
        return _Shared(config, retrier or Retrier(rules=config.errors)).model(name)

    def using(self, name: str) -> "LLM":
        """Another configured model, on the same budget."""
        return self._shared.model(name)

    def chat(
        self,
        messages: str | Sequence[Json],
        *,
        schema: "type[BaseModel] | None" = None,
        json_schema: Json | None = None,
        **options: Any,
    ) -> Reply:
        """One whole, checked reply, or a Failure once the retries and fallbacks are used up.

        `options` are the request's fields, such as `tools` or `temperature`; also `stream` and `timeout`.
        """
        turns = [{"role": "user", "content": messages}] if isinstance(messages, str) else list(messages)
        if not turns or not all(isinstance(turn, dict) for turn in turns):
            raise Fatal("chat() takes text, or a list of messages that are each a dict.", reason="bug")
        if options.get("n", 1) != 1:
            raise Fatal("chat() returns one reply: call it again in place of n.", reason="bug")
        shape = None if json_schema is None else Shape(json_schema)
        if schema is not None:
            shape = Shape(schema.model_json_schema(), schema)
        return self._answer(_Question(turns, shape, options), tried=())

    def probe(self) -> float:
        """Send a short request like its jobs', with no retry. Returns the seconds, or raises Failure."""
        started = time.monotonic()
        own_limit = next((key for key in _LIMITS if key in self.settings.options), None)
        try:
            self._sample({own_limit or "max_tokens": 1})
        except Failure as failure:
            # Some servers refuse so low a limit, which says nothing of the rest of the request.
            if failure.verdict.reason not in ("bad_request", "context_length"):
                raise
        else:
            if not own_limit:
                return time.monotonic() - started
        try:
            self._sample({})
        except Failure as failure:
            # A refusal comes at once. A model that is still thinking has taken the request.
            if failure.verdict.rule != "deadline":
                raise
        return time.monotonic() - started

    def _sample(self, limit: Json) -> None:
        """Raises unless the server takes the request. What the model makes of it does not matter."""
        messages, shape, options = probe.sample(self._shared.config, self.name)
        options |= limit | {"timeout": min(self.settings.timeout, _PROBE_TIMEOUT)}
        try:
            with ExitStack() as pause:
                self._request(_Question(messages, shape, options), pause)
        except Failure as failure:
            if failure.verdict.rule not in (CUT_REPLY, EMPTY_REPLY, _MISFIT):
                raise

    def _answer(self, question: _Question, tried: tuple[str, ...]) -> Reply:
        fallback = self.settings.fallback
        if fallback is None or fallback in (*tried, self.name):
            return self._retried(question)
        if (verdict := self._given_up) is None:
            try:
                return self._retried(question)
            except Failure as failure:
                verdict = failure.verdict
                if verdict.kind == "fatal" and not verdict.retry_after and verdict.reason not in _GONE:
                    raise
                self._fall_back(verdict, fallback)
        # A `model` option names a model of this endpoint.
        options = {key: value for key, value in question.options.items() if key != "model"}
        anew = _Question(question.messages, question.shape, options)
        try:
            return self.using(fallback)._answer(anew, (*tried, self.name))
        except (Failure, UsageError) as error:
            last = classify(error)
            message = f"llm.{self.name} failed ({verdict.reason}), and then llm.{fallback}: {last.message}"
            raise Failure(replace(last, message=message)) from error

    def _fall_back(self, verdict: Verdict, fallback: str) -> None:
        # A long job must not sit out the retries on every request. A bad reply is about one question only.
        if verdict.reason != "malformed_reply":
            self._given_up = verdict
        if run := self._shared.run:
            facts = {"reason": verdict.reason, "error": verdict.message}
            run.log.warning("fallback", llm=self.name, to=fallback, **facts)
            run.note(Notes(fallback=f"llm.{fallback} stood in for llm.{self.name} ({verdict.reason})"))

    def _retried(self, question: _Question) -> Reply:
        retrier = self._shared.retrier
        with ExitStack() as pause:  # on the other threads, from a rate limit until its wait is over

            def sleep(seconds: float) -> None:
                with pause:
                    retrier.sleep(seconds)

            return replace(retrier, sleep=sleep).call(lambda: self._request(question, pause))

    def _request(self, question: _Question, pause: ExitStack) -> Reply:
        """One try. It is sent again at once only to leave out a field that this server may have refused."""
        shaped = question.shape is not None
        left_out: dict[str, str] = {}  # each field, with the refusal that it was left out for
        while True:
            with self._traffic.turn():
                body = dialect.without(self._body(question), self._refused | left_out.keys(), shaped)
                draft = Draft(self._shared.retrier.rules)
                try:
                    return self._exchange(body, question, draft)
                except Exception as error:
                    verdict = self._verdict(error, pause)
                    said = repr(error.body) if isinstance(error, Rejected) else verdict.message
                    key = dialect.suspect(body, said, shaped)
                    if key is None or verdict.reason not in _REFUSALS:
                        raise Failure(verdict) from error
                finally:
                    if draft.endings or draft.size:  # only a reply shows that those fields were the cause
                        self._remember(left_out)
                left_out[key] = verdict.message

    def _verdict(self, error: Exception, pause: ExitStack) -> Verdict:
        verdict = classify(error, self._shared.retrier.rules)
        if verdict.reason in ("network", "tls"):
            return replace(verdict, message=f"{self._endpoint.host} did not answer: {verdict.message}")
        if verdict.reason in _CROWDED:
            self._traffic.pause()
            pause.callback(self._traffic.resume)
        return verdict

    def _remember(self, left_out: dict[str, str]) -> None:
        for key, refusal in left_out.items():
            self._refused.add(key)
            if run := self._shared.run:
                run.log.info("option_refused", llm=self.name, option=key, error=refusal)

    def _body(self, question: _Question) -> Json:
        body = {"model": self.settings.model, "stream": self.settings.stream, **self.settings.options}
        if "max_tokens" in question.options and "max_completion_tokens" in body:
            self._refused.add("max_tokens")
        body |= question.options
        body |= body.pop("extra_body", None) or {}
        body.pop("timeout", None)
        body["messages"] = question.messages + question.correction
        if body["stream"]:
            body.setdefault("stream_options", {"include_usage": True})
        if question.shape:
            body["messages"] = question.shape.shown_in(body["messages"])
            body["response_format"] = question.shape.response_format
        return {key: value for key, value in body.items() if value is not None}

    def _exchange(self, body: Json, question: _Question, draft: Draft) -> Reply:
        budget = self._shared.budget
        budget.allow(self.name, self.settings)
        timeout = self.settings.timeout
        if "timeout" in question.options:
            timeout = Duration.parse(question.options["timeout"])
        started = time.monotonic()
        try:
            self._endpoint.send(body, draft, timeout)
        finally:
            seconds = round(time.monotonic() - started, 3)
            usage = budget.charge(self.settings, body, draft, seconds)
        if self.settings.count_prompt and (counted := intake.cut_to(body["messages"], draft.usage)):
            size = f"{intake.characters(body['messages']):,} characters"
            advice = "Send less, or enlarge the model's context (for Ollama, OLLAMA_CONTEXT_LENGTH)"
            cut = f"the server read only {counted:,} tokens of a prompt of {size}. {advice}"
            raise draft.fault("context_length", cut, f"count_prompt in [llm.{self.name}]")
        reply = draft.checked(body.get("tools", ()), usage, body["model"], seconds)
        if question.shape is None or (reply.tool_calls and "tools" in body):
            return reply
        try:
            return replace(reply, parsed=question.shape.parse(reply.text))
        except ValueError as error:
            question.refuse(reply.text, str(error))
            raise draft.fault("malformed_reply", f"it does not fit the schema: {error}", _MISFIT) from None
