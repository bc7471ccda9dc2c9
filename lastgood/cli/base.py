"""What every command shares: --json, --config, and printing. Imports here must stay light."""

import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from datetime import date

    from lastgood.config.config import Config
    from lastgood.runner.project import Project


class App:
    """One invocation. The configuration and the ledger open on first use."""

    def __init__(self, config_file: str | None, json: bool) -> None:
        self.file = Path(config_file or os.environ.get("LASTGOOD_CONFIG") or "lastgood.toml").expanduser()
        self.json = json

    @functools.cached_property
    def config(self) -> "Config":
        from lastgood.config.load import load

        return load(self.file)

    @functools.cached_property
    def project(self) -> "Project":
        from lastgood.errors import require
        from lastgood.runner.project import Project

        if self.config.cluster is not None:
            require("procrastinate", "cluster")
            require("psycopg", "cluster")
            from lastgood.cluster.project import ClusterProject

            return ClusterProject(self.config)
        return Project(self.config)

    def day(self, text: str, job: str | None) -> "date":
        """A date as it was typed. "today" and "yesterday" are those of the job's time zone."""
        from lastgood.days import parse_day

        return parse_day(text, self.project.now().astimezone(self.config.zone(job)).date())

    def mask(self, text: str) -> str:
        """It never loads the configuration, since the text may be the reason why that does not load."""
        from lastgood.masking import Masker

        is_loaded = "config" in vars(self)
        return Masker(self.config.secrets if is_loaded else ())(text)

    def say(self, text: str = "") -> None:
        """Text for a person: on stdout, or on stderr under --json. Its line breaks are kept."""
        from lastgood.logs import printable

        click.echo(printable(self.mask(text)), err=self.json)

    def line(self, text: str) -> None:
        """As `say`, for a line that holds a job's, a file's or a person's text: it stays one line."""
        from lastgood.logs import one_line

        indent = text[: len(text) - len(text.lstrip(" "))]
        self.say(indent + one_line(self.mask(text)))

    def emit(self, record: dict[str, Any]) -> None:
        """One line of --json output."""
        import json

        sys.stdout.write(json.dumps(record, default=_as_text) + "\n")
        sys.stdout.flush()


def _as_text(value: Any) -> str:
    """For what JSON has no type of its own: dates, times and paths."""
    return str(value.isoformat() if hasattr(value, "isoformat") else value)


config_option = click.option("--config", metavar="FILE", help="The configuration [lastgood.toml].")
json_option = click.option("--json", is_flag=True, help="Print JSON Lines.")


def command(name: str) -> Callable[[Callable[..., int | None]], click.Command]:
    """Declare a command. The function takes an App first, and may return an exit status."""

    def declare(function: Callable[..., int | None]) -> click.Command:
        @functools.wraps(function)
        def invoke(config: str | None, json: bool, **options: Any) -> None:
            from lastgood.cli.faults import plainly

            context = click.get_current_context()
            outer = context.find_root().params
            app = App(config or outer.get("config"), json or bool(outer.get("json")))
            context.exit(plainly(app, lambda: function(app, **options)))

        return config_option(json_option(click.command(name)(invoke)))

    return declare


def job_names(context: click.Context, _: click.Parameter, begun: str) -> list[str]:
    """For shell completion."""
    from lastgood.errors import UsageError

    try:
        file = context.params.get("config") or context.find_root().params.get("config")
        return [name for name in App(file, False).config.jobs if name.startswith(begun)]
    except UsageError:
        return []


def who() -> str:
    """The person at this terminal, as decisions record them."""
    from lastgood.logs import one_line

    name = os.environ.get("SUDO_USER") or os.environ.get("USER") or f"user {os.getuid()}"
    return f"{one_line(name)} (command line)"
