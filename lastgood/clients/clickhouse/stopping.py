"""Stopping an abandoned query on a server that will not do so itself, as for a readonly=1 account."""

import signal
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from clickhouse_connect.driver import Client

from lastgood.clients.clickhouse.limits import setting
from lastgood.clients.clickhouse.server import ServerError

_PATIENCE = 1.5  # seconds. The runner follows its SIGTERM with SIGKILL after two.


@contextmanager
def stopped_if_abandoned(client: Client) -> Iterator[None]:
    """Kills the block's query if the block fails, or if SIGTERM comes, as at the job's timeout."""
    client.set_client_setting("query_id", f"lastgood-{uuid.uuid4()}")
    if setting(client, "cancel_http_readonly_queries_on_client_close") == "1":
        yield
        return

    def terminated(number: int, _: object) -> None:
        kill(client)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    in_main = threading.current_thread() is threading.main_thread()
    # A job may have a handler of its own, which must stay.
    watching = in_main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    if watching:
        signal.signal(signal.SIGTERM, terminated)
    try:
        yield
    except BaseException as error:
        if not (isinstance(error, ServerError) and error.code):  # With a code, the server has ended it.
            kill(client)
        raise
    finally:
        if watching:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def kill(client: Client) -> None:
    """Ask the server to end the client's latest query."""
    query = client.get_client_setting("query_id")

    def send() -> None:
        with suppress(Exception):  # The fault that led here is the one to report.
            sql = f"KILL QUERY WHERE query_id = '{query}' ASYNC"
            client.raw_query(sql, settings={"query_id": f"{query}-kill"})

    sender = threading.Thread(target=send, daemon=True)
    sender.start()
    sender.join(_PATIENCE)
