"""Classify a service's answer: by its codes, then by its own words, then by its status."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from lastgood.resilience.errors import service_rules as table
from lastgood.resilience.errors.bodies import Layer, layers
from lastgood.resilience.errors.reasons import REASONS, decided
from lastgood.resilience.errors.verdict import UserRule, Verdict, overrule
from lastgood.resilience.errors.waits import reset_wait, stated_wait


@dataclass(frozen=True)
class Ruling:
    """The reason for a failure, and the rule that gave it."""

    reason: str
    rule: str  # what gave the reason, in words for people
    code: str = ""  # the service's code, if that gave it
    phrase: str = ""  # the name of the phrase, if that gave it


NO_RULE = Ruling("unknown", "no rule matched")


@dataclass(frozen=True)
class Answer:
    """What a service has said about a failed request."""

    status: int  # an upstream's, if the body tells of one; 0 if there is none
    accounts: list[Layer]  # an upstream knows better than the gateway that wraps it, so it comes first
    fields: list[tuple[str, object]]
    by_name: dict[str, str]  # the headers and the body's fields; the names are in lower case
    words: str
    wait: float | None


def classify_http(
    status: int | None, headers: Mapping[str, str] | None, body: object, rules: Sequence[UserRule] = ()
) -> Verdict:
    """The verdict on a failed request. `body` is text, bytes or parsed JSON; `status` may be 200 or None."""
    answer = read_answer(status, headers, body)
    ruling, wait = weigh(answer)
    messages = [account.message for account in answer.accounts]
    message = REASONS[ruling.reason][1]
    if status:
        message += f" (HTTP {status})"
    if said := next(filter(None, messages), ""):
        message += f": {said}"
    fields = [f"{name}: {value}" for name, value in answer.fields]
    return overrule(decided(ruling.reason, message, ruling.rule, wait), rules, *messages, *fields)


def read_answer(status: int | None, headers: Mapping[str, str] | None, body: object) -> Answer:
    accounts: list[Layer] = []
    echoing = False
    for account in layers(body):
        accounts.insert(0, account)
        # What follows "could not parse the tool call" is the model's text, even if it looks like an error.
        found = _by_code(account.codes, table.EXACT_CODES) or by_phrase(account.words, table.PHRASES)
        if found and found.reason == "malformed_reply":
            echoing = True
            break
    fields = [pair for account in accounts for pair in account.fields]
    by_name = {str(name).lower(): str(value) for name, value in [*fields, *(headers or {}).items()]}
    words = " ".join(account.words for account in accounts)
    wait = stated_wait(by_name, fields, words.partition(":")[0] if echoing else words)
    told = next(filter(None, (account.told_status for account in accounts)), status)
    return Answer(told or 0, accounts, fields, by_name, words, wait)


def weigh(answer: Answer) -> tuple[Ruling, float | None]:
    """The reason for the failure, and the wait that the service asks for."""
    ruling = _decide(answer)
    if ruling.reason in ("quota", "context_length") and _only_advice(ruling, answer):
        ruling = Ruling("rate_limit", "a rate limit with advice")
    if ruling.reason != "rate_limit":
        return ruling, answer.wait
    wait = answer.wait or reset_wait(answer.by_name, f"{answer.words} {answer.by_name.get('type', '')}")
    return _lasting_limit(answer, wait) or ruling, wait


def _decide(answer: Answer) -> Ruling:
    passing = bool(re.search(table.PASSING, answer.words))
    doubted = _doubted(answer.status, passing, answer.by_name)
    codes = [code for account in answer.accounts for code in reversed(account.codes)]
    classes = [name for account in answer.accounts for name in reversed(account.classes)]
    found = (
        _by_code(codes + classes, table.EXACT_CODES)
        or _by_words(answer.accounts, doubted)
        or _by_broad_code(answer.status, answer.accounts)
    )
    if found:
        return found
    if answer.status < 300:
        return _without_bad_status(answer, passing, codes)
    return _by_status(answer, passing and not doubted)


def _by_words(accounts: list[Layer], doubted: tuple[str, ...]) -> Ruling | None:
    phrases = [(name, reason, pattern) for name, reason, pattern in table.PHRASES if reason not in doubted]
    for account in accounts:
        if found := by_phrase(account.words, phrases):
            return found
    return None


def _without_bad_status(answer: Answer, passing: bool, codes: list[str]) -> Ruling:
    if passing:
        return Ruling("server", "message: a passing fault")
    if found := _by_code(codes, table.VAGUE_CODES):
        return found
    if not answer.status:
        return NO_RULE
    if answer.words.strip():
        return Ruling("server", "an error under a good status")
    return Ruling("malformed_reply", "no reply")


def _by_status(answer: Answer, passing: bool) -> Ruling:
    """`passing`: the message says that the fault will pass, as in "try again later"."""
    status, by_name = answer.status, answer.by_name
    reason = table.STATUSES.get(str(status)) or {4: "bad_request", 5: "server"}.get(status // 100, "unknown")
    if REASONS[reason][0] == "fatal" and status not in (401, 404):
        if answer.wait or (status == 403 and by_name.get("x-ratelimit-remaining") == "0"):
            return Ruling("rate_limit", f"status {status} with a stated wait")
        marked = "true" in (by_name.get("x-should-retry"), by_name.get("retryable", "").lower())
        if marked or (passing and reason == "bad_request"):
            return Ruling("server", f"status {status}, said to be passing")
    return Ruling(reason, f"status {status}")


def _doubted(status: int, passing: bool, by_name: dict[str, str]) -> tuple[str, ...]:
    """The reasons that mere words cannot establish, against what the rest of the answer says."""
    if status == 429:
        return "bad_request", "not_found", "content_filter"
    if status >= 500 and passing:
        return "bad_request", "not_found", "auth"
    if status == 404:
        return ("bad_request",)
    if status in (400, 422) and (param := by_name.get("param", "None")) not in ("None", "null", ""):
        # It names the parameter at fault. If that is one of the messages, a bad tool call is the caller's.
        outages = ("rate_limit", "overloaded", "network", "timeout", "server")
        return (*outages, "malformed_reply") if param.startswith("messages[") else outages
    return ()


def _by_broad_code(status: int, accounts: list[Layer]) -> Ruling | None:
    """By a code that names a family of errors, or by a vague one where no status says more."""
    for layer in accounts:
        found = _by_code([*reversed(layer.codes), *reversed(layer.classes)], table.BROAD_CODES)
        # A gateway's status says nothing of the upstream error that it wraps.
        if not (found or layer.status or layer is accounts[-1] or status in table.TELLING_STATUSES):
            found = _by_code(layer.codes, table.VAGUE_CODES)
        if not found and status == 500:
            found = _by_code(layer.classes, table.VAGUE_CODES)
        if found and not (found.reason == "server" and status in table.TELLING_STATUSES):
            return found
    return None


def _only_advice(ruling: Ruling, answer: Answer) -> bool:
    """Whether the talk of money or size is an ordinary rate limit's advice on getting more through."""
    of_money = ruling.phrase == "no money" or ruling.code == "insufficient_quota"
    if of_money and re.search(table.SHORT_WINDOW, answer.words):
        return True
    return bool(answer.wait) and ruling.phrase in ("no money", "too long") and "rate limit" in answer.words


def _lasting_limit(answer: Answer, wait: float | None) -> Ruling | None:
    """A rate limit that is really spent quota, or that this one request can never fit under."""
    fields = [(name.lower(), str(value).lower()) for name, value in answer.fields]
    quotas = " ".join(value for name, value in fields if name.startswith("quota"))
    # The window's name is often in quotes, and on a rate limit nothing else is.
    said = " ".join(account.message for account in answer.accounts).lower()
    if ("quota_limit_value", "0") in fields or ("quotavalue", "0") in fields:
        return Ruling("quota", "a limit of zero")
    if re.search(table.LONG_WINDOW, quotas):  # Google states a wait of seconds even for these
        return Ruling("quota", "a daily quota")
    sizes = re.search(r"limit:? (\d{1,12}),.{0,30}requested:? ~?(\d{1,12})", said)
    if sizes and int(sizes[2]) > int(sizes[1]):
        return Ruling("context_length", "one request is over the whole limit")
    if wait or re.search(table.SHORT_WINDOW, f"{said} {quotas}"):
        return None
    if re.search(table.LONG_WINDOW, said):
        return Ruling("quota", "a daily or monthly limit with no stated wait")
    if _spent_allowance(answer):
        return Ruling("quota", "a spent allowance with no stated wait")
    return None


def _spent_allowance(answer: Answer) -> bool:
    if any("resource_exhausted" in account.codes for account in answer.accounts):
        return False  # Google words its per-minute limits as spent quota
    return bool(re.search(table.ALLOWANCE, answer.words)) and not re.search(table.PASSING, answer.words)


def _by_code(codes: Iterable[str], rows: Sequence[tuple[str, str]]) -> Ruling | None:
    for code in codes:
        for reason, pattern in rows:
            if re.search(pattern, code):
                return Ruling(reason, f"code {code}", code=code)
    return None


def by_phrase(words: str, rows: Iterable[tuple[str, str, str]]) -> Ruling | None:
    for name, reason, pattern in rows:
        if words and re.search(pattern, words):
            return Ruling(reason, f"message: {name}", phrase=name)
    return None
