"""`lastgood explain`: how an error would be classified, and by which rule."""

from typing import TYPE_CHECKING

import click

from lastgood.cli.base import App, command

if TYPE_CHECKING:
    from lastgood.resilience.errors.verdict import Verdict


@command("explain")
@click.argument("text", nargs=-1)
@click.option(
    "--status",
    type=click.IntRange(100, 599),
    help="Read TEXT as the body of an answer with this HTTP status.",
)
@click.option(
    "--exit-code", type=int, help="Read TEXT as the stderr of a command that ended with this status."
)
@click.option("--job", help="Use this job's retry settings.")
def explain(
    app: App, text: tuple[str, ...], status: int | None, exit_code: int | None, job: str | None
) -> None:
    """Say how an error would be classified, and why.

    TEXT is a message, a traceback, a JSON body or the output of `curl -i`.
    Without it, or with -, stdin is read.
    """
    from lastgood.errors import UsageError
    from lastgood.resilience.errors.classify import classify, classify_exit, classify_http
    from lastgood.resilience.retry import Policy

    if status and exit_code is not None:
        raise UsageError("Give --status or --exit-code, not both.")
    pasted = _pasted(text, optional=status is not None or exit_code is not None)

    # It works with no project, but a file that was asked for has to be there.
    has_project = job or app.file.exists() or str(app.file) != "lastgood.toml"
    rules = app.config.errors if has_project else ()
    policy = app.config.job(job).policy() if job else Policy()
    if status:
        verdict = classify_http(status, None, pasted, rules)
    elif exit_code is not None:
        verdict = classify_exit(exit_code, pasted, rules)
    else:
        verdict = classify(pasted, rules)
    _show(app, *policy.after(1, verdict))


def _pasted(words: tuple[str, ...], optional: bool) -> str:
    """The error's text, from the arguments or else from stdin."""
    import sys
    from collections import deque

    from lastgood.errors import UsageError

    text = " ".join(words)
    if text == "-" or not (words or optional or sys.stdin.isatty()):
        # Only the end of a long log matters.
        tail = deque(iter(lambda: sys.stdin.buffer.read(1_000_000), b""), maxlen=2)
        text = b"".join(tail).decode("utf-8-sig", "replace")
    if not (text.strip() or optional):
        raise UsageError('Give the error, as in: lastgood explain "HTTP 429: try again in 20s"')
    return text


def _show(app: App, verdict: "Verdict", wait: float | None) -> None:
    from dataclasses import asdict

    from lastgood.units import show_duration

    if app.json:
        record = asdict(verdict) | {"message": app.mask(verdict.message), "wait": wait}
        app.emit({key: value for key, value in record.items() if key != "spent"})
        return
    app.say(f"{verdict.kind} ({verdict.reason}): {verdict.message}")
    app.line(f"Rule: {verdict.rule}")
    if verdict.retry_after:
        app.say(f"Stated wait: {show_duration(verdict.retry_after)}")
    if wait is None:
        app.say("It would not be tried again.")
    else:
        app.say(f"It would be tried again in {show_duration(wait)}.")
    if verdict.reason == "unknown":
        app.say("An unknown error is retried. To decide otherwise, add an [[errors]] rule.")
