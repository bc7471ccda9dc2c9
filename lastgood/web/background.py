"""Have queued runs carried out when the page asks for them and no daemon is up."""

import subprocess
import sys
import threading

from lastgood.runner.project import Project


def ensure_runner(project: Project) -> None:
    if project.config.cluster is None and not project.daemons():
        arguments = ["run", "--queued", "--config", str(project.config.file)]
        command = [sys.executable, "-P", "-m", "lastgood", *arguments]
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
        threading.Thread(target=process.wait, daemon=True).start()
