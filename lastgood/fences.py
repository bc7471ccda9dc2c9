"""Taking off what models put round an answer: their thinking, chat, and Markdown code fences."""

import re

FENCE = "```"

_OWN_LINE = re.compile(r"(?m)^```[\w+-]*[ \t\r]*$")
_ROUND_ALL = re.compile(r"(?s)```(?:[\w+-]*[ \t\r]*\n|(?i:json)\b)?(.*)```")
# The word after an opening fence names the language, unless it starts a query. Some models use tags instead.
_BLOCK = re.compile(
    r"(```|~~~)(?:(?!select\b|with\b)[\w+-]+(?=\s))?(.*?)\1(?!`)|<(sql|query|code)>((?:(?!<\3>).)*?)</\3>",
    re.IGNORECASE | re.DOTALL,
)

_THINKING = "think|thinking|thought"
_FENCE_LINE = re.compile(r"(?m)^(?P<marks>`{3,}|~{3,})[ \t]*(?P<language>[\w+-]*)[ \t\r]*$")
_HEADING = re.compile(r"(?m)^#{1,6} ")
_ASSENT = r"(?:sure|certainly|of course|absolutely|okay|ok)\b"
_CHAT = re.compile(rf"(?i){_ASSENT}|(?:here|below)(?: is| are|['\u2019]s)\b")
_CHAT_ABOVE_TITLE = re.compile(rf"(?i)\s*{_ASSENT}[!,.][^\n]{{0,300}}\n\s*(?:---\s+)?(?=#{{1,6}} )")
_OPENING, _CLOSING = re.compile(rf"\s*<({_THINKING})>"), re.compile(rf"</({_THINKING})>")
_LONGEST_CHAT = 400  # characters, on either side of a fence


def without_thinking(text: str) -> str:
    """What follows a reasoning model's thoughts. It is empty if they never end."""
    if opening := _OPENING.match(text):
        return text.partition(f"</{opening[1]}>")[2].lstrip()
    # Where the chat template holds the opening tag, the reply has only the closing one.
    for closing in _CLOSING.finditer(text):
        before, after = text[: closing.start()], text[closing.end() :]
        if f"<{closing[1]}>" in before or re.match(r'\s*(\[\s*)?\{\s*"', before):
            break  # a pair further down, or a string in JSON, is part of the answer
        if not _only_mentioned(before, after):
            return after.lstrip()
    return text


def _only_mentioned(before: str, after: str) -> bool:
    """Whether a tag between these two is quoted, is in a block of code, or is a word of a sentence."""
    if before.endswith(("`", '"', "'")) and after.startswith(before[-1]) and not before.endswith(FENCE):
        return True
    if before.count(FENCE) % 2 and after.count(FENCE) % 2:
        return True
    return before.endswith(" ") and bool(re.match(r"[,.;]| [a-z]", after))


def unwrapped(text: str, markdown: bool) -> str:
    """A document without the fence round it and the chat round that. Fences of its own stay."""
    fences = list(_FENCE_LINE.finditer(text))
    if len(fences) >= 2 and _wraps(text, fences, markdown):
        return text[fences[0].end() : fences[-1].start()].strip("\r\n") + "\n"
    if markdown and (chat := _CHAT_ABOVE_TITLE.match(text)):
        return text[chat.end() :]
    return text


def _wraps(text: str, fences: list[re.Match[str]], markdown: bool) -> bool:
    first, *inner, last = fences
    if last["language"] or last["marks"] != first["marks"]:
        return False
    # Fences like the outer ones must pair up inside, or these are blocks side by side.
    alike = [fence for fence in inner if fence["marks"] == first["marks"]]
    if len(alike) % 2 or any(closing["language"] for closing in alike[1::2]):
        return False
    before, after = text[: first.start()].strip(), text[last.end() :].strip()
    if max(len(before), len(after)) > _LONGEST_CHAT or _HEADING.search(f"{before}\n{after}"):
        return False
    inside = text[first.end() : last.start()].strip()
    if first["language"].lower() in ("markdown", "md"):
        # Chat in any language is short beside the document, while an example is short beside its lesson.
        return bool(_CHAT.match(before)) or len(inside) > 2 * len(before + after)
    if markdown and (first["language"] or not _HEADING.match(inside)):
        return False  # code, which Markdown rightly keeps in a fence
    return bool(_CHAT.match(before)) or not (before or after)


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
