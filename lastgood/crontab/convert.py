"""Turn a crontab into a lastgood.toml whose jobs behave as they did under cron."""

import getpass
import json
import re
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from lastgood.cron import Schedule
from lastgood.crontab import host, names
from lastgood.errors import UsageError
from lastgood.logs import one_line

_VARIABLE = re.compile(r"""["']?([A-Za-z_]\w*)["']?\s*=\s*(.*)""")
_ENTRY = re.compile(r"-?(@\w+|(?:\S+\s+){4}\S+)\s+(\S.*)")
_REDIRECT = re.compile(r"""(?<![>\d&<=-])(?:1|&)?>(?![>&(])\s*((?:"[^"]*"|\$\([^)]*\)|`[^`]*`|[^\s;&|)])+)""")
_DATE = re.compile(r"""(?:\$\(|`)date ["']?\+["']?([^)`"']+)["']?[)`]""")
_USER_COLUMN = re.compile(r"(?i)#.*(?:dow|week|\*)\s+user(?:-?name)?\s+command.*")
_DETACHES = r"\b(nohup|setsid|disown|screen|tmux|service|daemonize)\b|init\.d"
_WORKERS = range(4, 257)  # from the default to the most that is allowed
_OTHER_HOUR = (
    "Debian's and Ubuntu's cron ignore CRON_TZ. If that is your cron, the lines below ran by the host's "
    "clock, and their hour will change. To keep it, delete `timezone` from those jobs."
)
_NOT_CARRIED = {
    "MAILTO": "mail is not carried over. Output goes to the logs; for failure notices, add [notify]",
    "MAILFROM": "mail is not carried over",
    "RANDOM_DELAY": "there is no random delay; jobs start on time",
    "START_HOURS_RANGE": "this is anacron's; give each job a schedule",
}
_HEAD = """\
# Converted from a crontab. Each job keeps cron's behaviour: no retries, no timeout, no catch-up.
# Delete a job's `retries`, `timeout` and `catch_up` lines once it is safe to repeat, to stop and to run late.

# Cron starts each line on time, whatever else is running. With a worker for each job, so does lastgood.
workers = {workers}
"""


@dataclass
class Converted:
    blocks: list[str] = field(default_factory=list)
    jobs: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def toml(self) -> str:
        workers = min(max(len(self.jobs), _WORKERS[0]), _WORKERS[-1])
        return "\n".join([_HEAD.format(workers=workers), *self.blocks])


def convert(text: str, system: bool = False) -> Converted:
    """`system`: each line names a user before its command, as in /etc/crontab."""
    lines = [line.strip() for line in text.split("\n")]
    variables = {"PATH": host.cron_path()}
    system = system or _is_system(lines, variables["PATH"])
    result, comments = Converted(), list[str]()
    for number, line in enumerate(lines, 1):
        if not line:  # a comment belongs to a job only if it stands right above it
            comments = []
            continue
        if line.startswith("#"):
            comments.append(_comment(line))
            continue
        try:
            if variable := _VARIABLE.fullmatch(line):
                _set(variables, *variable.groups())
                if variable[1] == "CRON_TZ" and variables["CRON_TZ"]:
                    result.remarks.append(f"Line {number}: {_OTHER_HOUR}")
            else:
                _job(result, line, number, variables, comments, system)
        except ValueError as error:
            result.remarks.append(f"Line {number}: {error}")
            result.blocks.append("\n".join([*comments, _comment(f"# Not carried over: {line}"), ""]))
        comments = []
    if not result.jobs:
        raise UsageError("\n".join(["The crontab has no line that can become a job.", *result.remarks[:10]]))
    if len(result.jobs) > _WORKERS[-1]:
        result.remarks.append(f"At most {_WORKERS[-1]} jobs run at a time (`workers`). The others wait.")
    return result


def _is_system(lines: list[str], path: str) -> bool:
    """Whether the lines name users. An unknown one alone is no proof: it may be a program that is missing."""
    headed = any(_USER_COLUMN.fullmatch(line) for line in lines)
    entries = filter(None, (_ENTRY.fullmatch(line) for line in lines if not line.startswith("#")))
    users = [entry[2].split()[0] for entry in entries if host.names_a_user(entry[2], path, headed)]
    return any(headed or user == "www-data" or host.is_account(user) for user in users)


def _set(variables: dict[str, str], name: str, value: str) -> None:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        value = value[1:-1]
    if name not in _NOT_CARRIED:
        variables[name] = value
    elif value:
        raise ValueError(f"{name}: {_NOT_CARRIED[name]}.")


def _job(
    result: Converted, line: str, number: int, variables: dict[str, str], comments: list[str], system: bool
) -> None:
    if not (entry := _ENTRY.fullmatch(line)):
        raise ValueError("this is neither NAME=value nor five time fields and a command.")
    schedule, rest = one_line(entry[1]), entry[2]
    env = dict(variables)
    if schedule.lower() == "@reboot":
        raise ValueError("@reboot is not a schedule. Leave it in cron, or make it a service.")
    Schedule(schedule, ZoneInfo("UTC")).check()
    zone = _zone(env.pop("CRON_TZ", ""))
    if system:
        rest = _without_user(rest)
    elif host.names_a_user(rest, env["PATH"], headed=False):
        raise ValueError(
            f"{rest.split()[0]} is no program on this host, and looks like a system crontab's user. "
            "Delete it if it is a user, or give its full path if it is a program."
        )
    # An unescaped % ends the command. What follows is its input, in which each further % ends a line.
    command, *given = (part.replace("\\%", "%") for part in re.split(r"(?<!\\)%", rest))
    name = names.name(command, set(result.jobs))
    if _prints_data(command):
        env.setdefault("PYTHONUNBUFFERED", "")  # unbuffered, Python would write data slowly
    hints = _hints(command, given)
    result.remarks += [f"Line {number} ({name}): {hint}" for hint in hints]
    command = _waiting_for_background(command)
    stdin = "\n".join(given).removesuffix("\n") + "\n" if given else ""
    settings = {"schedule": schedule, "timezone": zone, "command": command, "stdin": stdin}
    body = _keys(settings, env) + [_comment(f"# {hint}") for hint in hints]
    result.blocks.append("\n".join([*comments, f"[jobs.{name}]", *body, ""]))
    result.jobs.append(name)


def _zone(name: str) -> str:
    try:
        return name and str(ZoneInfo(name))
    except (KeyError, ValueError, OSError):
        raise ValueError(f"its CRON_TZ, {name!r}, is not an IANA time zone.") from None


def _without_user(entry: str) -> str:
    """The command of a system crontab's entry, if it runs as this user."""
    user, *command = entry.split(None, 1)
    if user != getpass.getuser() or not command:
        raise ValueError(f"it runs as the user {user}. Convert it in a project of that user's.")
    return command[0]


def _keys(settings: dict[str, str], env: dict[str, str]) -> list[str]:
    """A job's lines of TOML: its own settings, then those that make it behave as under cron."""
    settings = settings | {"shell": env.get("SHELL") or "/bin/sh", "cwd": _plain(env.get("HOME") or "~")}
    lines = [f"{key} = {_string(value)}" for key, value in settings.items() if value]
    variables = ", ".join(f"{key} = {_string(_plain(value))}" for key, value in env.items())
    return [*lines, f"env = {{ {variables} }}", "retries = 0", 'timeout = "none"', 'catch_up = "none"']


def _waiting_for_background(command: str) -> str:
    """Cron leaves background work to finish, and lastgood would end it with the command."""
    if not _backgrounds(command):
        return command
    if command.rstrip().endswith("&"):
        return f"{command}\nwait"
    return f"{command}\nstatus=$?; wait; exit $status"


def _prints_data(command: str) -> bool:
    """Whether stdout goes into a pipe, or replaces a file."""
    return bool(re.search(r"\||(?<![2>])>(?![>&]|\s*/dev/null)", command.replace("||", "")))


def _backgrounds(command: str) -> bool:
    unquoted = re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|\s#.*""", "_", command)
    return bool(re.search(r"(?<![&<>|])&(?![&>])", unquoted))


def _hints(command: str, given: list[str]) -> list[str]:
    """What to tell the user about a line. `given` is the input that followed a %."""
    hints = []
    if path := _file_written(command):
        hints.append(
            f'to protect this file, set output = {_string(path)} and redirect to "$LASTGOOD_OUTPUT".'
        )
    if _backgrounds(command) or re.search(_DETACHES, command):
        hints.append(
            "nothing outlives its run. If this starts a server, or leaves work behind in the background, "
            "have it wait, leave it in cron or use systemctl."
        )
    if given and (command.count("(") > command.count(")") or command.count("`") % 2):
        hints.append("its % is not escaped, so cron cut the command there, and so does this. Mend `command`.")
    return hints


def _file_written(command: str) -> str:
    """The last file that a redirection replaces, as an `output`. Logs and devices do not count."""
    plain = _DATE.sub(_date_field, command)
    # A > between quotes redirects nothing, so such texts are blanked to ''.
    plain = re.sub(r"'[^']*'", "''", plain)
    plain = re.sub(r'"[^"]*"', lambda quoted: "''" if ">" in quoted[0] else quoted[0], plain)
    targets = [path.replace('"', "") for path in _REDIRECT.findall(plain)]
    files: list[str] = [path for path in targets if not re.search(r"^/dev/|\.log$|^/var/log/|''", path)]
    if not files:
        return ""
    return files[-1].replace("${HOME}", "~").replace("$HOME", "~")


def _date_field(call: re.Match[str]) -> str:
    """`$(date +FORMAT)` as an output writes it, which is without the time of day."""
    form = re.sub(r"[-_T:. ]?%[HIMSTRNs]h?", "", call[1])
    return "{date}" if form in ("", "%F", "%Y-%m-%d") else f"{{date:{form}}}"


def _plain(value: str) -> str:
    """Cron expands nothing in a variable's value."""
    return value.replace("${", "$${")


def _comment(line: str) -> str:
    return re.sub(r"[\x00-\x08\x0a-\x1f\x7f]", " ", line)


def _string(text: str) -> str:
    if re.search(r'["\\]', text) and not re.search(r"['\x00-\x1f\x7f]", text):
        return f"'{text}'"
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
