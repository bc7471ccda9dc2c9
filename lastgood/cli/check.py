"""`check` and `schema`."""

import click

from lastgood.cli.base import App, command


@command("check")
@click.option("--notify", is_flag=True, help="Also send a test notice to each channel.")
def check(app: App, notify: bool) -> int:
    """Find now what would fail tonight."""
    from itertools import chain

    from lastgood import preflight
    from lastgood.errors import Refused
    from lastgood.notify.preflight import send_test
    from lastgood.units import count

    project, faults = app.project, 0
    project.wake()  # a daemon looks at the file now, and not at its next tick
    findings = chain(preflight.check(project), preflight.daemons(project))
    for level, subject, message in chain(findings, send_test(project) if notify else ()):
        faults += level == "fault"
        if app.json:
            app.emit({"status": level, "check": subject, "message": app.mask(message)})
        else:
            app.say(f"{level:<8} {subject}: {message}")
    if faults:
        raise Refused(f"{count(faults, 'fault')} found.")
    return 0


@command("schema")
def schema(app: App) -> None:
    """Print the JSON Schema of lastgood.toml."""
    import json

    from lastgood.config.json_schema import json_schema

    click.echo(json.dumps(json_schema(), indent=None if app.json else 2))
