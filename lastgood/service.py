"""A systemd unit or a launchd plist that keeps a project's daemon running."""

import os
import plistlib
import re
import sys

from lastgood.config.config import Config


def name(config: Config) -> str:
    return "lastgood-" + re.sub(r"[^A-Za-z0-9_-]+", "-", config.root.name)


def _command(config: Config) -> list[str]:
    # -P: a jobs.py or a queue.py of the project must not stand in for one of Python's own modules.
    return [sys.executable, "-P", "-m", "lastgood", "serve", "--config", str(config.file)]


def _stop_timeout(config: Config) -> int:
    return int(min(config.top.grace, 86400)) + 20


def systemd(config: Config) -> str:
    def quoted(text: str) -> str:
        return '"' + re.sub(r'([\\"])', r"\\\1", text).replace("%", "%%").replace("\n", "\\n") + '"'

    unit = name(config)
    return f"""\
# Save as ~/.config/systemd/user/{unit}.service, then:
#   systemctl --user enable --now {unit} && loginctl enable-linger
[Unit]
Description={unit}

[Service]
ExecStart={" ".join(quoted(word).replace("$", "$$") for word in _command(config))}
WorkingDirectory={str(config.root).replace("%", "%%").replace(chr(10), " ")}
Environment={quoted("PATH=" + os.environ.get("PATH", os.defpath))}
Restart=always
RestartSec=5
# Only the daemon gets SIGTERM, so that running jobs have their grace period.
KillMode=mixed
TimeoutStopSec={_stop_timeout(config)}
# A job that runs out of memory does not stop the others.
OOMPolicy=continue

[Install]
WantedBy=default.target
"""


def launchd(config: Config) -> str:
    label, log = name(config), str(config.state / "daemon.log")
    agent = {
        "Label": label,
        "ProgramArguments": _command(config),
        "WorkingDirectory": str(config.root),
        "EnvironmentVariables": {"PATH": os.environ.get("PATH", os.defpath)},
        "RunAtLoad": True,
        "KeepAlive": True,
        "ExitTimeOut": _stop_timeout(config),
        "StandardErrorPath": log,
    }
    place = f"~/Library/LaunchAgents/{re.sub('-+', '-', label)}.plist"
    how = f"<!-- Save as {place}, then: launchctl load {place} -->\n<plist"
    return plistlib.dumps(agent).decode().replace("<plist", how, 1)
