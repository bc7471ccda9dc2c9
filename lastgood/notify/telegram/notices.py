"""A notice from the outbox, as it appears in the chat."""

from lastgood.notify.backlog import KEEP
from lastgood.notify.message import Attachment, compose, decision_of
from lastgood.notify.telegram import views
from lastgood.notify.telegram.bot import MAX_FILE, Bot
from lastgood.notify.telegram.cards import Card, show
from lastgood.storage.ledger import cards, runs
from lastgood.storage.ledger.notices import Notice
from lastgood.storage.ledger.rows import DecisionRow


def send(bot: Bot, notice: Notice, parts: set[str]) -> None:
    project = bot.project
    if notice.decision:
        asked = decision_of(project, notice)
        if asked and notice.kind == "decided":
            close(bot, asked)
        elif asked:
            show(bot, views.decision(project, asked))
        return
    message = compose(project, notice)
    if notice.kind == "failed" and notice.run:
        run = runs.get(project.ledger, notice.run)
        show(bot, views.failure(message, notice.run, bool(run and run.stands_for_slot)))
        return
    if notice.kind == "members":
        show(bot, views.held_members(message))
        return
    obstacle = message.file and message.file.obstacle(MAX_FILE)
    if "text" not in parts:
        show(bot, Card(message.title, message.text, footer=obstacle or "", fixed=notice.kind == "report"))
        parts.add("text")
    if message.file and not obstacle:
        upload(bot, message.file)


def upload(bot: Bot, file: Attachment) -> None:
    with file.path.open("rb") as content:
        bot.call("send_document", chat_id=bot.chat, document=content, filename=file.name)


def close(bot: Bot, decision: DecisionRow) -> None:
    """Show the outcome on each of its cards."""
    project = bot.project
    card = views.decision(project, decision)
    for stored in cards.unused_of(project.ledger, decision.id):
        if stored.message and stored.chat == bot.chat:
            show(bot, card, stored.message)
        with project.ledger.write() as db:
            cards.close(db, stored.token, project.now() + KEEP)
