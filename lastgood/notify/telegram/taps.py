"""What each button does. The change is stored first, then the tap is answered, then the card is edited."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from lastgood import operations
from lastgood.errors import Refused
from lastgood.notify.message import Attachment, outcome
from lastgood.notify.telegram import actions, notices, views
from lastgood.notify.telegram.bot import MAX_FILE, Bot
from lastgood.notify.telegram.cards import Card, show
from lastgood.review import gaps
from lastgood.runner import archives, holds, restore
from lastgood.runner.project import Project
from lastgood.runner.queue.enqueue import Queued, Request
from lastgood.series import Series, named
from lastgood.storage.ledger import cards, runs, standing, versions
from lastgood.storage.ledger.cards import StoredCard
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.rows import MOVING, VersionRow
from lastgood.units import count

USED = "This card has been used already. Send /status for a new one."
MAX_WAITING = 10  # decisions that one tap shows


@dataclass
class Tap:
    """One press of a button. Its action returns the answer, and leaves in `then` what is to be shown."""

    bot: Bot
    card: StoredCard
    by: str
    then: list[Callable[[], None]] = field(default_factory=list)

    @property
    def _project(self) -> Project:
        return self.bot.project

    def perform(self, action: actions.Action) -> str:
        match action:
            case actions.Decide(decision, approve):
                return self.decide(decision, approve)
            case actions.Run(job, page):
                return self.run(job, page)
            case actions.Rerun(run):
                return self.rerun(run)
            case actions.Cancel(run, page):
                return self.cancel(run, page)
            case actions.Pause(job, paused, page):
                return self.pause(job, paused, page)
            case actions.AskRestore(job):
                return self.ask_restore(job)
            case actions.Restore(job, state):
                return self.restore(job, state)
            case actions.CancelRestore():
                return self.cancel_restore()
            case actions.FillGaps(job, seen, page):
                return self.fill_gaps(job, seen, page)
            case actions.DismissGaps(job, seen, page):
                return self.dismiss_gaps(job, seen, page)
            case _:
                return self._look(action)

    def _look(self, action: actions.Look) -> str:
        match action:
            case actions.ShowMembers(job, page):
                return self.members(job, page)
            case actions.ShowStatus(page):
                return self.status(page)
            case actions.ShowWaiting():
                return self.waiting()
            case actions.ShowLogs(run):
                return self.logs(run)
            case actions.ShowLatest(job):
                return self.latest(job)
            case actions.ShowFile(version):
                return self.file(version)
            case actions.ShowWhy(decision):
                return self.why(decision)

    def decide(self, decision: int, approve: bool) -> str:
        self.then.append(partial(self._close, decision))  # also if it was taken elsewhere
        return outcome(self._project, operations.decide(self._project, decision, approve, self.by))

    def _close(self, decision: int) -> None:
        if (asked := holds.get(self._project.ledger, decision)).outcome:
            notices.close(self.bot, asked)

    def run(self, job: str, page: int) -> str:
        operations.run(self._project, Request([job], chat_user=self.by), check=self._queued)
        self._refresh(named(job), page)
        return f"{job} is queued."

    def rerun(self, run: int) -> str:
        """Repeated failures get no new card, so this reruns the latest failure of the card's date or file."""
        failed = self._project.run(run)
        latest = runs.successor(self._project.ledger, failed) or failed
        if latest.status != "failed" and not latest.awaits_data:
            state = "has succeeded since" if latest.status == "succeeded" else f"is {latest.status}"
            raise Refused(f"Nothing to rerun: {failed.series} {state}, as run {latest.id}.")
        operations.rerun(self._project, latest.id, self.by, check=self._queued)
        return f"{failed.series} is queued again."

    def _queued(self, db: Transaction, queued: Queued) -> None:
        """Use up the card in the transaction that queues the run, so that a repeated tap queues no second."""
        if not self.card.decision:  # a decision's card must go on working until the decision is taken
            self._use(db)
        if not queued.runs:
            raise Refused(next(iter(queued.left_out), "There is nothing to run."))
        new = runs.get(db, queued.runs[0])
        assert new
        for other in runs.open_of(db, new.series):
            if other.id not in queued.runs and other.status in MOVING and not other.options.told:
                raise Refused(f"{new.series} is under way already, as run {other.id}.")

    def cancel(self, run: int, page: int) -> str:
        self._refresh(self._project.run(run).series, page)  # also if it has ended meanwhile
        stopping = operations.cancel(self._project, run).status == "running"
        return f"Run {run} has been told to stop." if stopping else f"Run {run} is cancelled."

    def fill_gaps(self, job: str, seen: str, page: int) -> str:
        self._refresh(named(job), page)
        gaps.require_seen(self._project, job, seen)
        operations.fill(self._project, job, chat_user=self.by, check=lambda db, _: self._use(db))
        return f"The gaps of {job} are queued."

    def dismiss_gaps(self, job: str, seen: str, page: int) -> str:
        self._require_unused()
        self._refresh(named(job), page)
        gaps.require_seen(self._project, job, seen)
        dismissed = operations.dismiss(self._project, job)
        self._project.ledger.transact(self._use)
        return f"Dismissed {count(dismissed, 'gap')} of {job}."

    def _use(self, db: Transaction) -> None:
        if not cards.use(db, self.card.token):
            raise Refused(USED)

    def _require_unused(self) -> None:
        if self.card.used:
            raise Refused(USED)

    def pause(self, job: str, paused: bool, page: int) -> str:
        self._require_unused()
        if paused:
            operations.pause(self._project, job)
        else:
            operations.resume(self._project, job)
        self._project.ledger.transact(self._use)
        self.status(page)
        return f"{job} is paused." if paused else f"{job} runs again from its next slot."

    def ask_restore(self, job: str) -> str:
        self._send(views.restore(self._project, *_restorable(self._project, job)))
        return ""

    def restore(self, job: str, state: str) -> str:
        self._require_unused()
        _, _, state_now = _restorable(self._project, job)
        if state_now != state:
            self._replace(Card("Out of date", f"The output of {job} has changed since this was asked."))
            raise Refused(f"The output of {job} has changed since this was asked. Nothing was done.")
        done = operations.restore(self._project, job, by=self.by)
        self._project.ledger.transact(self._use)
        undo = f"\nUndo: lastgood restore {shlex.quote(job)} {done.replaced}" if done.replaced else ""
        text = f"{self.by} put version {done.version.id} back at {done.output}.{undo}"
        if done.outdated:
            text += f"\n{done.outdated}"
        self._replace(Card(f"{job} is restored", text))
        return "Restored."

    def cancel_restore(self) -> str:
        self._project.ledger.transact(self._use)
        self._replace(Card("Cancelled", "Nothing was restored."))
        return ""

    def status(self, page: int) -> str:
        self.then.append(lambda: show(self.bot, views.status(self._project, page), self.card.message))
        return ""

    def members(self, job: str, page: int) -> str:
        self._project.config.job(job)
        self.then.append(lambda: show(self.bot, views.members(self._project, job, page), self.card.message))
        return ""

    def _refresh(self, series: Series, page: int) -> None:
        """Show anew the list that has this job or member."""
        if series.member:
            self.members(series.job, page)
        else:
            self.status(page)

    def waiting(self) -> str:
        found = holds.waiting(self._project)
        for asked in found[:MAX_WAITING]:
            self._send(views.decision(self._project, asked))
        if len(found) > MAX_WAITING:
            return f"These are the oldest {MAX_WAITING} of {len(found)}."
        return "" if found else "Nothing waits for a decision."

    def logs(self, run: int) -> str:
        self._send(views.logs(self._project, self._project.run(run)))
        return ""

    def latest(self, job: str) -> str:
        stands = standing.newest(self._project.ledger, named(job))
        return self.file(stands.version if stands else None)

    def file(self, number: int | None) -> str:
        if (version := versions.get(self._project.ledger, number)) is None:
            raise Refused("That version is no longer in the archive.")
        file = Attachment.of(self._project, version)
        if obstacle := file.obstacle(MAX_FILE):
            raise Refused(obstacle)
        self.then.append(partial(notices.upload, self.bot, file))
        return ""

    def why(self, decision: int) -> str:
        text = holds.get(self._project.ledger, decision).why.encode()
        file = {"document": text, "filename": f"decision-{decision}.txt"}
        self.then.append(partial(self.bot.call, "send_document", chat_id=self.card.chat, **file))
        return ""

    def _send(self, card: Card) -> None:
        self.then.append(partial(show, self.bot, card))

    def _replace(self, card: Card) -> None:
        self.then.append(partial(show, self.bot, card, self.card.message))


def _restorable(project: Project, job: str) -> tuple[VersionRow, str, str]:
    """The version that `restore` would put back, where, and a mark that changes if the destination does."""
    project.config.job(job)
    series = named(job)
    newest = standing.newest(project.ledger, series)
    output = project.output_of(series, project.config.date_of(job, newest.slot)) if newest else None
    stands = standing.at(project.ledger, series, output) if output else None
    if stands is None:
        raise Refused(f"{job} has no version at its destination to step back from.")
    version = archives.named(project, series, stands.version)
    found = project.destination(stands.output).sha256()
    # If the output was edited or removed, a restore only undoes that. Otherwise it goes one version back.
    if found == stands.sha256 or not version.valid:
        version, _ = restore.step_back(project, series, stands.output, stands)
    return version, stands.output, f"{stands.version} {stands.since} {found}"
