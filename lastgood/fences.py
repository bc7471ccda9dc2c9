"""Taking off the Markdown code fences that models put round data and queries."""

import re

FENCE = "```"

_OWN_LINE = re.compile(r"(?m)^```[\w+-]*[ \t\r]*$")
_ROUND_ALL = re.compile(r"(?s)```(?:[\w+-]*[ \t\r]*\n|(?i:json)\b)?(.*)```")
# The word after an opening fence names the language, unless it starts a query. Some models use tags instead.
_BLOCK = re.compile(
    r"(```|~~~)(?:(?!select\b|with\b)[\w+-]+(?=\s))?(.*?)\1(?!`)|<(sql|query|code)>((?:(?!<\3>).)*?)</\3>",
    re.IGNORECASE | re.DOTALL,
)


def unfenced(text: str) -> str:
    """Data without its one fence and the chat around it. If in doubt, the text is left whole."""
    fences = list(_OWN_LINE.finditer(text))
    # Text that starts as data may hold a fence of its own, as a YAML value can.
    if len(fences) == 2 and not text.lstrip().startswith(("{", "[")):
        return text[fences[0].end() : fences[1].start()].strip("\r\n")
    # A fence round the whole reply need not have lines of its own.
    whole = _ROUND_ALL.fullmatch(text.strip())
    if whole and FENCE not in whole[1]:
        return whole[1].strip()
    return text


def blocks(text: str) -> list[str]:
    """The code in each closed block, wherever on a line it starts."""
    return [(block[2] or block[4] or "").strip() for block in _BLOCK.finditer(text)]


def prose(text: str) -> str:
    """The text outside the closed blocks."""
    return _BLOCK.sub(" ", text).strip()


def unclosed(text: str) -> str | None:
    """The code after a fence that was never closed, if there is one."""
    _, fence, code = prose(text).partition(FENCE)
    if not fence:
        return None
    return re.sub(r"^\w*\n", "", code).strip()
