"""Classify one error from its class and its message, and an error together with its causes."""

import errno
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from lastgood.resilience.errors.bodies import MAX_MESSAGE, own_words, wrapped
from lastgood.resilience.errors.reasons import REASONS, decided
from lastgood.resilience.errors.responses import (
    NO_RULE,
    Ruling,
    by_phrase,
    classify_http,
    read_answer,
    weigh,
)
from lastgood.resilience.errors.system_rules import (
    CLASSES,
    CLICKHOUSE_CODES,
    ERRNOS,
    PHRASES,
    QUERY_MEMORY,
    REPLY_CODES,
)
from lastgood.resilience.errors.verdict import Verdict
from lastgood.resilience.errors.waits import stated_wait

# How openai, httpx, requests, urllib, curl, wget, Google's clients and people write a status.
_STATUS = (
    r"(?i)(?:error code:|(?:client|server) error '|http(?:/[\d.]+| error| status)?:?|(?:returned|api) error:"
    r"|status(?:[ _]code)?[:=]?|\berror(?= \d+: )|too many|error occurred \() ?([45]\d\d)\b(?![.,]\d)"
    r"|(?:^|: )([45]\d\d(?= client error|, message=| +$)"
    r"|(?:40[0-489]|413|42[29]|5\d\d)(?= server error| (?-i:[A-Z]\w)))"  # any other may as well be a count
)
_CLICKHOUSE = r"\bcode: (\d{1,4})(?:\.? db::|, server response)"
# As Python, mysqldump and Node write it.
_ERRNO = r"""(?:\[Errno|\S+: Got errno) (\d{1,4})\b|[^'"]{0,40}?\b(E[A-Z]{4,12})\b(?<!ERROR)"""
_LOCAL = ("bug", "permission", "missing_file", "sql")
_CODE = r"\b[a-z]{2,20}(?:_[a-z]{2,20}){1,4}\b|(?<=occurred \()\w{1,60}(?=\) when calling)"
# Python's words, then Node's.
_DATA_FAULT = (
    r"NoneType|'str' object has no attribute 'choices'|(?:string|list) indices must be"
    r"|of (?:undefined|null)\b|^Unexpected token .{3,6}, |valid JSON|JSON (?:input|at position)"
)
_FETCH_FAULT = r"(?:fetch failed|terminated|Failed to fetch)\s*$"  # Node's fetch raises these as TypeError
# Replies of mail and FTP servers, which must not be read as HTTP statuses.
_REPLY_CODE = (
    r"(?s)^(?:SMTP\w+|error_temp|error_perm): (?:\{.{0,200}?)?\(?([45]\d\d\b.{0,12})"
    r"|\b(([45])[2-5]\d[ -]#?\3\.\d\.\d{1,3})\b"
)
# With no status, "insufficient funds" may be about tonight's data unless the text sounds like an API.
_OF_A_SERVICE = r"\bapi(?:\b|_?key)|tokens|prompt|quota|credits|credit balance|context|polic|the model"


def by_message(names: Sequence[str], message: str) -> Verdict:
    """The verdict on one error, from the names of its class and ancestors, if any, and its message."""
    shown = f"{names[0]}: {message}".removesuffix(": ") if names else message
    head = message[:MAX_MESSAGE]
    words = own_words(head)
    if code := re.search(_CLICKHOUSE, words):
        return by_clickhouse_code(int(code[1]), shown)
    known = next((name for name in names if name in CLASSES), "")
    if found := _by_reply_code(shown) or _by_bug(known, head):
        return decided(found.reason, shown, found.rule)
    if known in ("", "URLError") and (answer := _retold_answer(message)):
        return answer
    found = _by_system(known, head, words) or _by_service_words(names, head, words) or NO_RULE
    return decided(found.reason, shown, found.rule, stated_wait({}, (), words))


def _by_reply_code(message: str) -> Ruling | None:
    reply = re.search(_REPLY_CODE, message[:MAX_MESSAGE])
    if not reply:
        return None
    reasons = (reason for reason, pattern in REPLY_CODES if re.match(pattern, reply[1] or reply[2]))
    return Ruling(next(reasons, "unknown"), "mail or FTP reply code")


def _by_bug(known: str, message: str) -> Ruling | None:
    """The classes that mean a bug are also what code raises on a reply that it did not expect."""
    if known == "TypeError" and re.match(_FETCH_FAULT, message, re.MULTILINE):
        return Ruling("network", "a failed fetch")
    if CLASSES.get(known) != "bug":
        return None
    if re.search(_DATA_FAULT, message):
        return Ruling("unknown", "unexpected data")
    return _by_class(known)


def _by_system(known: str, message: str, words: str) -> Ruling | None:
    if CLASSES.get(known) == "network":
        words = message.lower()  # it quotes the error beneath it, and that is no echo
    return _by_errno(message) or by_phrase(words, PHRASES) or _by_class(known)


def _by_class(known: str) -> Ruling | None:
    return Ruling(CLASSES[known], f"exception {known}") if known else None


def by_clickhouse_code(code: int, message: str) -> Verdict:
    if code == 241 and re.search(QUERY_MEMORY, message[:MAX_MESSAGE]):
        return decided("too_costly", message, "the query's own memory limit")
    return decided(CLICKHOUSE_CODES.get(str(code), "unknown"), message, f"ClickHouse code {code}")


def _retold_answer(message: str) -> Verdict | None:
    """A service's status or body, as a client puts it into text."""
    lead = message[:MAX_MESSAGE].split("{")[0]
    status = re.search(_STATUS, lead)
    before = classify_http(None, None, {"message": lead[: status.start()] if status else lead})
    if before.reason == "malformed_reply":  # whatever follows is the model's text
        return replace(before, message=decided(before.reason, message, before.rule).message)
    if status and (code := status[1] or status[2]) in own_words(lead.replace("error '", "error ")):
        body = message[status.end() :].lstrip(" :-.)")
        if body.startswith((",", ";")):  # one field of several, and the cause may come before it
            body = message
        verdict = classify_http(int(code), None, body)
        if not body and lead[: status.start()].strip():
            return replace(verdict, message=decided(verdict.reason, message, verdict.rule).message)
        return verdict
    if any(wrapped(message)) and (verdict := classify_http(None, None, message)).reason != "unknown":
        return verdict
    return None


def _by_errno(message: str) -> Ruling | None:
    found = re.match(_ERRNO, message)
    if not found:
        return None
    name = found[2] or errno.errorcode.get(int(found[1]))
    return Ruling(ERRNOS[name], f"errno {name}") if name in ERRNOS else None


def _by_service_words(names: Sequence[str], message: str, words: str) -> Ruling | None:
    """By a service's codes and phrases, in an error that has no status. Only a clear sign counts."""
    codes = [*names[:1], *(code for code in re.findall(_CODE, message)[:10] if code.lower() in words)]
    body = {"message": words, "errors": [{"code": code} for code in codes]}
    found, _ = weigh(read_answer(None, None, body))
    if found.reason in ("unknown", "bad_request") or found.code.startswith("not_found"):
        return None
    if REASONS[found.reason][0] == "fatal" and not (found.code or re.search(_OF_A_SERVICE, words)):
        return None
    return found


def by_chain(links: Iterable[tuple[Verdict, bool]]) -> Verdict:
    """One verdict for an error and those beneath it. The flag tells a stated cause from mere context."""
    (outer, _), *beneath = links
    chosen = outer
    for verdict, stated in beneath:
        if _knows_better(verdict, stated, chosen):
            chosen = verdict
    # "Connection error." says little; the error at the bottom has the cause.
    root = next((one for one, _ in reversed(beneath) if one.reason == chosen.reason == "network"), chosen)
    cause = root.message.partition(": ")[2] or root.message
    if cause in outer.message:
        return replace(chosen, message=outer.message)
    return replace(chosen, message=f"{outer.message} ({root.message})")


def _knows_better(inner: Verdict, stated: bool, outer: Verdict) -> bool:
    """Whether an error's cause gives a better verdict than the error itself. `stated`: `raise ... from`."""
    if outer.spent or (inner.spent and stated):
        return not outer.spent
    if outer.reason == "unknown":
        # A local error that was being handled may have nothing to do with this one.
        return inner.spent or (inner.reason != "unknown" and (stated or inner.reason not in _LOCAL))
    if outer.reason == "bug":  # in the handler of an outage, which the next try may not meet
        return inner.kind == "transient" and inner.reason not in ("unknown", *_LOCAL)
    if outer.reason == "network" and inner.reason == "tls":
        return True
    return inner.reason == outer.reason and (inner.spent or bool(inner.retry_after))
