"""The example's own command, health check and project, outside a container and on loopback."""

import json
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from tests.support.site import until

EXAMPLE = Path(__file__).parents[1] / "examples/container"


def test_the_example_serves_is_healthy_publishes_and_stops(site, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    text = (EXAMPLE / "Dockerfile").read_text().replace("0.0.0.0", "127.0.0.1").replace("8470", port)
    probe, command = map(json.loads, re.findall(r"CMD (\[.*\])", text))

    def is_healthy():
        return subprocess.run([sys.executable, *probe[1:]], capture_output=True).returncode == 0

    shutil.copytree(EXAMPLE / "project", site.root, dirs_exist_ok=True)
    before = sorted(site.root.rglob("*"))
    site.env |= {"DATA": str(tmp_path / "data"), "SECRETS": str(tmp_path)}
    site.cli("check", "--offline")
    (tmp_path / "api_token").write_text("change-me-please\n")
    daemon = site.serve(*command[1:], "--port", port, command=command[0])
    until(is_healthy)
    site.cli("run", "greeting")
    assert (tmp_path / "data/outputs/greeting.txt").read_text().startswith("Hello from user")
    assert "signing in with ***" in site.cli("logs", "greeting").stdout
    assert "greeting: Shows that the schedule" in site.cli("next", "greeting").stdout
    daemon.terminate()
    assert daemon.wait(60) == 0
    assert not is_healthy()
    assert sorted(site.root.rglob("*")) == before
