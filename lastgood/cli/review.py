"""`review`: the items that a judge was unsure of."""

from typing import TYPE_CHECKING, Any, NamedTuple

import click

from lastgood.cli.base import App, command, who

if TYPE_CHECKING:
    from lastgood.jobs.judge.reviews import Question
    from lastgood.storage.ledger.memos import Memos

_AT_ONCE = 1000
_LISTED_WIDTH = 200  # characters of each value


class _Answer(NamedTuple):
    verdict: str
    note: str


@command("review")
@click.argument("job")
@click.option("--list", "listing", is_flag=True, help="Show what waits, and ask nothing.")
@click.option("--given", "past", is_flag=True, help="Show people's verdicts, newest first, with their ids.")
@click.option("--set", "given", nargs=2, metavar="ID VERDICT", help="Record or change one verdict.")
@click.option("--note", help="A note to keep with --set. Without it, an earlier note stays.")
@click.option("--export", is_flag=True, help="Print people's verdicts as JSON Lines: a training set.")
@click.option("--stats", is_flag=True, help="Show how well the judge agrees with the truth and with people.")
def review(
    app: App,
    job: str,
    listing: bool,
    past: bool,
    given: tuple[str, str] | None,
    note: str | None,
    export: bool,
    stats: bool,
) -> None:
    """Step through the items that a judge job was unsure of."""
    from lastgood.errors import UsageError
    from lastgood.jobs.judge import reviews
    from lastgood.storage.ledger.memos import Memos

    if not (rubric := app.config.job(job).judge):
        raise UsageError(f"{job} is not a judge job. For held outputs, see: lastgood decisions")
    if sum([listing, past, bool(given), export, stats]) > 1 or (note and not given):
        raise UsageError("Give one of --list, --given, --set (with its --note), --export and --stats.")
    memos = Memos(app.project.ledger, job)
    if export:
        for example in reviews.export(memos):
            app.emit(example)
    elif given:
        kept = reviews.record(memos, *given, by=who(), notes=note and app.project.mask(note))
        if app.json:
            app.emit(kept)
        app.say(f"Kept: {kept['verdict']}. It counts from the next run of {job}.")
    elif stats:
        _stats(app, memos)
    elif past:
        _list(app, reviews.given(memos), f"Nobody has given a verdict for {job} yet.")
    elif listing or app.json or not reviews.count_waiting(memos):
        _list(app, reviews.waiting(memos), f"Nothing of {job} waits for review.")
    else:
        _step(app, memos, reviews.question(rubric))


def _list(app: App, entries: list[dict[str, Any]], if_none: str) -> None:
    if not entries:
        app.say(if_none)
    for entry in entries:
        if app.json:
            app.emit(entry)
        else:
            _show(app, entry, entry["id"], _LISTED_WIDTH)


def _step(app: App, memos: "Memos", question: "Question") -> None:
    from lastgood.jobs.judge import reviews
    from lastgood.units import count

    total, entries = reviews.count_waiting(memos), reviews.waiting(memos, _AT_ONCE)
    if question.task:
        _say(app, "The task", question.task)
    for criterion in question.criteria:
        _say(app, "Criterion", criterion)
    app.say("Answer with a verdict or its number, and a note after a colon if you like.")
    app.say("Enter skips, b goes back, q quits. Each answer is kept at once.")
    done, at = set(), 0
    while at < len(entries):
        entry = entries[at]
        _show(app, entry, f"{at + 1} of {total:,}")
        answer = _ask(app, entry["verdicts"])
        if answer == "quit":
            break
        if answer == "back":
            at = max(0, at - 1)
            continue
        if isinstance(answer, _Answer):
            note, seen = app.project.mask(answer.note) or None, entry.get("verdict")
            try:
                entries[at] = reviews.record(memos, entry["id"], answer.verdict, who(), note, seen=seen)
                done.add(entry["id"])
            except reviews.AlreadyJudged as refusal:
                entries[at] = refusal.review
                app.say(f"{refusal} To change that, go back with b or use --set.")
        at += 1
    app.say(f"\n{count(len(done), 'verdict')} kept; {reviews.count_waiting(memos):,} still waiting.")
    if done:
        app.say(f"They count from the next run, which pays for nothing twice: lastgood run {memos.job}")


def _ask(app: App, verdicts: list[str]) -> _Answer | str:
    """A verdict with its note, or else "skip", "back" or "quit"."""
    from lastgood.config.judge import verdict_in

    if any(map(str.isdigit, verdicts)):  # as on a scale: numbering these would be ambiguous
        numbered, menu = {}, verdicts
    else:
        numbered = {str(number): verdict for number, verdict in enumerate(verdicts, 1)}
        menu = [f"[{number}] {verdict}" for number, verdict in numbered.items()]
    while True:
        line = _prompt("  ".join(menu))
        if verdict := verdict_in(line, verdicts):  # the whole line first, since a verdict may hold a colon
            return _Answer(verdict, "")
        word, _, note = line.partition(":")
        word = word.strip().lower()
        if verdict := verdict_in(word, verdicts) or numbered.get(word):
            return _Answer(verdict, note.strip())
        for move in ("skip", "back", "quit"):
            if move.startswith(word):  # an empty line is the first of them
                return move
        app.say(f"{word!r} is not one of the verdicts.")


def _prompt(menu: str) -> str:
    """Ctrl-C and Ctrl-D mean quit."""
    import sys

    from lastgood.logs import printable

    click.echo(printable(f"{menu} > "), nl=False)
    try:
        return sys.stdin.readline() or "quit"
    except KeyboardInterrupt:
        return "quit"


def _show(app: App, entry: dict[str, Any], heading: str, width: int | None = None) -> None:
    from lastgood.jobs.judge import reviews

    app.say(f"\n{heading} ({entry['date']})")
    for field in reviews.fields(entry):
        _say(app, f"  {field.name}", field.text, width)
        for turn in field.turns:
            _say(app, f"    {turn.role}", turn.text, width)
    if said := entry["judgement"]:
        figures = f"score {said['score']}, confidence {said['confidence']}"
        _say(app, "The judge", f"{said['verdict']} ({figures}). {said['reasoning']} {said['notes']}", width)
    else:
        _say(app, "Unjudged", entry["error"], width)
    if "verdict" in entry:
        _say(app, f"Judged by {entry['by']}", f"{entry['verdict']}. {entry['notes']}", width)


def _say(app: App, label: str, text: str, width: int | None = None) -> None:
    if width and len(text) > width:
        text = f"{text[:width]}... ({len(text):,} characters)"
    app.say(f"{label}: {text}".rstrip().replace("\n", "\n    | "))  # no line of an item can pass for ours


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
