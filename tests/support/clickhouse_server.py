"""A real ClickHouse server on loopback, with real accounts, from the `embedded` extra.

    with ClickHouseServer(setup="CREATE TABLE t ...; INSERT ...", zone="UTC") as server:
        server.settings("readonly1")                  # for Config(databases=...); or server.toml()
        server.execute("SELECT count() FROM t")       # as an administrator; tab-separated text

chdb holds clickhouse-local, which has the server's own HTTP handler and access control. Only the private
`_chdb.query` can start it, and it listens for as long as that query runs. One node, no TLS.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import urllib3

from lastgood.config.clickhouse import Database

USER, PASSWORD = "reporter", "server-password-123"
_CUTTING = "<max_result_rows>20000</max_result_rows><result_overflow_mode>break</result_overflow_mode>"
ACCOUNTS = {
    "default": "",
    USER: "",
    "readonly1": "<readonly>1</readonly>",
    "readonly2": "<readonly>2</readonly>",
    "capped": "<constraints><max_execution_time><max>60</max></max_execution_time></constraints>",
    "cutting": _CUTTING,
    "cutting_readonly1": f"{_CUTTING}<readonly>1</readonly>",
    "cutting_readonly2": f"{_CUTTING}<readonly>2</readonly>",
    "semicolons": "<format_csv_delimiter>;</format_csv_delimiter>",
    "semicolons_readonly1": "<format_csv_delimiter>;</format_csv_delimiter><readonly>1</readonly>",
}
# The server ends when its input does, so it cannot outlive the tests.
_PROGRAM = """
import os, sys, threading
from chdb import _chdb
threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0)), daemon=True).start()
wait = "SELECT sum(sleepEachRow(1)) FROM numbers(7200) SETTINGS max_block_size = 1"
sys.exit(_chdb.query(f"{sys.argv[1]}; SYSTEM START LISTEN HTTP; {wait}", "TSV", path="data").error_message())
"""


def _users(accounts):
    profiles = "".join(f"<{name}>{settings}</{name}>" for name, settings in accounts.items())
    users = "".join(
        f"<{name}><password>{'' if name == 'default' else PASSWORD}</password>"
        f"<networks><ip>127.0.0.1</ip></networks><profile>{name}</profile></{name}>"
        for name in accounts
    )
    return f"<profiles>{profiles}</profiles><users>{users}</users><quotas><default/></quotas>"


class ClickHouseServer:
    def __init__(self, setup="", zone="UTC", accounts=None):
        """`accounts` adds to ACCOUNTS: a name, and the XML of its profile."""
        self._setup, self._zone = setup.strip().rstrip(";") or "SELECT 1", zone
        self._accounts = ACCOUNTS | (accounts or {})
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def execute(self, sql):
        reply = urllib3.request("POST", self.url, body=sql.encode(), retries=False, timeout=60)
        assert reply.status == 200, reply.data
        return reply.data.decode()

    def settings(self, account=USER, **keys):
        return Database(**{"url": self.url, "user": account, "password": PASSWORD} | keys)

    def toml(self, name="default", account=USER):
        return f'[clickhouse.{name}]\nurl = "{self.url}"\nuser = "{account}"\npassword = "{PASSWORD}"\n'

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="clickhouse-")
        folder = Path(self._folder.name)
        (folder / "users.xml").write_text(f"<clickhouse>{_users(self._accounts)}</clickhouse>")
        (folder / "config.xml").write_text(
            f"<clickhouse><listen_host>127.0.0.1</listen_host><http_port>{self.port}</http_port>"
            f"<users_config>{folder}/users.xml</users_config>"
            "<send_crash_reports><enabled>false</enabled></send_crash_reports></clickhouse>"
        )
        command = [sys.executable, "-c", _PROGRAM, self._setup]
        self._process = subprocess.Popen(
            command, cwd=folder, env=os.environ | {"TZ": self._zone}, stdin=subprocess.PIPE
        )
        deadline = time.monotonic() + 60
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                self.execute("SELECT 1")
            except urllib3.exceptions.HTTPError:
                time.sleep(0.02)
            else:
                return self
        self.__exit__()
        raise RuntimeError("The ClickHouse server did not start. Its words are on stderr.")

    def __exit__(self, *exc):
        self._process.kill()
        self._process.communicate()
        self._folder.cleanup()
