"""Writes the pages of keys and commands from the code. Run it with `make docs`."""

import json
import re
from pathlib import Path

import click
from msgspec import inspect

from lastgood.cli import GROUPS, main
from lastgood.config import meanings
from lastgood.config.channels import Deliver, Notify, Telegram
from lastgood.config.clickhouse import Database
from lastgood.config.cluster import Cluster
from lastgood.config.db import Db
from lastgood.config.judge import Gate, Judging
from lastgood.config.keep import Tiers
from lastgood.config.llm import Model, Price
from lastgood.config.offsite import Offsite
from lastgood.config.report import Probe, Query
from lastgood.config.settings import Job, Top, Validate
from lastgood.resilience.errors.verdict import UserRule
from lastgood.units import Duration, Size, show_duration, show_size

FOLDER = Path(__file__).parent / "reference"
NOTE = "<!-- Written by `make docs`. Edit the code, not this page. -->"

# Each table's type, its heading, and a sentence to put under that.
TABLES = {
    Top: ("The project", "These go above the first table."),
    Job: ("`[jobs.NAME]`", "A job has one of the first eight keys. See [jobs](jobs.md)."),
    Validate: ("`[jobs.NAME.validate]`", "See [checks](checks.md)."),
    Deliver: ("`[jobs.NAME.deliver]`", "See [delivery](notices.md#delivery)."),
    Tiers: ("Tiers", "For `keep` and `keep_outputs`. See [the archive](outputs.md#the-archive)."),
    Probe: ("A query as a value", "For `wait_for` and `for_each`."),
    Query: ("`[[jobs.NAME.queries]]`", "See [reports](reports.md)."),
    Judging: ("`[jobs.NAME.judge]`", "See [the judge](models.md#the-judge-as-a-job)."),
    Gate: ("`[jobs.NAME.validate.judge]`", "It also takes a judge's keys, up to `review_below`."),
    Model: ("`[llm.NAME]`", "See [models](models.md)."),
    Price: ("`[llm.NAME.price]`", ""),
    Database: ("`[clickhouse.NAME]`", "See [databases](databases.md)."),
    Db: ("`[db.NAME]`", ""),
    Offsite: ("`[offsite]`", "See [off-site copies](outputs.md#off-site-copies)."),
    Notify: ("`[notify]`", "See [notices](notices.md)."),
    Telegram: ("`[telegram]`", ""),
    UserRule: ("`[[errors]]`", "See [errors](errors.md#your-own-rules)."),
    Cluster: ("`[cluster]`", "See [several hosts](cluster.md)."),
}
KEYS = """\
# Keys

Durations are seconds, or text such as `"90s"` and `"1h30m"`. Sizes are bytes, or text such as `"500MB"`.
`lastgood schema` prints all of this, with each key's type, as a JSON Schema for your editor.

`[defaults]` takes any job key, and passes over the jobs that it cannot apply to. A job adds to the
default `env`, `params` and `validate`, and replaces the rest."""
COMMANDS = """\
# Commands

Each takes `--config FILE`, `--json` and `--help`. Defaults are in square brackets.
[Scripting](scripting.md) has the exit statuses and the JSON fields."""


def pages() -> dict[Path, str]:
    keys = [NOTE, KEYS]
    for kind, (heading, sentence) in TABLES.items():
        keys += [f"## {heading}", sentence, _table(kind)]
    commands = [NOTE, COMMANDS]
    for task, names in GROUPS.items():
        commands += [f"## {task}", "\n".join(map(_command, names))]
    return {FOLDER / "keys.md": _page(keys), FOLDER / "commands.md": _page(commands)}


def _page(paragraphs: list[str]) -> str:
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _table(kind: type) -> str:
    said = meanings.of(kind)
    rows = ["| Key | Default | Meaning |", "|---|---|---|"]
    for field in inspect.type_info(kind).fields:
        if kind is Gate and field.name in Judging.__struct_fields__:
            continue
        rows.append(f"| `{field.name}` | {_default(field)} | {said[field.name]}{_choices(field.type)} |")
    return "\n".join(rows)


def _default(field: inspect.Field) -> str:
    value = field.default
    if field.required:
        return "required"
    if isinstance(value, Duration):
        return show_duration(value)
    if isinstance(value, Size):
        return show_size(value)
    if not isinstance(value, str | int | float | tuple) or value in ("", ()):
        return ""
    return f"`{json.dumps(value)}`"


def _choices(kind: inspect.Type) -> str:
    for one in getattr(kind, "types", [kind]):
        if isinstance(one, inspect.LiteralType):
            return " One of " + ", ".join(f'`"{value}"`' for value in one.values) + "."
    return ""


def _command(name: str) -> str:
    context = click.Context(main)
    command = main.get_command(context, name)
    usage = " ".join([name, *command.collect_usage_pieces(context)[1:]])
    lines = [f"- **`{usage}`** {' '.join(command.help.split())}"]
    for option in command.params:
        if isinstance(option, click.Option) and not option.hidden and option.name not in ("config", "json"):
            spelling, _ = option.get_help_record(context)
            spelling = re.sub(r"INTEGER( RANGE)?", "N", spelling)
            lines.append(f"  - `{spelling}` {option.help}")
    return "\n".join(lines)


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
