"""The ledger behind the real PgBouncer."""

import os
from contextlib import ExitStack

import pytest

from lastgood.errors import Refused
from lastgood.storage.ledger.connection import Ledger
from tests.support.pgbouncer import pgbouncer, program

JOB = """
[jobs.a]
command = 'echo hello > "$LASTGOOD_OUTPUT"'
output = "a.txt"
"""


@pytest.fixture
def pooled(postgres):
    """Starts a pooler with these settings, and gives the address of a new database behind it."""
    if not program():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PgBouncer is not installed")
    direct = postgres.create()
    with ExitStack() as stack:

        def start(**settings):
            port = stack.enter_context(pgbouncer(postgres, **settings))
            return direct.replace(f":{postgres.port}/", f":{port}/")

        yield start
    postgres.drop(direct)


@pytest.mark.parametrize("mode", ["transaction", "statement"])
@pytest.mark.parametrize(("round_robin", "sessions"), [(0, 1), (0, 3), (1, 2), (1, 3)])
def test_shared_sessions_are_refused_however_they_are_handed_out(
    pooled, tmp_path, mode, round_robin, sessions
):
    import psycopg

    url = pooled(pool_mode=mode, server_round_robin=round_robin)
    with ExitStack() as stack:  # open that many of the server's sessions
        for _ in range(sessions if mode == "transaction" else 0):
            stack.enter_context(psycopg.connect(url)).execute("SELECT 1")
    with pytest.raises(Refused, match="pool_mode = session"), Ledger(tmp_path, url).connect():
        pass


@pytest.mark.parametrize(
    ("command", "cluster"),
    [("check", ""), ("run a", ""), ("status", ""), ("serve", ""), ("worker", "[cluster]")],
)
def test_commands_name_the_cause_and_the_fix(pooled, site, command, cluster):
    url = pooled(pool_mode="transaction")
    site.write("lastgood.toml", f'timezone = "UTC"\ndatabase = "{url}"\n{JOB}{cluster}')
    done = site.cli(*command.split(), status=None)
    said = done.stdout + done.stderr
    assert done.returncode and "PgBouncer" in said and "pool_mode = session" in said
    assert "Traceback" not in said and not (site / "a.txt").exists()


def test_session_mode_works(pooled, site):
    site.write(
        "lastgood.toml", f'timezone = "UTC"\ndatabase = "{pooled(pool_mode="session")}"\n{JOB}[cluster]'
    )
    site.cli("run", "a")
    assert site.read("a.txt") == "hello\n"
