"""Classify errors that arrive as text: an exception's message, a traceback, the end of a command's stderr."""

import errno
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from lastgood.resilience.bodies import MAX_MESSAGE, own_words, wrapped
from lastgood.resilience.reasons import decided
from lastgood.resilience.responses import Finding, by_phrase, classify_http
from lastgood.resilience.system_rules import CLASSES, CLICKHOUSE_CODES, ERRNOS, PHRASES
from lastgood.resilience.verdict import UserRule, Verdict, overrule
from lastgood.resilience.waits import stated_wait

MAX_TEXT = 200_000

# How openai, httpx, requests, urllib, curl, wget, Google's clients and people write a status.
_STATUS = (
    r"(?i)(?:error code:|(?:client|server) error '|http(?:/[\d.]+| error| status)?:?|returned error:"
    r"|status(?:[ _]code)?[:=]?|\berror(?= \d+: )|too many) ?([45]\d\d)\b(?![.,]\d)"
    r"|(?:^|: )([45]\d\d)(?= (?:client error|server error|(?-i:[A-Z]\w+))|, message=)"
)
_CLICKHOUSE = r"(?i)\bcode: (\d{1,4})(?:\. DB::|, server response|\.?\s+DB::)"
_HEADER = r"([A-Za-z_][\w.<>]*)(?:: (.*))?"
_CLASS = r"((?:\w+\.)*[A-Z]\w*(?:Error|Exception|Timeout))(?:: (.*))?"
_ALARM = r"(?i)error|fatal|fail|exception|cannot|can't|could not|unable|denied|refused|abort|panic|^curl: \("
_NOISE = (
    r"(?i)^\W*(?:[\d:.,TZ/+ -]{8,40}\W*)?(?:warn|info|debug|notice|hint|detail)|warning:|^make(?:\[\d+\])?: "
)
_DATA_FAULT = r"NoneType|'str' object has no attribute 'choices'|(?:string|list) indices must be"
_CAUSED = "The above exception was the direct cause"


def by_message(names: Sequence[str], message: str) -> Verdict:
    """The verdict on one error, from the names of its class and ancestors, if any, and its message."""
    shown = f"{names[0]}: {message}".removesuffix(": ") if names else message
    head = message[:MAX_MESSAGE]
    if code := re.search(_CLICKHOUSE, head):
        return by_clickhouse_code(int(code[1]), shown)
    name = next((name for name in names if name in CLASSES), "")
    by_class = (CLASSES[name], f"exception {name}") if name else None
    if by_class and by_class[0] == "bug":
        # These are what code does with a reply that is not what it expected.
        found = ("unknown", "unexpected data") if re.search(_DATA_FAULT, head) else by_class
        return decided(found[0], shown, found[1])

    words = own_words(head)
    if not by_class or name == "URLError":
        status = re.search(_STATUS, head.split("{")[0])
        if status and (status[1] or status[2]) in own_words(head.replace("error '", "error ")):
            code_ = int(status[1] or status[2])
            return classify_http(code_, None, head[status.end() :].lstrip(" :-.") + message[MAX_MESSAGE:])
        if any(wrapped(message)) and (verdict := classify_http(None, None, message)).reason != "unknown":
            return verdict
    # A network error quotes the error beneath it, and that is no echo.
    system = head.lower() if by_class and by_class[0] == "network" else words
    found = (
        _by_errno(head)
        or by_phrase(system, PHRASES)
        or by_class
        or _by_service_phrase(words)
        or ("unknown", "no rule matched")
    )
    return decided(found[0], shown, found[1], stated_wait({}, (), words))


def by_clickhouse_code(code: int, message: str) -> Verdict:
    return decided(CLICKHOUSE_CODES.get(str(code), "unknown"), message, f"ClickHouse code {code}")


def _by_errno(message: str) -> Finding | None:
    found = re.match(r"\[Errno (\d{1,4})\]|.{0,40}?\b(E[A-Z]{4,12})\b(?<!ERROR)", message)
    name = found and (found[2] or errno.errorcode.get(int(found[1])))
    return (ERRNOS[name], f"errno {name}") if name in ERRNOS else None


def _by_service_phrase(words: str) -> Finding | None:
    verdict = classify_http(None, None, words)
    # With no sign that a service said it, "invalid value" may be about tonight's data.
    return None if verdict.reason in ("unknown", "bad_request") else (verdict.reason, verdict.rule)


def by_chain(links: Iterable[tuple[Verdict, bool]]) -> Verdict:
    """One verdict for an error and those beneath it. The flag tells a stated cause from mere context."""
    (outer, _), *beneath = links
    chosen = outer
    for verdict, stated in beneath:
        if verdict.reason == "unknown" or chosen.spent:
            continue
        if chosen.reason == "unknown":
            # An error that was being handled may have nothing to do with this one, unless a service sent it.
            better = (
                stated or verdict.kind == "transient" or verdict.reason not in ("bug", "permission", "sql")
            )
        elif chosen.reason == "bug":
            better = verdict.kind == "transient" and verdict.reason != "missing_file"  # a bug in a handler
        elif chosen.reason == "network":
            better = verdict.reason in ("tls", "bad_request") and verdict.rule.startswith(
                ("exc", "message: cert")
            )
        else:
            better = verdict.reason == chosen.reason and (verdict.spent or bool(verdict.retry_after))
        chosen = verdict if better else chosen
    root = next((v for v, _ in reversed(beneath) if v.reason == chosen.reason == "network"), chosen)
    detail = root.message.partition(": ")[2] or root.message
    return replace(
        chosen, message=outer.message if detail in outer.message else f"{outer.message} ({root.message})"
    )


def classify_text(text: str, rules: Sequence[UserRule] = ()) -> Verdict:
    """The verdict on the last error in a text. Earlier ones were survived, so they do not count."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", text[-MAX_TEXT:]).lstrip("\ufeff").strip()
    if pasted := _pasted_response(text, rules):
        return pasted
    lines = [line.rstrip() for line in re.split(r"[\r\n]+", text) if line.strip()]
    raised = _tracebacks(lines)
    after = raised[-1][0] + 1 if raised else 0
    recent = [n for n in range(after, len(lines)) if not lines[n][0].isspace()][-6:]
    for n in reversed(recent):
        if re.search(_NOISE, lines[n][:200]):
            continue
        block = _block(lines, n)
        named = re.fullmatch(_CLASS, block, re.DOTALL)
        verdict = overrule(_named(named) if named else by_message((), block), rules, block)
        if verdict.reason != "unknown" or (not raised and re.search(_ALARM, lines[n])):
            return verdict
    if not raised:
        return decided("unknown", lines[-1] if lines else "", "no rule matched")
    links, stated = [], True
    for n, caused in reversed(raised[-10:]):
        header = re.fullmatch(_HEADER, _block(lines, n), re.DOTALL)
        verdict = _named(header) if header else by_message((), lines[n])
        links.append((overrule(verdict, rules), stated))
        stated = stated and caused
    return by_chain(links)


def _named(header: re.Match[str]) -> Verdict:
    name, message = header[1].rpartition(".")[2], header[2] or ""
    if header[1].startswith("lastgood.") and name in ("Transient", "Fatal"):
        return Verdict(
            "fatal" if name == "Fatal" else "transient", "declared", message, None, f"raised {name}"
        )
    return by_message([name], message)


def _block(lines: list[str], n: int) -> str:
    """A line with the lines that carry it on: indented ones, or the rest of a JSON body."""
    end = n + 1
    while end < min(len(lines), n + 200) and re.match(r"\s+(?!at |File )\S|[}\]]", lines[end]):
        end += 1
    return "\n".join(lines[n:end])


def _tracebacks(lines: list[str]) -> list[tuple[int, bool]]:
    """For each exception in the last chain: its line, and whether the one before is its stated cause."""
    chain: list[tuple[int, bool]] = []
    inside = linked = caused = False
    for n, line in enumerate(lines):
        if line.startswith((_CAUSED, "During handling of the above exception")):
            linked, caused = True, line.startswith(_CAUSED)
        elif line.startswith('  File "'):  # a SyntaxError has no heading, and a tail may have lost it
            inside = True
        elif inside and not line[0].isspace():
            chain = [*chain[-10:], (n, caused)] if linked else [(n, False)]
            inside = linked = False
    return chain


def _pasted_response(text: str, rules: Sequence[UserRule]) -> Verdict | None:
    """A bare body, or a whole response as `curl -i` prints it."""
    if start := re.match(r"HTTP/[\d.]+ (\d{3}).*\n", text):
        head, _, body = ("\n" + text[start.end() :].replace("\r\n", "\n")).partition("\n\n")
        headers = dict(re.findall(r"(?m)^([\w-]+): *(.*)$", head))
        return classify_http(int(start[1]), headers, body, rules)
    if text.startswith(("{", "[")) and text.endswith(("}", "]")) and not re.search(r"\n[{[].", text):
        return classify_http(None, None, text, rules) if any(wrapped(text)) else None
    return None
