"""A throw-away MariaDB server on loopback. Like a new installation, it knows no time zone by name."""

import os
import shutil
import socket
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

from tests.support.site import until


def _program(name):
    return shutil.which(name, path=f"{os.environ.get('PATH', '')}:/usr/sbin")


def missing():
    """Why no server can be started here, or None."""
    if not (_program("mariadbd") and _program("mariadb-install-db")):
        return "MariaDB is not installed (no mariadbd)"
    return None if find_spec("pymysql") else "the mysql extra is not installed"


class MariaDB:
    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="lastgood-mariadb-"))
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        options = ["--no-defaults", f"--datadir={self.folder}/data", "--innodb-log-file-size=4M"]
        options += ["--user=root"] if os.getuid() == 0 else []
        options += ["--debug-no-sync", "--innodb-flush-method=nosync"]
        accounts = ["--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"]
        subprocess.run([_program("mariadb-install-db"), *options, *accounts], check=True, capture_output=True)
        listening = ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.folder}/socket"]
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [_program("mariadbd"), *options, *listening, "--character-set-server=utf8mb4"],
                stdout=log,
                stderr=log,
                env=os.environ | {"TZ": "Pacific/Auckland"},  # so that code which leans on it shows itself
            )
        try:
            until(self._answers)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)

    def url(self, name):
        return f"mysql://root@127.0.0.1:{self.port}/{name}"

    def execute(self, script, name=None):
        """Any number of statements, in UTC. Returns the rows of the last."""
        import pymysql

        with pymysql.connect(
            host="127.0.0.1",
            port=self.port,
            user="root",
            database=name,
            autocommit=True,
            client_flag=pymysql.constants.CLIENT.MULTI_STATEMENTS,
            init_command="SET time_zone = '+00:00'",
        ) as connection:
            cursor = connection.cursor()
            cursor.execute(script)
            rows = cursor.fetchall()
            while cursor.nextset():
                rows = cursor.fetchall()
            return list(rows)

    def learn_zone(self, zone):
        """As an administrator loads the zone tables."""
        command = [_program("mariadb-tzinfo-to-sql"), f"/usr/share/zoneinfo/{zone}", zone]
        script = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        self.execute(script, "mysql")

    def _answers(self):
        import pymysql

        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            return self.execute("SELECT 1")
        except pymysql.OperationalError:
            return False
