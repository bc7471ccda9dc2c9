"""Classify a service's answer: by its codes, then by its own words, then by its status."""

import re
from collections.abc import Iterable, Mapping, Sequence

from lastgood.resilience.errors import service_rules as table
from lastgood.resilience.errors.bodies import Layer, layers
from lastgood.resilience.errors.reasons import REASONS, decided
from lastgood.resilience.errors.verdict import UserRule, Verdict, overrule
from lastgood.resilience.errors.waits import reset_wait, stated_wait

Finding = tuple[str, str]  # a reason, and the rule that gave it


def classify_http(
    status: int | None, headers: Mapping[str, str] | None, body: object, rules: Sequence[UserRule] = ()
) -> Verdict:
    """The verdict on a failed request. `body` is text, bytes or parsed JSON; `status` may be 200 or None."""
    accounts, echoing = layers(body), False
    for depth, layer in enumerate(accounts):
        # What follows "could not parse the tool call" is the model's text, even if it looks like an error.
        found = _by_code(layer.codes, table.EXACT_CODES) or by_phrase(layer.words, table.PHRASES)
        if found and found[0] == "malformed_reply":
            del accounts[depth + 1 :]
            echoing = True
    accounts.reverse()  # an upstream knows better than the gateway that wraps it

    fields = [pair for layer in accounts for pair in layer.fields]
    heads = {str(name).lower(): str(value) for name, value in [*fields, *(headers or {}).items()]}
    words = " ".join(layer.words for layer in accounts)
    wait = stated_wait(heads, fields, words.partition(":")[0] if echoing else words)
    reason, rule = _decide(status, accounts, heads, wait)
    if reason in ("quota", "context_length") and _only_advice(rule, words, wait):
        reason, rule = "rate_limit", "a rate limit with advice"
    if reason == "rate_limit":
        wait = wait or reset_wait(heads, f"{words} {heads.get('type', '')}")
        reason, rule = _lasting_limit(accounts, wait) or (reason, rule)

    said = next((layer.message for layer in accounts if layer.message), "")
    message = REASONS[reason][1] + (f" (HTTP {status})" if status else "") + (said and f": {said}")
    texts = [layer.message for layer in accounts] + [f"{name}: {value}" for name, value in fields]
    return overrule(decided(reason, message, rule, wait), rules, *texts)


def _decide(status: int | None, accounts: list[Layer], heads: dict[str, str], wait: float | None) -> Finding:
    words = " ".join(layer.words for layer in accounts)
    status = next((layer.told_status for layer in accounts if layer.told_status), status) or 0
    passing = bool(re.search(table.PASSING, words))
    doubted = _doubted(status, passing, heads)
    codes = [code for layer in accounts for code in reversed(layer.codes)]
    classes = [name for layer in accounts for name in reversed(layer.classes)]
    phrases = [row for row in table.PHRASES if row[1] not in doubted]
    found = (
        _by_code(codes + classes, table.EXACT_CODES)
        or next(filter(None, (by_phrase(layer.words, phrases) for layer in accounts)), None)
        or _by_broad_code(status, accounts)
    )
    if found:
        return found
    if status < 300:
        if passing:
            return "server", "message: a passing fault"
        if found := _by_code(codes, table.VAGUE_CODES):
            return found
        if not status:
            return "unknown", "no rule matched"
        return (
            ("server", "an error under a good status") if words.strip() else ("malformed_reply", "no reply")
        )
    reason = table.STATUSES.get(str(status)) or {4: "bad_request", 5: "server"}.get(status // 100, "unknown")
    if REASONS[reason][0] == "fatal" and status not in (401, 404):
        if wait or (status == 403 and heads.get("x-ratelimit-remaining") == "0"):
            return "rate_limit", f"status {status} with a stated wait"
        marked = "true" in (heads.get("x-should-retry"), heads.get("retryable", "").lower())
        if marked or (passing and reason == "bad_request" and not doubted):
            return "server", f"status {status}, said to be passing"
    return reason, f"status {status}"


def _doubted(status: int, passing: bool, heads: dict[str, str]) -> tuple[str, ...]:
    """The reasons that mere words cannot establish, against what the rest of the answer says."""
    if status == 429:
        return "bad_request", "not_found", "content_filter"
    if status >= 500 and passing:
        return "bad_request", "not_found", "auth"
    if status == 404:
        return ("bad_request",)
    if status in (400, 422) and (param := heads.get("param", "None")) not in ("None", "null", ""):
        # It names the parameter at fault. If that is one of the messages, a bad tool call is the caller's.
        outages = ("rate_limit", "overloaded", "network", "timeout", "server")
        return (*outages, "malformed_reply") if param.startswith("messages[") else outages
    return ()


def _by_broad_code(status: int, accounts: list[Layer]) -> Finding | None:
    for layer in accounts:
        found = _by_code([*reversed(layer.codes), *reversed(layer.classes)], table.BROAD_CODES)
        # A gateway's status says nothing of the upstream error that it wraps.
        if not (found or layer.status or layer is accounts[-1] or status in table.TELLING_STATUSES):
            found = _by_code(layer.codes, table.VAGUE_CODES)
        if not found and status == 500:
            found = _by_code(layer.classes, table.VAGUE_CODES)
        if found and not (found[0] == "server" and status in table.TELLING_STATUSES):
            return found
    return None


def _only_advice(rule: str, words: str, wait: float | None) -> bool:
    """Whether the talk of money or size is an ordinary rate limit's advice on getting more through."""
    if rule in ("message: no money", "code insufficient_quota") and re.search(table.SHORT_WINDOW, words):
        return True
    return bool(wait and rule in ("message: no money", "message: too long") and "rate limit" in words)


def _lasting_limit(accounts: list[Layer], wait: float | None) -> Finding | None:
    """A rate limit that is really spent quota, or that this one request can never fit under."""
    fields = [(name.lower(), str(value).lower()) for layer in accounts for name, value in layer.fields]
    quotas = " ".join(value for name, value in fields if name.startswith("quota"))
    # The window's name is often in quotes, and on a rate limit nothing else is.
    said = " ".join(layer.message for layer in accounts).lower()
    if any(name in ("quota_limit_value", "quotavalue") and value == "0" for name, value in fields):
        return "quota", "a limit of zero"
    if re.search(table.LONG_WINDOW, quotas):  # Google states a wait of seconds even for these
        return "quota", "a daily quota"
    sizes = re.search(r"limit:? (\d{1,12}),.{0,30}requested:? ~?(\d{1,12})", said)
    if sizes and int(sizes[2]) > int(sizes[1]):
        return "context_length", "one request is over the whole limit"
    if wait or re.search(table.SHORT_WINDOW, f"{said} {quotas}"):
        return None
    if re.search(table.LONG_WINDOW, said):
        return "quota", "a daily or monthly limit with no stated wait"
    # Google words its per-minute limits as spent quota.
    google = any("resource_exhausted" in layer.codes for layer in accounts)
    words = " ".join(layer.words for layer in accounts)
    if re.search(table.ALLOWANCE, words) and not (google or re.search(table.PASSING, words)):
        return "quota", "a spent allowance with no stated wait"
    return None


def _by_code(codes: Iterable[str], rows: Sequence[tuple[str, str]]) -> Finding | None:
    found = ((reason, f"code {code}") for code in codes for reason, fits in rows if re.search(fits, code))
    return next(found, None)


def by_phrase(words: str, rows: Iterable[tuple[str, str, str]]) -> Finding | None:
    found = ((reason, f"message: {name}") for name, reason, pattern in rows if re.search(pattern, words))
    return next(found, None) if words else None
