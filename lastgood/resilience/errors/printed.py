"""Find the last error in a text: the end of a command's stderr, a traceback, or something pasted."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lastgood.resilience.errors.bodies import wrapped
from lastgood.resilience.errors.lines import alarming, closing, noise, plain
from lastgood.resilience.errors.messages import by_chain, by_message
from lastgood.resilience.errors.reasons import decided
from lastgood.resilience.errors.responses import classify_http
from lastgood.resilience.errors.verdict import Fatal, Transient, UserRule, Verdict, overrule, overruled
from lastgood.resilience.errors.waits import stated_wait

MAX_TEXT = 200_000
_LAST_LINES = 6  # an error further up than this was survived

_HEADER = r"([A-Za-z_][\w.<>]*)(?:: (.*))?"
_CLASS = r"((?:\w+\.)*[A-Z]\w*(?:Error|Exception|Timeout))(?:: (.*))?"
_OWN_LINE = r"\w\S*(?: \S+){0,2}: "  # "tool: message", unlike the further lines of an exception's message
_AGENT_FAULT = r"signing failed.*: (?:agent refused operation|communication with agent failed)"
_CAUSED = "The above exception was the direct cause"


def classify_text(text: str, rules: Sequence[UserRule] = ()) -> Verdict:
    """The verdict on the last error in a text. Earlier ones were survived, so they do not count."""
    text = plain(text[-MAX_TEXT:])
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
    unindented = [n for n, line in enumerate(lines) if not line[0].isspace()][-_LAST_LINES:]
    spoken = [n for n in unindented if not noise(lines[n]) and (not raised or re.match(_OWN_LINE, lines[n]))]
    blocks = [_block(lines, n) for n in spoken]
    for at in reversed(range(len(blocks))):
        verdict, line = _by_printed(blocks[at], rules), lines[spoken[at]]
        if overruled(verdict, rules):
            return verdict
        if verdict.reason == "unknown" and not alarming(line):
            continue
        if verdict.reason == "unknown" and raised and raised.kind == "transient":
            return raised
        return _with_cause(verdict, blocks[: at + 1], rules)
    return None


def _with_cause(last: Verdict, blocks: list[str], rules: Sequence[UserRule]) -> Verdict:
    """Add the error before the last one, if that may be its cause. `last` is the last block's verdict."""
    *earlier, final = blocks
    if "Permission denied" in final and (faults := [one for one in earlier if re.search(_AGENT_FAULT, one)]):
        return overrule(decided("network", f"{faults[-1]} ({final})", "the ssh agent failed"), rules)
    causes = [block for block in earlier if not closing(block)]
    if not causes or (last.reason != "unknown" and not closing(final)):
        return last
    cause = _by_printed(causes[-1], rules)
    both = decided(last.reason, f"{cause.message} ({last.message})", last.rule).message
    if closing(final) and (cause.reason != "unknown" or overruled(cause, rules)):
        return replace(cause, message=both)
    if closing(final) or cause.reason != "unknown" or alarming(causes[-1]):
        return replace(last, message=both)  # the earlier error may have been survived, so it is only quoted
    return last


def _by_printed(block: str, rules: Sequence[UserRule]) -> Verdict:
    return overrule(_by_block(block, _CLASS), rules, block)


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
