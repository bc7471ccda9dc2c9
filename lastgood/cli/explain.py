"""`lastgood explain`: how an error would be classified, and by which rule."""

import click

from lastgood.cli.base import App, command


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
    import sys
    from collections import deque
    from dataclasses import asdict

    from lastgood.errors import UsageError
    from lastgood.resilience.errors.classify import classify, classify_exit, classify_http
    from lastgood.resilience.retry import Policy
    from lastgood.units import show_duration

    if status and exit_code is not None:
        raise UsageError("Give --status or --exit-code, not both.")
    pasted = " ".join(text)
    if pasted == "-" or not (text or status or exit_code is not None or sys.stdin.isatty()):
        # Only the end of a long log matters.
        tail = deque(iter(lambda: sys.stdin.buffer.read(1_000_000), b""), maxlen=2)
        pasted = b"".join(tail).decode("utf-8-sig", "replace")
    if not (pasted.strip() or status or exit_code is not None):
        raise UsageError('Give the error, as in: lastgood explain "HTTP 429: try again in 20s"')

    # It works with no project, but a file that was asked for has to be there.
    wanted = job or app.file.exists() or str(app.file) != "lastgood.toml"
    rules = app.config.errors if wanted else ()
    if job:
        app.config.job(job)
    policy = app.config.job(job).policy() if job else Policy()
    if status:
        verdict = classify_http(status, None, pasted, rules)
    else:
        verdict = classify(pasted, rules) if exit_code is None else classify_exit(exit_code, pasted, rules)
    verdict, wait = policy.after(1, verdict)

    if app.json:
        record = asdict(verdict) | {"message": app.mask(verdict.message), "wait": wait}
        app.emit({key: value for key, value in record.items() if key != "spent"})
        return
    app.say(f"{verdict.kind} ({verdict.reason}): {verdict.message}")
    app.say(f"Rule: {verdict.rule}")
    if verdict.retry_after:
        app.say(f"Stated wait: {show_duration(verdict.retry_after)}")
    app.say(
        "It would not be tried again."
        if wait is None
        else f"It would be tried again in {show_duration(wait)}."
    )
    if verdict.reason == "unknown":
        app.say("An unknown error is retried. To decide otherwise, add an [[errors]] rule.")
