"""`demo`: a sample project and its night, played with the commands that a user would type."""

from pathlib import Path

import click

from lastgood.cli.base import App, command

_SAMPLE = Path(__file__).with_name("sample")
_FILES = ("lastgood.toml", "traces.sql", "jobs.py", "broken.sql")
_MARK = ".lastgood-demo"
_FAULT = "stock-is-broken"  # While this file is there, the sample's stock job writes half of its output.
_CENTS = "orders-in-cents"  # And while this one is, its orders job is wrong by a factor of 100.


@command("demo")
@click.argument("folder", default="demo", type=click.Path(file_okay=False, path_type=Path))
@click.option("--nights", type=click.IntRange(1, 18), default=6, help="How many nights of history [6].")
@click.option(
    "--model",
    envvar="OPENAI_MODEL",
    help="Add an `ask` job on this model, at OPENAI_BASE_URL with OPENAI_API_KEY [$OPENAI_MODEL].",
)
def demo(app: App, folder: Path, nights: int, model: str | None) -> None:
    """Write a sample project into FOLDER [demo], and run its night."""
    import shlex
    from datetime import UTC, datetime, timedelta

    from lastgood.config.load import load
    from lastgood.errors import Refused, require

    require("chdb", "embedded")
    _write(folder, model)
    config = load(folder / "lastgood.toml")
    schedule = config.schedule("latency") if "latency" in config.jobs else None
    if schedule is None:
        raise Refused(f"{config.file} is no longer the sample. Give the demo another folder.")
    day = config.date_of("latency", schedule.newest(1, datetime.now(UTC))[0])
    first, last = day - timedelta(nights), day - timedelta(1)

    def play(words: str, line: str, shown: bool = True, may_fail: bool = False) -> None:
        app.say(f"\n{words}\n$ lastgood {line}")
        _run(app, folder, line.split(), shown, may_fail)

    app.say(f"The sample project is in {folder}/.")
    (folder / _FAULT).unlink(missing_ok=True)
    (folder / _CENTS).unlink(missing_ok=True)
    play("First, some history.", f"run latency rates stock orders --from {first} --to {last}", shown=False)
    play("Last night: a report from the sample traces, on the embedded ClickHouse engine.", "run latency")
    play("A flaky job loses its connection, and recovers.", "run rates")
    (folder / _FAULT).touch()
    play(
        "A job writes half of its file. That is refused, and the last good one stays.",
        "run stock",
        may_fail=True,
    )
    (folder / _CENTS).touch()
    play(
        "A job's file is well formed, but in cents. It is held, with the reason.", "run orders", may_fail=True
    )
    play("A query with two mistakes is repaired by rules, with no model.", "repair broken.sql --no-model")
    if model:
        play("The model writes a query from a question, and a summary.", "run question", may_fail=True)
    else:
        app.say("\nTo see a report written from a question too: lastgood demo --model NAME")
    play("In the morning:", "status", may_fail=True)
    app.say(
        f"\nThe report:          {folder / str(config.destination('latency', day))}"
        f"\nThe last good stock: {folder / 'out/stock.json'}"
        f"\nEarlier versions:    {folder / '.lastgood/archive'}/"
        f"\nThe jobs:            {folder / 'lastgood.toml'}"
        f"\n\nNext: cd {shlex.quote(str(folder))}, and try `lastgood logs stock` or `lastgood web`."
        f"\nTo mend both jobs: rm {_FAULT} {_CENTS} && lastgood run --failed"
    )


def _write(folder: Path, model: str | None) -> None:
    """Only what is missing, so that a second demo keeps the user's edits."""
    import json
    import shutil

    from lastgood.errors import UsageError

    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()) and not (folder / _MARK).exists():
        raise UsageError(f"{folder} has other files in it. Name an empty folder: lastgood demo FOLDER")
    (folder / _MARK).touch()
    for name in _FILES:
        if not (folder / name).exists():
            shutil.copyfile(_SAMPLE / name, folder / name)
    file = folder / "lastgood.toml"
    if model and "[llm.default]" not in file.read_text("utf-8"):
        with file.open("a", encoding="utf-8") as settings:
            settings.write((_SAMPLE / "ask.toml").read_text().replace('"MODEL"', json.dumps(model)))


def _run(app: App, folder: Path, arguments: list[str], shown: bool, may_fail: bool) -> None:
    import subprocess
    import sys

    from lastgood.errors import Refused

    line = [sys.executable, "-P", "-m", "lastgood", "--config", "lastgood.toml", *arguments]
    if app.json:
        line.append("--json")
    output = None if shown else subprocess.PIPE
    # The log events are in `lastgood logs`; here they would bury the results.
    done = subprocess.run(line, cwd=folder, stdout=output, stderr=subprocess.PIPE)
    if done.returncode == 0 or (may_fail and done.returncode == 1):
        return
    printed = ((done.stdout or b"") + done.stderr).decode(errors="replace").splitlines()
    messages = [text for text in printed if not text.startswith("{")]
    raise Refused("\n".join(["That step of the demo failed.", *messages]))
