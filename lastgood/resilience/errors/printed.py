"""Find the last error in a text: the end of a command's stderr, a traceback, or something pasted."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lastgood.resilience.errors.bodies import wrapped
from lastgood.resilience.errors.messages import by_chain, by_message
from lastgood.resilience.errors.reasons import decided
from lastgood.resilience.errors.responses import classify_http
from lastgood.resilience.errors.verdict import Fatal, Transient, UserRule, Verdict, overrule, overruled
from lastgood.resilience.errors.waits import stated_wait

MAX_TEXT = 200_000
_LAST_LINES = 6  # an error further up than this was survived

_HEADER = r"([A-Za-z_][\w.<>]*)(?:: (.*))?"
_CLASS = r"((?:\w+\.)*[A-Z]\w*(?:Error|Exception|Timeout))(?:: (.*))?"
_ALARM = (
    r"(?i)error|fatal|fail|exception|cannot|can't|could not|unable|denied|refused|abort|^curl: \("
    r"|closed|terminated|killed|interrupted|time(?:d )?out|giving up"
)
_OWN_LINE = r"\w\S*(?: \S+){0,2}: "  # "tool: message", unlike the further lines of an exception's message
# Warnings, quoted source, and tools that only sum up the error before.
_NOISE = (
    r"(?i)^\W*(?:[\d:.,TZ/+ -]{8,40}\W*)?(?:warn|info|debug|notice|hint|detail|line \d+:)|warning:"
    r"|^make(?:\[\d+\])?: |^rsync(?: error: (?:unexplained|error starting)|: connection unexpectedly)"
    r"|^fatal: could not read from remote|^curl failed to verify|^commandexception: \d+ file"
    r"|^\w+: (?:detail: (?!error)|hint: )|^could not (?:chdir|change directory) to"
)
_CAUSED = "The above exception was the direct cause"


def classify_text(text: str, rules: Sequence[UserRule] = ()) -> Verdict:
    """The verdict on the last error in a text. Earlier ones were survived, so they do not count."""
    text = re.sub(r"\x1b\[[0-9;]{0,40}m", "", text[-MAX_TEXT:]).lstrip("\ufeff").strip()
    text = text.replace("\xa0", " ")  # as copied from a page or a chat
    if pasted := _pasted_response(text, rules):
        return pasted
    if "+ Exception Group Traceback" in text:
        text = re.sub(r"(?m)^ {0,40}(?:\| ?|\+[-+ ].*)", "", text)
    lines = [line.rstrip() for line in re.split(r"[\r\n]+", text) if line.strip()]
    chain = _exceptions(lines)
    if not chain:
        unknown = decided("unknown", lines[-1] if lines else "", "no rule matched")
        return _by_last_lines(lines, None, rules) or overrule(unknown, rules)
    raised = _by_traceback(lines, chain, rules)
    last, _ = chain[-1]
    return _by_last_lines(lines[last + 1 :], raised, rules) or raised


def _by_last_lines(lines: list[str], raised: Verdict | None, rules: Sequence[UserRule]) -> Verdict | None:
    """The last error that a tool printed. `raised` is the verdict on a traceback just above these lines."""
    unindented = [n for n, line in enumerate(lines) if not line[0].isspace()]
    for n in reversed(unindented[-_LAST_LINES:]):
        line = lines[n][:1000]
        if re.search(_NOISE, line[:200]) or (raised and not re.match(_OWN_LINE, line)):
            continue
        block = _block(lines, n)
        verdict = overrule(_by_block(block, _CLASS), rules, block)
        if verdict.reason != "unknown" or overruled(verdict, rules):
            return verdict
        if re.search(_ALARM, line):
            return raised if raised and raised.kind == "transient" else verdict
    return None


def _by_traceback(lines: list[str], chain: list[tuple[int, bool]], rules: Sequence[UserRule]) -> Verdict:
    links, stated = [], True
    for n, caused in reversed(chain):
        block = _block(lines, n)
        verdict = _by_block(block, _HEADER)
        if verdict.reason != "declared":
            verdict = overrule(verdict, rules, block)
        links.append((verdict, stated))
        stated = stated and caused
    return by_chain(links)


def _by_block(block: str, pattern: str) -> Verdict:
    """`pattern` tells an exception's class from its message, if the block names one."""
    header = re.fullmatch(pattern, block, re.DOTALL)
    if not header:
        return by_message((), block)
    name, message = header[1].rpartition(".")[2], header[2] or ""
    if header[1].startswith("lastgood.") and name in ("Transient", "Fatal"):
        said, wait = message.partition("\n")[0][:500], stated_wait({}, (), message)
        return replace((Fatal if name == "Fatal" else Transient)(said).verdict, retry_after=wait)
    return by_message([name], message)


def _block(lines: list[str], n: int) -> str:
    """A line with the lines that carry it on: indented ones, or the rest of a JSON body."""
    end = n + 1
    while end < min(len(lines), n + 200) and re.match(r"\s++(?!at |File )|[}\]]", lines[end]):
        end += 1
    return "\n".join(lines[n:end])


def _exceptions(lines: list[str]) -> list[tuple[int, bool]]:
    """For each exception in the last traceback: its line, and whether the one before is its stated cause."""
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
    if start := re.match(r"HTTP/[\d.]+ ([45]\d\d).*\n", text):
        head, _, body = ("\n" + text[start.end() :].replace("\r\n", "\n")).partition("\n\n")
        headers = dict(re.findall(r"(?m)^([\w-]+): *(.*)$", head))
        return classify_http(int(start[1]), headers, body, rules)
    if text.startswith(("{", "[")) and text.endswith(("}", "]")) and not re.search(r"\n[{\[].", text):
        return classify_http(None, None, text, rules) if any(wrapped(text)) else None
    return None
