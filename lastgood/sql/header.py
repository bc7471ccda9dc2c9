"""The comment above a generated query, which says how it came to be."""

import textwrap
from collections.abc import Sequence
from datetime import datetime

from lastgood.logs import printable
from lastgood.sql.loop import Attempt
from lastgood.sql.writer import Writer
from lastgood.units import count


def header(goal: str, writer: Writer, attempts: Sequence[Attempt], now: datetime) -> str:
    fields = [
        ("Goal", goal),
        ("Model", writer.model),
        ("Generated", now.isoformat(timespec="seconds")),
        ("Tokens", f"{writer.tokens_in} in, {writer.tokens_out} out"),
        ("Latency", f"{writer.seconds:.1f} s in {count(writer.requests, 'request')}"),
        ("Reasoning", writer.reasoning[:600] or "none given"),
        *((f"Attempt {number} ({one.by})", outcome(one)) for number, one in enumerate(attempts, 1)),
    ]
    # Every kind of line break goes, so that no text can step out of its comment.
    lines = (" ".join(printable(f"{name}: {text}").split()) for name, text in fields)
    return "".join(
        textwrap.fill(one, 110, initial_indent="-- ", subsequent_indent="--   ") + "\n" for one in lines
    )


def outcome(attempt: Attempt) -> str:
    candidate = attempt.candidate
    steps = []
    for fix in candidate.fixes:
        steps.append(f"assumed: {fix}" if fix in candidate.assumptions else fix)
    if candidate.fault:
        steps.append(f"failed ({candidate.fault.stage}): {candidate.fault.brief}")
    else:
        steps.append("passed")
    return "; ".join(steps)
