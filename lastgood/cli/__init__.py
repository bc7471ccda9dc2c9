"""The command line: thin, over the runner's operations."""

from importlib import import_module

import click

from lastgood import __version__
from lastgood.cli.base import config_option, json_option
from lastgood.errors import suggest

# Task -> its commands, in the order of --help and of the manual.
GROUPS = {
    "Set up": ["init", "demo", "check", "service", "telegram", "schema"],
    "Run jobs": ["run", "serve", "next", "cancel", "pause", "resume"],
    "See how the night went": ["status", "runs", "logs", "diff", "explain", "web"],
    "Decide": ["decisions", "approve", "reject", "dismiss", "propose", "review"],
    "Get an output back": ["versions", "restore", "verify", "recover"],
    "Write SQL": ["ask", "repair"],
    "Use several hosts": ["worker", "copy-ledger"],
}
# Module -> its commands. A command imports only its own.
# --help imports them all, so each keeps its heavy imports inside its functions.
_MODULES = {
    "start": "init service",
    "demo": "demo",
    "run": "run",
    "serve": "serve",
    "status": "status runs next",
    "logs": "logs",
    "archive": "versions restore verify",
    "recover": "recover",
    "diff": "diff",
    "control": "cancel dismiss pause resume",
    "decisions": "decisions approve reject propose",
    "check": "check schema",
    "explain": "explain",
    "sql": "ask repair",
    "review": "review",
    "telegram": "telegram",
    "web": "web",
    "cluster": "worker copy-ledger",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_HOMES)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _HOMES))
        limit = formatter.width - width - 4
        for task, names in GROUPS.items():
            rows = [(name.ljust(width), _load(name).get_short_help_str(limit)) for name in names]
            with formatter.section(task):
                formatter.write_dl(rows)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _HOMES:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"No such command {cmd_name!r}.{suggest(cmd_name, _HOMES)}")
        return _load(cmd_name)


def _load(name: str) -> click.Command:
    members = vars(import_module(f"lastgood.cli.{_HOMES[name]}")).values()
    return next(one for one in members if isinstance(one, click.Command) and one.name == name)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="lastgood")
@config_option
@json_option
def main(config: str | None, json: bool) -> None:
    """Run jobs overnight. In the morning there is a right result, or yesterday's and the reason why."""
