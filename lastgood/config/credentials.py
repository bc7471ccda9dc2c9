"""The passwords and tokens that are written into shell text, as crontabs have them."""

import re
from collections.abc import Iterator, Mapping

_MAX_DEPTH = 3  # of commands inside quotes, as in: ssh host "sh -c '...'"
_SHORT = 4  # a shorter password would be found in any text, so it is only known with its option

# shlex would not tell "$A" from '$A', and gives up on the apostrophe in a here-document.
_PART = r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s;&|()<>`'"\\]+"""
_TOKEN = rf"(?s)\\\n|#[^\n]*|((?:{_PART})+)|([\n;&|()`])"
_EXPANDED = r'\\([$`"\\])|\$\{(\w+)(?::-([^}]*))?\}|\$(\w+)|\$(?=[{(]|$)|`'
_UNKNOWN = "\0"  # stands for what only the shell can work out

_NAME = (
    r"(?!-*(?:no|ask|with|use|skip|max)[-_]|(?-i:(?:OLD)?PWD)=)[\w.-]{0,60}?"
    r"(?:passw(?:or)?d|passphrase|(?<![a-z])(?:ssh|db)?pass|pwd|secret|token|webhook"
    r"|(?:api|access|secret|account|license)[-_]?key|(?-i:_KEY|_AUTH))"
)
# These patterns see a command with one word on each line. The group is the secret.
_ANYWHERE = (
    rf"(?im)^(?:-[\w-]+=)?{_NAME}=(.+)",
    rf"(?im)^(?:{_NAME}|[\w-]*authorization|cookie): *(?:bearer |basic |token )?(.+)",
    rf'(?i)"{_NAME}" *: *"([^"\n]+)"',
)
_NEXT_WORD = rf"(?im)^(?=-){_NAME}\n(?!-)(.+)"
_PROMPTS = r"mysql\w*|mariadb[\w-]*|psql|pg_\w+"  # for these, the word after --password is the database
# (programs, pattern) for the options that mean something else to other programs.
_OPTIONS = (
    (r"mysql\w*|mariadb[\w-]*|mariabackup|xtrabackup|7z[ar]?|rar", r"^-p(.+)"),
    (r"mongo\w*|mydumper|login", r"^-p\n?(?!-)(.+)"),
    (r"sshpass", r"\A-p\n?(.+)"),
    (r"curl", r"^(?:-[a-zA-Z]*?[uU]\n?|--(?:proxy-)?user[=\n])[^:\n/]*:(.+)"),
    (r"curl", r"^(?:-[a-zA-Z]*u|--user)\n(.{20,}):$"),  # a key in the place of the user's name
    (r"curl", r"^--oauth2-bearer\n(.+)"),
    (r"lftp", r"^-u\n?[^,\n]*,(.+)"),
    (r"smbclient", r"^(?:-U\n?|--user=)[^%\n]*%(.+)"),
    (r"redis-cli", r"^-a\n(.+)"),
    (r"zip|unzip|sqlcmd|bcp|mosquitto_[ps]ub", r"^-P\n?(.+)"),
    (r"ldap\w+", r"^-w\n?(.+)"),
    (r"openssl", r"^(?:-k\n|pass:)(.+)"),
)
_WITH_OPTIONS = "|".join(names for names, _ in _OPTIONS)  # one look rules out most commands


def in_shell(text: str, variables: Mapping[str, str], depth: int = 0) -> Iterator[str]:
    """Each credential in a script. One that is given as $NAME is looked up in `variables`."""
    known = dict(variables)
    for typed in _commands(text):
        words = []
        for raw in typed:
            word = _value(raw, known)
            quoted = raw[0] in "'\""
            if depth < _MAX_DEPTH and word != raw and re.search(r"[\s&;]", word):
                yield from in_shell(word, known, depth + 1)
            if quoted and re.match(r"\w+=\S*\s", word):  # a whole command, and not one long value
                continue
            if assigned := re.fullmatch(r"(\w+)=(.*)", word):
                known[assigned[1]] = assigned[2]
            words.append(word)
        for found in _matches(words):
            if _UNKNOWN in found[1] or re.match(r"(?:env|file|fd):|stdin$", found[1]):
                continue
            yield found[1] if len(found[1]) >= _SHORT else found[0].replace("\n", " ")


def _commands(text: str) -> Iterator[list[str]]:
    """The words of each simple command, as they were typed."""
    words: list[str] = []
    for word, separator in re.findall(_TOKEN, text + "\n"):
        if word:
            words.append(word)
        elif separator and words:
            yield words
            words = []


def _value(word: str, variables: Mapping[str, str]) -> str:
    """A word as the program gets it."""

    def fill(found: re.Match[str]) -> str:
        escaped, name, default = found[1], found[2] or found[4], found[3]
        return escaped or variables.get(name) or default or _UNKNOWN

    def unquote(found: re.Match[str]) -> str:
        part = found[0]
        if part[0] == "'":
            return part[1:-1]
        if part[0] == "\\":
            return part[1].strip("\n")
        return re.sub(_EXPANDED, fill, part.removeprefix('"').removesuffix('"'))

    return re.sub(_PART, unquote, word, flags=re.DOTALL)


def _matches(words: list[str]) -> Iterator[re.Match[str]]:
    lines = "\n".join(words)
    if not re.search(r"(?m)^-|[=:]", lines):
        return
    programs = [word.rpartition("/")[2] for word in words]
    if re.search(r"(?i)pass|pwd|secret|token|webhook|key|auth|cookie", lines):  # spares compiling the rest
        for pattern in _ANYWHERE:
            yield from re.finditer(pattern, lines)
        if not any(re.fullmatch(_PROMPTS, program) for program in programs):
            yield from re.finditer(_NEXT_WORD, lines)
    if not any(re.fullmatch(_WITH_OPTIONS, program) for program in programs):
        return
    for names, pattern in _OPTIONS:
        first = next((at for at, program in enumerate(programs) if re.fullmatch(names, program)), None)
        if first is not None:
            yield from re.finditer(pattern, "\n".join(words[first + 1 :]), re.MULTILINE)
