"""A notice from the outbox, as it appears in the chat."""

from sqlalchemy import select, update

from lastgood.notify.backlog import KEEP
from lastgood.notify.message import Attachment, compose, decision_of
from lastgood.notify.telegram import views
from lastgood.notify.telegram.bot import MAX_FILE, Bot
from lastgood.notify.telegram.cards import Card, show
from lastgood.storage.ledger.connection import Record
from lastgood.storage.ledger.schema import cards, runs


def send(bot: Bot, notice: Record, parts: set[str]) -> None:
    project = bot.project
    if notice.decision:
        if asked := decision_of(project, notice):
            return (
                close(bot, asked) if notice.kind == "decided" else show(bot, views.decision(project, asked))
            )
        return None
    message = compose(project, notice)
    if notice.kind == "failed":
        run = project.ledger.one(select(runs.c.trigger).where(runs.c.id == notice.run))
        return show(bot, views.failure(message, notice.run, bool(run and run.trigger != "proposal")))
    obstacle = message.file and message.file.obstacle(MAX_FILE)
    if "text" not in parts:
        show(bot, Card(message.title, message.text, footer=obstacle or "", fixed=notice.kind == "report"))
        parts.add("text")
    if message.file and not obstacle:
        upload(bot, message.file)


def upload(bot: Bot, file: Attachment) -> None:
    with file.path.open("rb") as content:
        bot.call("send_document", chat_id=bot.chat, document=content, filename=file.name)


def close(bot: Bot, decision: Record) -> None:
    """Show the outcome on each of its cards."""
    project, its = bot.project, cards.c.decision == decision.id
    card = views.decision(project, decision)
    for row in project.ledger.rows(select(cards).where(its, ~cards.c.used)):
        if row.message and row.chat == bot.chat:
            show(bot, card, row.message)
        with project.ledger.write() as db:
            done = {"used": True, "expires_at": project.now() + KEEP}
            db.execute(update(cards).where(cards.c.token == row.token).values(done))
