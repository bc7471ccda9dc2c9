"""Have queued runs carried out when a request comes from a page or a chat, and no daemon may be up."""

import subprocess
import sys
import threading

from lastgood.runner.project import Project


def ensure_runner(project: Project) -> None:
    if project.config.cluster is None and not project.daemons():
        command = [
            sys.executable,
            "-P",
            "-m",
            "lastgood",
            "run",
            "--queued",
            "--config",
            str(project.config.file),
        ]
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
        threading.Thread(target=process.wait, daemon=True).start()
