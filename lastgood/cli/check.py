"""`check` and `schema`."""

from collections.abc import Iterable

import click

from lastgood.cli.base import App, command
from lastgood.errors import Refused, UsageError


@command("check")
@click.option("--notify", is_flag=True, help="Also send a test notice to each channel.")
@click.option("--offline", is_flag=True, help="Only what needs no secret, network or job's program.")
def check(app: App, notify: bool, offline: bool) -> int:
    """Find now what would fail tonight."""
    if offline and notify:
        raise UsageError("--offline sends nothing, so it does not go with --notify.")
    if offline:
        return _check_offline(app)
    from itertools import chain

    from lastgood import preflight
    from lastgood.notify.preflight import send_test

    project = app.project
    project.wake()  # a daemon looks at the file now, and not at its next tick
    findings = chain(preflight.check(project), preflight.daemons(project))
    return _report(app, chain(findings, send_test(project) if notify else ()), Refused)


def _check_offline(app: App) -> int:
    from datetime import UTC, datetime

    from lastgood.config.load import examine
    from lastgood.masking import Masker
    from lastgood.runner import offline

    reading = examine(app.file, offline=True)
    mask = Masker(reading.config.secrets)
    found = offline.check(reading, datetime.now(UTC))
    masked = ((level, subject, mask(message)) for level, subject, message in found)
    return _report(app, masked, UsageError if reading.mistakes else Refused)


def _report(app: App, findings: Iterable[tuple[str, str, str]], failure: type[Exception]) -> int:
    from lastgood.units import count

    faults = 0
    for level, subject, message in findings:
        faults += level == "fault"
        if app.json:
            app.emit({"status": level, "check": subject, "message": app.mask(message)})
        else:
            app.say(f"{level:<8} {subject}: {message}")
    if faults:
        raise failure(f"{count(faults, 'fault')} found.")
    return 0


@command("schema")
def schema(app: App) -> None:
    """Print the JSON Schema of lastgood.toml."""
    import json

    from lastgood.config.json_schema import json_schema

    click.echo(json.dumps(json_schema(), indent=None if app.json else 2))
