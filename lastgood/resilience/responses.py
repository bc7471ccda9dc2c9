"""Classify a service's answer: by its codes, then by its own words, then by its status."""

import re
from collections.abc import Iterable, Mapping, Sequence

from lastgood.resilience import signs
from lastgood.resilience.bodies import Layer, layers
from lastgood.resilience.verdict import UserRule, Verdict, overrule
from lastgood.resilience.waits import reset_wait, stated_wait

Finding = tuple[str, str]  # a reason, and the rule that gave it


def classify_http(
    status: int | None, headers: Mapping[str, str] | None, body: object, rules: Sequence[UserRule] = ()
) -> Verdict:
    """The verdict on a failed request. `body` is text, bytes or parsed JSON; `status` may be 200, or unknown."""
    accounts = layers(body)
    for depth, layer in enumerate(accounts):
        # What follows "could not parse the tool call" is the model's text, however much it looks like an error.
        found = _by_code([layer], signs.EXACT_CODES) or by_phrase(layer.words, signs.PHRASES)
        if found and found[0] == "malformed_reply":
            del accounts[depth + 1 :]
    accounts.reverse()  # an upstream knows better than the gateway that wraps it

    fields = [pair for layer in accounts for pair in layer.fields]
    heads = {str(name).lower(): str(value) for name, value in [*fields, *(headers or {}).items()]}
    words = " ".join(layer.words for layer in accounts)
    wait = stated_wait(heads, fields, words)
    reason, rule = _decide(status, accounts, heads, wait)
    if reason == "rate_limit":
        wait = wait or reset_wait(heads, f"{words} {heads.get('type', '')}")
        reason, rule = _lasting_limit(accounts, wait) or (reason, rule)

    said = next((layer.message for layer in accounts if layer.message), "")
    message = signs.REASONS[reason][1] + (f" (HTTP {status})" if status else "") + (said and f": {said}")
    texts = [layer.message for layer in accounts] + [f"{name}: {value}" for name, value in fields]
    return overrule(signs.decided(reason, message, rule, wait), rules, *texts)


def _decide(status: int | None, accounts: list[Layer], heads: dict[str, str], wait: float | None) -> Finding:
    phrases = (by_phrase(layer.words, signs.PHRASES) for layer in accounts)
    found = (
        _by_code(accounts, signs.EXACT_CODES)
        or next(filter(None, phrases), None)
        or _by_code(accounts, signs.BROAD_CODES)
    )
    if found:
        return found
    code = next((layer.status for layer in accounts if layer.status), status)
    if not code or code < 300:
        nothing = ("malformed_reply", "no usable reply") if code else ("unknown", "no rule matched")
        return _by_code(accounts, signs.VAGUE_CODES) or nothing
    reason = signs.STATUSES.get(str(code)) or {4: "bad_request", 5: "server"}.get(code // 100, "unknown")
    if signs.REASONS[reason][0] == "fatal":
        if wait or heads.get("x-ratelimit-remaining") == "0":
            return "rate_limit", f"status {code} with a stated wait"
        if "true" in (heads.get("x-should-retry"), heads.get("retryable", "").lower()):
            return "server", f"status {code} marked retryable"
    return reason, f"status {code}"


def _lasting_limit(accounts: list[Layer], wait: float | None) -> Finding | None:
    """A rate limit that is really spent quota, or that this one request can never fit under."""
    fields = [(name.lower(), str(value).lower()) for layer in accounts for name, value in layer.fields]
    quotas = " ".join(value for name, value in fields if name.startswith("quota"))
    # The window's name is often in quotes, and on a rate limit nothing else is.
    said = " ".join(layer.message for layer in accounts).lower()
    if re.search(signs.LONG_WINDOW, quotas):  # Google states a wait of seconds even for these
        return "quota", "a daily quota"
    sizes = re.search(r"limit:? (\d{1,12}),.{0,30}requested:? ~?(\d{1,12})", said)
    if sizes and int(sizes[2]) > int(sizes[1]):
        return "context_length", "one request is over the whole limit"
    if wait or re.search(signs.SHORT_WINDOW, f"{said} {quotas}"):
        return None
    if re.search(signs.LONG_WINDOW, said):
        return "quota", "a daily or monthly limit with no stated wait"
    if "exceeded your current quota" in said and not any("resource_exhausted" in a.codes for a in accounts):
        return "quota", "spent quota with no stated wait"
    return None


def _by_code(accounts: list[Layer], table: dict[str, str]) -> Finding | None:
    codes = (code for layer in accounts for code in reversed(layer.codes))
    return next(((table[code], f"code {code}") for code in codes if code in table), None)


def by_phrase(words: str, table: Iterable[tuple[str, str, str]]) -> Finding | None:
    found = ((reason, f"message: {name}") for name, reason, pattern in table if re.search(pattern, words))
    return next(found, None) if words else None
