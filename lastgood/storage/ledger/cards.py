"""Telegram messages that have buttons. A button carries only its card's token and its own number."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import delete, insert, update

from lastgood.storage.ledger import reading
from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.schema import cards


class StoredCard(Struct, frozen=True):
    token: str
    chat: int
    message: int | None  # unknown until Telegram answers
    decision: int | None
    actions: list[list[object]]  # for each button, the name of its action and then the arguments
    expires_at: datetime | None
    used: bool = False


_CARDS = reading.select_rows(StoredCard, cards)


def get(db: Reader, token: str) -> StoredCard | None:
    return reading.first(db, StoredCard, _CARDS.where(cards.c.token == token))


def unused_of(db: Reader, decision: int) -> list[StoredCard]:
    return reading.every(db, StoredCard, _CARDS.where(cards.c.decision == decision, ~cards.c.used))


def add(db: Transaction, card: StoredCard) -> None:
    db.execute(insert(cards), asdict(card))


def place(db: Transaction, token: str, message: int) -> None:
    """Record which message the card is."""
    db.execute(update(cards).where(cards.c.token == token).values(message=message))


def place_if_unknown(db: Transaction, token: str, message: int) -> None:
    db.execute(update(cards).where(cards.c.token == token, cards.c.message.is_(None)).values(message=message))


def use(db: Transaction, token: str) -> bool:
    """False if it was used already."""
    return (
        db.execute(update(cards).where(cards.c.token == token, ~cards.c.used).values(used=True)).rowcount > 0
    )


def close(db: Transaction, token: str, expires_at: datetime) -> None:
    db.execute(update(cards).where(cards.c.token == token).values(used=True, expires_at=expires_at))


def drop_expired(db: Transaction, now: datetime) -> None:
    db.execute(delete(cards).where(cards.c.expires_at < now))
