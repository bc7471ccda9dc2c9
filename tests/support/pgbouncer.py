"""A throw-away PgBouncer on loopback, in front of a test's PostgreSQL."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.site import until


def program():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


@contextmanager
def pgbouncer(postgres, **settings):
    """Yields its port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings |= {"listen_addr": "127.0.0.1", "listen_port": port, "unix_socket_dir": "", "auth_type": "any"}
    lines = ["[databases]", f"* = host=127.0.0.1 port={postgres.port} user=lastgood", "[pgbouncer]"]
    lines += [f"{key} = {value}" for key, value in settings.items()]
    with tempfile.TemporaryDirectory(prefix="lastgood-pgbouncer-") as name:
        folder, user = Path(name), {}
        if os.getuid() == 0:  # it refuses to run as root
            shutil.chown(folder, "postgres")
            user = {"user": "postgres", "group": "postgres", "extra_groups": []}
        (folder / "ini").write_text("\n".join(lines) + "\n")
        with (folder / "log").open("w") as log:
            process = subprocess.Popen([program(), "ini"], cwd=folder, stdout=log, stderr=log, **user)

        def listens():
            assert process.poll() is None, (folder / "log").read_text()
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", port)) == 0

        try:
            until(listens)
            yield port
        finally:
            process.kill()
            process.wait()
