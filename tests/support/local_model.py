"""A small real model behind llama.cpp's server, on loopback. local-model/serve fetches both once.

with LocalModel("360M") as model:
    model.settings(stream=True)         # or model.toml()
    model.kill(); model.start()         # comes back on the same port
"""

import os
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from lastgood.config.llm import Model

SERVE = Path(__file__).with_name("local-model") / "serve"
START_LIMIT = 900  # seconds, with the download


class LocalModel:
    def __init__(self, size="135M"):
        self.size, self.process = size, None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.base_url = f"http://127.0.0.1:{self.port}/v1"

    def start(self):
        """Returns once the model answers."""
        with tempfile.TemporaryFile() as log:
            command = ["bash", SERVE, self.size, str(self.port)]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
            deadline = time.monotonic() + START_LIMIT
            while self.get("/health") is None:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    self.kill()
                    log.seek(0)
                    raise RuntimeError(
                        f"The model did not start:\n{log.read().decode(errors='replace')[-2000:]}"
                    )
                time.sleep(0.1)

    def get(self, path):
        """The body of one of the server's own pages, or None if it is not ready."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=5)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.read() if response.status == 200 else None
        except (OSError, HTTPException):
            return None
        finally:
            connection.close()

    def kill(self):
        if self.process and self.process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def settings(self, **keys):
        return Model(**{"model": "smol", "base_url": self.base_url} | keys)

    def toml(self, name="default"):
        """The [llm.NAME] table. More of its keys can follow."""
        return f'[llm.{name}]\nmodel = "smol"\nbase_url = "{self.base_url}"\n'

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *exc):
        self.kill()
