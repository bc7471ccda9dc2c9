"""A throw-away PostgreSQL server on loopback."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

from tests.support.site import until

_HOMES = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql*/bin")


def programs():
    """The folder with initdb and postgres. Distributions keep it off the PATH."""
    on_path = [Path(found).resolve()] if (found := shutil.which("initdb")) else []
    installed = [path for home in _HOMES for path in sorted(Path("/").glob(f"{home}/initdb"), reverse=True)]
    return next((path.parent for path in (*on_path, *installed)), None)


def missing():
    """Why no server can be started here, or None."""
    if not programs():
        return "PostgreSQL is not installed (no initdb)"
    return (
        None if find_spec("psycopg") and find_spec("procrastinate") else "the cluster extra is not installed"
    )


class Postgres:
    def __init__(self, durable=False):
        self.folder = Path(tempfile.mkdtemp(prefix="lastgood-postgres-"))
        self.durable, self.process, self._names = durable, None, itertools.count()
        self._as = {"cwd": self.folder}
        if os.getuid() == 0:  # the server refuses to run as root
            shutil.chown(self.folder, "postgres")
            self._as |= {"user": "postgres", "group": "postgres", "extra_groups": []}
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        options = ["--no-sync", "--auth=trust", "--username=lastgood", "--encoding=UTF8", "--locale=C"]
        subprocess.run([programs() / "initdb", *options, "data"], check=True, capture_output=True, **self._as)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop(crash=True)
        shutil.rmtree(self.folder)

    def url(self, name="postgres"):
        return f"postgresql://lastgood@127.0.0.1:{self.port}/{name}"

    def start(self):
        settings = {"listen_addresses": "127.0.0.1", "port": self.port, "unix_socket_directories": ""}
        # Not UTC, so that code which leans on the server's zone shows itself.
        settings |= {"fsync": self.durable, "max_connections": 200, "timezone": "Pacific/Auckland"}
        command = [programs() / "postgres", "-D", "data", *(f"--{k}={v}" for k, v in settings.items())]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **self._as)
        until(self._answers)
        return self

    def _answers(self):
        import psycopg

        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            return self.execute("SELECT 1")
        except psycopg.OperationalError:
            return False

    def stop(self, crash=False):
        self.process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self.process.wait(60)

    def execute(self, statement, url=None):
        import psycopg

        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def create(self):
        """The address of a new, empty database."""
        self.execute(f"CREATE DATABASE {(name := f'ledger{next(self._names)}')}")
        return self.url(name)

    def drop(self, url):
        self.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")
