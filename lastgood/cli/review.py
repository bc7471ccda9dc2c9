"""review: the items that a judge was unsure of."""

from typing import TYPE_CHECKING, Any

import click

from lastgood.cli.base import App, command, who

if TYPE_CHECKING:
    from lastgood.storage.ledger.memos import Memos

_AT_ONCE = 1000


@command("review")
@click.argument("job")
@click.option("--list", "listing", is_flag=True, help="Show what waits, and ask nothing.")
@click.option("--set", "given", nargs=2, metavar="ID VERDICT", help="Record or change one verdict.")
@click.option("--note", default="", help="A note to keep with --set.")
@click.option("--export", is_flag=True, help="Print people's verdicts as JSON Lines: a training set.")
@click.option("--stats", is_flag=True, help="Show how well the judge agrees with the truth and with people.")
def review(
    app: App, job: str, listing: bool, given: tuple[str, str] | None, note: str, export: bool, stats: bool
) -> None:
    """Step through the items that a judge job was unsure of."""
    from lastgood.errors import UsageError
    from lastgood.jobs.judge import reviews
    from lastgood.storage.ledger.memos import Memos

    if not app.config.job(job).judge:
        raise UsageError(f"{job} is not a judge job. For held outputs, see: lastgood decisions")
    if listing + bool(given) + export + stats > 1 or (note and not given):
        raise UsageError("Give one of --list, --set (with its --note), --export and --stats.")
    memos = Memos(app.project.ledger, job)
    if export:
        for example in reviews.export(memos):
            app.emit(example)
    elif given:
        kept = reviews.record(memos, *given, by=who(), notes=app.project.mask(note))
        if app.json:
            app.emit(kept)
        app.say(f"Kept: {kept['verdict']}. It counts from the next run of {job}.")
    elif stats:
        _stats(app, memos)
    elif not reviews.count_waiting(memos):
        app.say(f"Nothing of {job} waits for review.")
    elif listing or app.json:
        for entry in reviews.waiting(memos):
            app.emit(entry) if app.json else _show(app, entry, entry["id"], 200)
    else:
        _step(app, memos)


def _step(app: App, memos: "Memos") -> None:
    from lastgood.jobs.judge import reviews
    from lastgood.units import count

    total, done, at = reviews.count_waiting(memos), set(), 0
    entries = reviews.waiting(memos, _AT_ONCE)
    app.say("Answer with a verdict or its number, and a note after a colon if you like.")
    app.say("Enter skips, b goes back, q quits. Each answer is kept at once.")
    while at < len(entries):
        entry = entries[at]
        _show(app, entry, f"{at + 1} of {total:,}", 10_000)
        answer, notes = _ask(app, entry["verdicts"])
        if answer == "quit":
            break
        if isinstance(answer, int):
            reviews.record(memos, entry["id"], entry["verdicts"][answer], who(), app.project.mask(notes))
            done.add(entry["id"])
        at = max(0, at - 1) if answer == "back" else at + 1
    app.say(f"\n{count(len(done), 'verdict')} kept; {reviews.count_waiting(memos):,} still waiting.")
    if done:
        app.say(f"They count from the next run, which pays for nothing twice: lastgood run {memos.job}")


def _ask(app: App, verdicts: list[str]) -> tuple[int | str, str]:
    """The number of a verdict, or skip, back or quit; and the note."""
    import sys

    from lastgood.config.judge import verdict_in
    from lastgood.logs import printable

    # Verdicts that are numbers themselves, as on a scale, are typed as they are.
    numbered = {} if any(map(str.isdigit, verdicts)) else {str(n): one for n, one in enumerate(verdicts, 1)}
    menu = "  ".join([f"[{n}] {one}" for n, one in numbered.items()] or verdicts)
    while True:
        click.echo(printable(f"{menu} > "), nl=False)
        try:
            line = sys.stdin.readline() or "quit"
        except KeyboardInterrupt:
            line = "quit"
        word, _, notes = (line, "", "") if verdict_in(line, verdicts) else line.partition(":")
        word = word.strip().lower()
        if verdict := verdict_in(word, verdicts) or numbered.get(word):
            return verdicts.index(verdict), notes.strip()
        if move := next((one for one in ("skip", "back", "quit") if one.startswith(word)), None):
            return move, ""
        app.say(f"{word!r} is not one of the verdicts.")


def _show(app: App, entry: dict[str, Any], heading: str, width: int) -> None:
    def say(label: str, value: Any) -> None:
        text = str(value if value is not None else "")
        clipped = text if len(text) <= width else f"{text[:width]}... ({len(text):,} characters)"
        app.say(f"{label}: {clipped}".replace("\n", "\n    | "))  # no line of an item can pass for ours

    app.say(f"\n{heading} ({entry['date']})")
    for name, value in entry["item"].items():
        say(f"  {name}", value)
    if said := entry["judgement"]:
        figures = f"score {said['score']}, confidence {said['confidence']}"
        say("The judge", f"{said['verdict']} ({figures}). {said['reasoning']} {said['notes']}".strip())
    else:
        say("Unjudged", entry["error"])


def _stats(app: App, memos: "Memos") -> None:
    from lastgood.errors import Refused
    from lastgood.jobs.judge import reviews
    from lastgood.jobs.judge.agreement import sentence

    if not (nights := reviews.nights(memos)):
        raise Refused(f"{memos.job} has published nothing yet.")
    night: dict[str, Any] = nights[-1] | {"people": reviews.agreement(memos, nights[-1]["judge"])}
    if app.json:
        return app.emit(night)
    app.say(
        f"{night['date']}: " + ", ".join(f"{night[key]:,} {key}" for key in ("judged", "review", "unjudged"))
    )
    app.say("  " + ", ".join(f"{verdict} {items:,}" for verdict, items in night["verdicts"].items()))
    for key, whom in (("truth", "the truth column"), ("people", "people")):
        if figures := night[key]:
            app.say(sentence(figures, whom))
            for band in figures["by_confidence"]:
                app.say("  confidence {from} to {to}: {right:,} of {items:,} right".format(**band))
    if not (night["truth"] or night["people"]):
        app.say("There is nothing to measure the judge against: set judge.truth, or review some items.")
