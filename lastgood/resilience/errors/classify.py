"""What a failure is: transient or fatal, why, and how long the server asked us to wait.

An unknown failure is transient: a wrong "fatal" loses the night and a wrong "transient" costs seconds.
"""

import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from lastgood.errors import UsageError
from lastgood.resilience.errors import lines, quotes
from lastgood.resilience.errors.messages import by_chain, by_clickhouse_code, by_message
from lastgood.resilience.errors.printed import classify_text
from lastgood.resilience.errors.reasons import decided
from lastgood.resilience.errors.responses import classify_http
from lastgood.resilience.errors.system_rules import SQLSTATES
from lastgood.resilience.errors.verdict import Failure, UserRule, Verdict, overrule, overruled

__all__ = ["classify", "classify_exit", "classify_http", "rule_fault"]

_MAX_CHAIN = 20
_EXITS = {124: "timeout", 126: "permission", 127: "not_found"}


def classify(error: BaseException | str, rules: Sequence[UserRule] = ()) -> Verdict:
    """The verdict on an exception and its causes, or on the text of an error."""
    if isinstance(error, str):
        return classify_text(error, rules)
    if not isinstance(error, BaseException):
        raise TypeError(f"classify takes an exception or text, not {type(error).__name__}")
    if isinstance(known := _get(error, "lastgood_verdict"), Verdict):  # left by a retry loop that gave up
        return known
    if isinstance(error, Failure):
        return error.verdict
    if isinstance(error, UsageError):
        return Verdict("fatal", "config", str(error), rule="configuration")
    return by_chain((_one(link, rules), stated) for link, stated in _chain(error))


def classify_exit(
    returncode: int, stderr_tail: str, rules: Sequence[UserRule] = (), *, stdout: str = "", staged: str = ""
) -> Verdict:
    """The verdict on a command that failed. A negative code is a signal.

    `stdout` and `staged`, the text of its output, are quoted where stderr gives no cause.
    """
    last = classify_text(stderr_tail, rules)
    if last.reason == "unknown" and not overruled(last, rules):
        last = _quoting(last, stdout, staged, rules)
    number = -returncode if returncode < 0 else returncode - 128  # as a shell reports its child's signal
    killer = next((one.name for one in signal.Signals if one == number), None)
    ending = f"killed by {killer}" if killer else f"exit status {returncode}"
    message = f"{ending}: {last.message}".removesuffix(": ")
    if overruled(last, rules):
        return replace(last, message=message)
    if returncode == os.EX_TEMPFAIL:
        return Verdict("transient", "declared", message, last.retry_after, ending)
    if os.EX_USAGE <= returncode <= os.EX_CONFIG:  # the other codes of sysexits.h
        return Verdict("fatal", "declared", message, last.retry_after, ending)
    if killer:
        return decided("killed", message, f"signal {killer}")
    if returncode in _EXITS:
        return decided(_EXITS[returncode], message, ending)
    return replace(last, message=message)


def _quoting(last: Verdict, stdout: str, staged: str, rules: Sequence[UserRule]) -> Verdict:
    """Where stderr gives no cause, quote one from stdout or the staged file.

    Ordinary output can mention any error, so only a rule of the user's own may decide by it.
    """
    said = "" if lines.noise(last.message) else last.message
    if lines.alarming(said) and not lines.closing(said):
        return last
    if error := quotes.error_in(stdout) or quotes.error_in(staged):
        return overrule(decided("unknown", f"{error} ({said})" if said else error, last.rule), rules)
    if not said and (words := quotes.last_words(stdout)):
        return decided("unknown", f'its last line was "{words}"', last.rule)
    return last


def rule_fault(rule: UserRule, rules: Sequence[UserRule] = ()) -> str | None:
    """Why a user's rule, among `rules`, does not decide its own example. None if it does."""
    verdict = classify(rule.example, rules or [rule])
    if verdict.rule == rule.name:
        return None
    if overruled(verdict, rules):
        return f"{rule.name} never decides its example, because the earlier {verdict.rule} matches it."
    return f"{rule.name} does not match its example, which reads as: {verdict.message}"


def _chain(error: BaseException) -> Iterator[tuple[BaseException, bool]]:
    """An error and those beneath it, each with whether `raise ... from` leads all the way to it."""
    link: BaseException | None = error
    stated, seen = True, set[int]()
    while link is not None and id(link) not in seen and len(seen) < _MAX_CHAIN:
        seen.add(id(link))
        yield link, stated
        stated = stated and link.__cause__ is not None
        link = link.__cause__ or (None if link.__suppress_context__ else link.__context__)


def _one(error: BaseException, rules: Sequence[UserRule]) -> Verdict:
    """The verdict on one exception, whatever caused it."""
    if isinstance(error, Failure | UsageError) or _get(error, "lastgood_verdict"):
        return classify(error)
    if isinstance(error, BaseExceptionGroup):
        verdicts = [classify(member, rules) for member in error.exceptions[:100]]
        return max(verdicts, key=lambda v: (v.spent, v.kind == "transient", v.retry_after or 0))
    if ending := _exit(error):
        return classify_exit(*ending, rules)
    if response := _response(error):
        return classify_http(*response, rules)
    return _by_exception(error, rules)


def _by_exception(error: BaseException, rules: Sequence[UserRule]) -> Verdict:
    """By a database's code if it carries one, or else by its class and message."""
    names = [kind.__name__ for kind in type(error).__mro__]
    message = "(unprintable)"
    with suppress(Exception):
        message = str(error)
    shown = f"{names[0]}: {message}"
    code, state = _get(error, "code"), str(_get(error, "sqlstate", "pgcode") or "")
    if isinstance(code, int) and any("clickhouse" in kind.__module__ for kind in type(error).__mro__):
        verdict = by_clickhouse_code(code, shown)
    elif reason := SQLSTATES.get(state) or SQLSTATES.get(state[:2]):
        verdict = decided(reason, shown, f"SQLSTATE {state}")
    else:
        verdict = by_message(names, message)
    return overrule(verdict, rules, message[:10_000])


def _exit(error: BaseException) -> tuple[int, str] | None:
    """The exit status and last words of this process, or of a child that failed."""
    if isinstance(error, SystemExit):
        return (error.code, "") if isinstance(error.code, int) else (1, str(error))
    returncode = _get(error, "returncode")
    if not isinstance(returncode, int):
        return None
    stderr = _get(error, "stderr")
    if isinstance(stderr, bytes):
        stderr = stderr.decode(errors="replace")
    return returncode, str(stderr or error)


def _response(error: BaseException) -> tuple[int | None, Any, object] | None:
    """The status, headers and body that an HTTP client's exception carries."""
    response = _get(error, "response")
    if isinstance(response, dict) and (meta := response.get("ResponseMetadata")):  # botocore
        return meta.get("HTTPStatusCode"), meta.get("HTTPHeaders"), response
    status = _get(response, "status_code", "status") or _get(error, "status_code", "status")
    if not (isinstance(status, int) and 300 <= status < 600):
        body = _get(error, "body")  # an error event in a stream has no status
        return (None, None, {"error": body}) if isinstance(body, dict) else None
    headers = _get(response, "headers") or _get(error, "headers")
    body = _get(response, "text") or _get(error, "body", "message", "reason") or str(error)
    with suppress(Exception):  # urllib leaves the body unread, and the caller may still want it
        body = _get(error, "fp").peek(65536) or body
    return status, headers if hasattr(headers, "items") else None, body


def _get(thing: object, *names: str) -> Any:
    """The first of these attributes that is set. Some are properties that raise, as on an unread response."""
    for name in names:
        with suppress(Exception):
            if (value := getattr(thing, name)) is not None:
                return value
    return None
