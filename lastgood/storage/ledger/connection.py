"""The connection to the ledger. Writers take turns, on SQLite and on PostgreSQL alike."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine, Executable, Row, create_engine, event, exc, make_url

from lastgood.errors import Refused, require
from lastgood.logs import stamp, to_stderr
from lastgood.storage.ledger.migrate import Schema, prepare

T = TypeVar("T")
_Row = Row[*tuple[Any, ...]]
PATIENCE = 600.0  # seconds for which work that is under way waits for the ledger
_inherited: list[object] = []  # a parent's connections: a forked child may neither use nor close them


class LedgerDown(Refused):
    """The ledger cannot be read or written just now."""


class Ledger:
    def __init__(
        self, state: Path, database: str | None = None, other_schemas: Sequence[Schema] = ()
    ) -> None:
        """`other_schemas` are set up and upgraded with the ledger's own."""
        self.state = state
        self._patience = 0.0
        self._give_up: Callable[[], bool] = lambda: False
        self.engine = _engine(database or f"sqlite:///{state / 'ledger.db'}", state)
        name = self.engine.url.database
        self.file = Path(name) if self.engine.name == "sqlite" and name else None
        self._other_schemas = other_schemas
        self._awaits_copy = False
        self._pid = os.getpid()
        self._prepared: object = None
        # A file's connections stay checked out, since the pool's work would be half of a small query's time.
        self._idle: list[Connection] = []

    def close(self) -> None:
        """The next use connects anew."""
        while db := self._take_idle():
            db.close()
        self.engine.dispose()

    def be_patient(self, seconds: float = PATIENCE) -> None:
        """From now on, a query or a transaction waits this long for an outage to end."""
        self._patience = seconds

    def expect_copy(self) -> None:
        """Another ledger is about to be copied in, so it is no surprise that this one is empty."""
        self._awaits_copy = True

    def rows(self, query: Executable, **values: Any) -> Sequence[_Row]:
        def read() -> Sequence[_Row]:
            with self.connect() as db:
                found = db.execute(query, values)
                try:
                    return found.all()
                except ValueError as error:  # a date or JSON that SQLite, which has no checksums, let through
                    raise LedgerDown(self._damaged(str(error))) from None

        return self._patiently(read)

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One durable transaction, during which nobody else writes."""
        with self.connect() as db, _turn(db):
            yield db

    def transact(self, change: Callable[[Connection], T]) -> T:
        """As write(), but begun again after an outage. `change` must be safe to repeat."""

        def once() -> T:
            with self.write() as db:
                return change(db)

        return self._patiently(once)

    @contextmanager
    def riding_out(self, give_up: Callable[[], bool]) -> Iterator[None]:
        """Be patient with a server, which may only be restarting. A file's fault does not pass by itself."""
        before = self._patience, self._give_up
        self._patience, self._give_up = self._patience if self.file else PATIENCE, give_up
        try:
            yield
        finally:
            self._patience, self._give_up = before

    def _patiently(self, action: Callable[[], T]) -> T:
        deadline, told = time.monotonic() + self._patience, False
        while True:
            try:
                return action()
            except LedgerDown as error:
                if time.monotonic() >= deadline or self._give_up():
                    raise
                if not told:  # or a run on a full disk would only seem to hang
                    said = {"level": "warning", "event": "ledger_awaited", "message": str(error)}
                    to_stderr({"time": stamp(), **said})
                told = True
            time.sleep(0.5)

    def _identity(self) -> object:
        """Changes when the file is deleted or replaced under a running daemon."""
        try:
            return self.file.stat().st_ino if self.file else "server"
        except FileNotFoundError:
            return "missing"

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """Outside the writers' turn: each statement commits by itself."""
        if self._pid != os.getpid():
            _inherited.extend([self.engine.pool, *self._idle])
            self._idle = []
            self.engine.dispose(close=False)
            self._pid = os.getpid()
        try:
            if self._prepared != self._identity():
                self._prepare()
            with self._connection() as db:
                yield db
        except (exc.IntegrityError, exc.ProgrammingError, exc.DataError):
            raise
        except exc.DBAPIError as error:
            self.close()
            self._prepared = None
            raise LedgerDown(self._explain(error)) from None

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        db, opened = self._take_idle() or self.engine.connect(), self._prepared
        try:
            yield db
        except BaseException:
            db.close()
            raise
        if self.file and opened == self._prepared:
            self._idle.append(db)
        else:
            db.close()

    def _take_idle(self) -> Connection | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _prepare(self) -> None:
        self.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.close()
        try:
            with self.engine.connect() as db:
                prepare(db, _turn, None if self._awaits_copy else self.state, self._other_schemas)
        except exc.ProgrammingError as error:  # a wrong option, no right to make tables, or their names taken
            advice = "Check `database`: lastgood needs a database that it owns."
            raise Refused(f"{self._explain(error)} {advice}") from None
        self._prepared = self._identity()

    def _damaged(self, cause: str) -> str:
        return (
            f"The ledger {self.file or 'database'} is damaged: {cause}. Outputs and archived versions are "
            "untouched. Put back a copy of it, or move it aside: a new ledger takes over the archive."
        )

    def _explain(self, error: exc.DBAPIError) -> str:
        where = self.file or self.engine.url.set(drivername="postgresql").render_as_string()
        cause = " ".join(str(error.orig).partition("\nLINE ")[0].split())
        if getattr(error.orig, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return self._damaged(cause)
        return f"The ledger {where} cannot be used: {cause}. Outputs and archived versions are untouched."


Transaction = Connection  # what write() and transact() hand out: every change needs one
Reader = Ledger | Transaction  # a query can be asked alone, or as part of a change


@contextmanager
def _turn(db: Connection) -> Iterator[None]:
    # The drivers begin nothing by themselves, so a read holds no lock and a write locks before it reads.
    if db.dialect.name == "sqlite":
        db.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        from lastgood.storage.ledger.postgres import BEGIN

        db.exec_driver_sql(BEGIN)
    try:
        yield
    except BaseException:
        db.rollback()
        raise
    db.commit()


def _engine(address: str, state: Path) -> Engine:
    options: dict[str, Any] = {"isolation_level": "AUTOCOMMIT", "hide_parameters": True, "max_overflow": -1}
    options["enable_from_linting"] = False  # a check for developers, which each new process would pay for
    if address.startswith("sqlite:///"):
        url = make_url("sqlite://").set(database=str(state.parent / address.removeprefix("sqlite:///")))
        engine = create_engine(url, connect_args={"timeout": 120}, **options)
        event.listen(engine, "connect", _durable)
        return engine
    require("psycopg", "cluster")
    from lastgood.storage.ledger import postgres

    return postgres.engine(address, **options)


def _durable(connection: Any, _: Any) -> None:
    # Not WAL: before SQLite 3.51.3 it can corrupt a file that has several writers.
    connection.execute("PRAGMA journal_mode = TRUNCATE")
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA fullfsync = ON")
