"""Classify one error from its class and its message, and an error together with its causes."""

import errno
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from lastgood.resilience.errors.bodies import MAX_MESSAGE, own_words, wrapped
from lastgood.resilience.errors.reasons import decided
from lastgood.resilience.errors.responses import Finding, by_phrase, classify_http
from lastgood.resilience.errors.system_rules import CLASSES, CLICKHOUSE_CODES, ERRNOS, PHRASES, REPLY_CODES
from lastgood.resilience.errors.verdict import Verdict
from lastgood.resilience.errors.waits import stated_wait

# How openai, httpx, requests, urllib, curl, wget, Google's clients and people write a status.
_STATUS = (
    r"(?i)(?:error code:|(?:client|server) error '|http(?:/[\d.]+| error| status)?:?|(?:returned|api) error:"
    r"|status(?:[ _]code)?[:=]?|\berror(?= \d+: )|too many|error occurred \() ?([45]\d\d)\b(?![.,]\d)"
    r"|(?:^|: )([45]\d\d(?= client error|, message=)"
    r"|(?:40[0-489]|413|42[29]|5\d\d)(?= server error| (?-i:[A-Z]\w)))"  # any other may as well be a count
)
_CLICKHOUSE = r"\bcode: (\d{1,4})(?:\.? db::|, server response)"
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
    if reply := re.search(_REPLY_CODE, shown[:MAX_MESSAGE]):
        told = (reason for reason, fits in REPLY_CODES if re.match(fits, reply[1] or reply[2]))
        return decided(next(told, "unknown"), shown, "mail or FTP reply code")
    name = next((name for name in names if name in CLASSES), "")
    if name == "TypeError" and re.match(_FETCH_FAULT, head, re.MULTILINE):
        return decided("network", shown, "a failed fetch")
    by_class = (CLASSES[name], f"exception {name}") if name else None
    if by_class and by_class[0] == "bug":
        # These are what code does with a reply that is not what it expected.
        reason, rule = ("unknown", "unexpected data") if re.search(_DATA_FAULT, head) else by_class
        return decided(reason, shown, rule)
    if (not by_class or name == "URLError") and (answer := _retold_answer(message)):
        return answer
    # A network error quotes the error beneath it, and that is no echo.
    system = head.lower() if by_class and by_class[0] == "network" else words
    reason, rule = (
        _by_errno(head)
        or by_phrase(system, PHRASES)
        or by_class
        or _by_service_words(names, head, words)
        or ("unknown", "no rule matched")
    )
    return decided(reason, shown, rule, stated_wait({}, (), words))


def by_clickhouse_code(code: int, message: str) -> Verdict:
    return decided(CLICKHOUSE_CODES.get(str(code), "unknown"), message, f"ClickHouse code {code}")


def _retold_answer(message: str) -> Verdict | None:
    """A service's status or body, as a client puts it into text."""
    lead = message[:MAX_MESSAGE].split("{")[0]
    status = re.search(_STATUS, lead)
    before = classify_http(None, None, {"message": lead[: status.start()] if status else lead})
    if before.reason == "malformed_reply":  # whatever follows is the model's text
        return replace(before, message=decided(before.reason, message, before.rule).message)
    if status and (code := status[1] or status[2]) in own_words(lead.replace("error '", "error ")):
        return classify_http(int(code), None, message[status.end() :].lstrip(" :-.)"))
    if any(wrapped(message)) and (verdict := classify_http(None, None, message)).reason != "unknown":
        return verdict
    return None


def _by_errno(message: str) -> Finding | None:
    found = re.match(r"\[Errno (\d{1,4})\]|[^'\"]{0,40}?\b(E[A-Z]{4,12})\b(?<!ERROR)", message)
    name = (found[2] or errno.errorcode.get(int(found[1]))) if found else None
    return (ERRNOS[name], f"errno {name}") if name in ERRNOS else None


def _by_service_words(names: Sequence[str], message: str, words: str) -> Finding | None:
    codes = [*names[:1], *(code for code in re.findall(_CODE, message)[:10] if code.lower() in words)]
    verdict = classify_http(None, None, {"message": words, "errors": [{"code": code} for code in codes]})
    if verdict.reason in ("unknown", "bad_request") or verdict.rule.startswith("code not_found"):
        return None
    if verdict.kind == "fatal" and not (verdict.rule.startswith("code") or re.search(_OF_A_SERVICE, words)):
        return None
    return verdict.reason, verdict.rule


def by_chain(links: Iterable[tuple[Verdict, bool]]) -> Verdict:
    """One verdict for an error and those beneath it. The flag tells a stated cause from mere context."""
    (outer, _), *beneath = links
    chosen = outer
    for verdict, stated in beneath:
        if _knows_better(verdict, stated, chosen):
            chosen = verdict
    # "Connection error." says little; the error at the bottom has the cause.
    root = next((one for one, _ in reversed(beneath) if one.reason == chosen.reason == "network"), chosen)
    said = (root.message.partition(": ")[2] or root.message) in outer.message
    return replace(chosen, message=outer.message if said else f"{outer.message} ({root.message})")


def _knows_better(inner: Verdict, stated: bool, outer: Verdict) -> bool:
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
