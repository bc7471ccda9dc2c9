"""`init` and `service`."""

import os
import sys
from pathlib import Path

import click

from lastgood.cli.base import App, command
from lastgood.errors import UsageError

_MAX_CRONTAB = 1_000_000
_STARTER = """\
# Try it: lastgood run disk && lastgood status. Keep it running: lastgood serve.
# timezone = "Europe/Warsaw"    # the host's, unless you set one

[jobs.disk]
schedule = "0 2 * * *"
# Write to $LASTGOOD_OUTPUT. It is validated and archived before it replaces `output`.
command = 'df -k . > "$LASTGOOD_OUTPUT"'
output = "reports/disk.txt"

# A Python function, run once `disk` has succeeded. In jobs.py:
#     def summary(run):
#         return {"date": run.date, "lines": run.inputs["disk"].read_text().splitlines()}
# [jobs.summary]
# after = ["disk"]
# call = "jobs:summary"
# output = "reports/summary-{date}.json"
"""


@command("init")
@click.option("--crontab", metavar="FILE", help="Convert this crontab; - reads `crontab -l` from a pipe.")
def init(app: App, crontab: str | None) -> None:
    """Write a starter project, or convert a crontab."""
    if os.path.lexists(app.file):
        raise UsageError(f"{app.file} exists already, and was left alone. Name another file with --config.")
    text, jobs, remarks = _STARTER, ["disk"], list[str]()
    if crontab:
        from lastgood.crontab.convert import convert

        path = Path(crontab).expanduser().absolute()
        is_system = path.parent.name == "cron.d" or path == Path("/etc/crontab")  # each line names a user
        converted = convert(_read(crontab, path), system=is_system)
        text, jobs, remarks = converted.toml, converted.jobs, converted.remarks
    app.file.parent.mkdir(parents=True, exist_ok=True)
    mode = 0o600 if crontab else 0o666  # a crontab is private, and may hold passwords
    app.file.touch(mode, exist_ok=False)
    app.file.write_text(text, encoding="utf-8")
    for remark in remarks:
        app.line(remark)
    app.line(f"Wrote {app.file} with: {', '.join(jobs)}.")
    if crontab:
        app.say(
            "Next: `lastgood check`. Then switch the old lines off (`crontab -e`), or each job runs twice,"
        )
        app.say("and start `lastgood serve`. `lastgood service` shows how to keep it running.")
    else:
        app.say("Next: `lastgood run disk`, then `lastgood status`. `lastgood serve` runs the schedule.")
    if app.json:
        app.emit({"file": app.file.absolute(), "jobs": jobs, "remarks": remarks})


def _read(given: str, path: Path) -> str:
    try:
        with (Path("/dev/stdin") if given == "-" else path).open(encoding="utf-8-sig") as stream:
            text = stream.read(_MAX_CRONTAB + 1)
    except OSError as error:
        raise UsageError(f"{given} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise UsageError(f"{given} is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > _MAX_CRONTAB:
        raise UsageError(f"{given} is over the limit of 1 MB for a crontab.")
    return text


@command("service")
@click.option("--systemd", "manager", flag_value="systemd", help="A systemd unit [on Linux].")
@click.option("--launchd", "manager", flag_value="launchd", help="A launchd plist [on macOS].")
def service(app: App, manager: str | None) -> None:
    """Print a unit that keeps the daemon running."""
    from lastgood import service

    manager = manager or ("launchd" if sys.platform == "darwin" else "systemd")
    write = {"launchd": service.launchd, "systemd": service.systemd}[manager]
    text = write(app.config)
    if app.json:
        return app.emit({"manager": manager, "name": service.name(app.config), "text": text})
    click.echo(text, nl=False)
