"""The command line: thin, over the runner's operations."""

from importlib import import_module

import click

from lastgood import __version__
from lastgood.cli.base import config_option, json_option
from lastgood.errors import suggest

# Module -> its commands, in the order of --help. Only the one that is called is imported.
_MODULES = {
    "start": "init service",
    "demo": "demo",
    "run": "run serve",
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

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _HOMES:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"No such command {cmd_name!r}.{suggest(cmd_name, _HOMES)}")
        members = vars(import_module(f"lastgood.cli.{_HOMES[cmd_name]}")).values()
        return next(one for one in members if isinstance(one, click.Command) and one.name == cmd_name)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="lastgood")
@config_option
@json_option
def main(config: str | None, json: bool) -> None:
    """Run jobs overnight. In the morning there is a right result, or yesterday's and the reason why."""
