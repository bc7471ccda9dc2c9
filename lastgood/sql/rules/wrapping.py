"""A query inside fences, JSON or prose."""

import json
import re
from collections.abc import Iterator
from itertools import islice

from lastgood import fences
from lastgood.sql import words
from lastgood.sql.rules.draft import Draft, Edit, Fix
from lastgood.sql.tokens import MAX_LENGTH, Tokens, Unreadable, lex

_WITH = r"(?-i:WITH)\b|WITH\s+(?:(?:RECURSIVE\s+)?\S+(?:\s*\([^()]*\))?\s+AS\b|\w*\()"  # not "With this"
_START = rf"(?:\(\s*){{0,9}}(?:SELECT\b|{_WITH})"
_QUERY = re.compile(rf"(?:\s|--[^\n]*+|/\*.*?\*/)*+(?:{_START}|(?-i:with)\b)", re.IGNORECASE | re.DOTALL)
_SENTENCE = re.compile(r"[*_#>\s-]*+[A-Z][a-z']*[*_]*[,:!]?[*_]*(?:\s+[`'a-zA-Z]|\s*$|\s+-)")
_LABEL = re.compile(r"\s*(?:sql ?query|sql|query|clickhouse|answer)\b[*:\s]*", re.IGNORECASE)
_CLAUSES = words.AFTER_FROM | words.BEFORE_OPERAND | words.AFTER_OPERAND | {"SETTINGS", "FORMAT", "INTO"}
_IMPERATIVE = re.compile(r"Select [a-z][^\n]*:\s*\n")
_KEYS = ("sql", "query", "sql_query", "statement")


def unwrap(draft: Draft) -> Iterator[Fix]:
    sql = split_reply(draft.sql)[0]
    if sql and sql != draft.sql.strip():
        yield Fix("took the query out of the text around it", [Edit(0, len(draft.sql), sql)])


def drop_format(draft: Draft) -> Iterator[Fix]:
    tokens = draft.tokens
    last = len(tokens.items) - 1
    if tokens[last - 1].key == "FORMAT" and draft.fault and draft.fault.stage == "guard":
        yield Fix("dropped the FORMAT clause", [Edit(tokens[last - 2].end, tokens[last].end, "")])


def split_reply(text: str) -> tuple[str | None, str]:
    """The one query in a reply, and the prose. There is none if it offers a choice or was cut short."""
    if len(text) > MAX_LENGTH:
        return None, ""
    text = text.lstrip("\ufeff").strip()
    if text.startswith("<think>"):
        text = text.partition("</think>")[2].strip()
    if _first_word(text) in words.STATEMENTS:
        return None, ""
    if text.count(fences.FENCE) == 1 and _QUERY.match(text):  # the prompt held the opening fence
        text = text.partition(fences.FENCE)[0].strip()
    if _is_bare_query(text):
        return _until_prose(_with_line_breaks(text))
    braced = text[text.find("{") : text.rfind("}") + 1]
    if found := _from_json(text) or _from_json(braced):
        return found
    return _from_markdown(text)


def _is_bare_query(text: str) -> bool:
    has_fence = re.search(r"(?m)^\s*```", text)
    return bool(_QUERY.match(text)) and not has_fence and not _IMPERATIVE.match(text)


def _with_line_breaks(sql: str) -> str:
    """A query that was copied out of JSON may still have its line breaks escaped."""
    if "\n" in sql:
        return sql
    outside_strings = re.sub(r"'(?:[^'\\]|\\.)*'", "", sql)
    if "\\n" in outside_strings:
        return sql.replace("\\n", "\n")
    return sql


def _from_markdown(text: str) -> tuple[str | None, str]:
    """A query in a fenced block, or else in backticks, or else simply after the prose."""
    blocks = fences.blocks(text)
    if not blocks and fences.FENCE not in text:
        blocks = [one for one in re.findall(r"`([^`]+)`", text) if re.search(r"(?i)\bFROM\b", one)]
        if not any(map(_QUERY.match, blocks)):
            return _after_prose(text)
    prose = fences.prose(text)
    unclosed = fences.unclosed(text)
    if unclosed is not None:
        # With no closing fence, only a semicolon shows that the query is whole.
        if blocks or not unclosed.endswith(";"):
            return None, prose
        blocks = [unclosed]
    return _only_query(blocks), prose


def _only_query(blocks: list[str]) -> str | None:
    queries = {}  # by their words, so that one query given twice is no choice
    for block in blocks:
        if found := _from_json(block):
            block = found[0]
        if _first_word(block).upper() in words.STATEMENTS:
            return block  # for the guard to refuse
        if _QUERY.match(block):
            queries[" ".join(block.rstrip(";").split())] = block
    if len(queries) != 1:
        return None
    (query,) = queries.values()
    return _until_prose(query)[0]


def _from_json(text: str) -> tuple[str, str] | None:
    try:
        data = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    if isinstance(data, str):
        data = {"sql": data}
    if not isinstance(data, dict):
        return None
    if isinstance(data.get("arguments"), dict):  # a tool call
        data = data["arguments"]
    fields = {key.lower(): value for key, value in data.items() if isinstance(value, str)}
    queries = [fields.pop(key) for key in _KEYS if key in fields]
    if len(queries) != 1:
        return None
    return split_reply(queries[0])[0] or queries[0], " ".join(fields.values())


def _after_prose(text: str) -> tuple[str | None, str]:
    """Prose, then a query that starts a line or follows a colon."""
    if (label := _LABEL.match(text)) and _QUERY.match(text, label.end()):
        return _until_prose(text[label.end() :])
    start = re.search(rf"(?m)(?:^[ \t]*|:[ \t]+)(?={_START}|select\s|with \w+ as\b)", text)
    lead = text[: start.end()] if start else ""
    statement = _first_word(lead).upper() in words.STATEMENTS and not lead.rstrip().endswith((":", "."))
    if not start or statement or re.search(r";\s*\Z|\b(SELECT|FROM|UNION)\b|\bunion\b", lead):
        return None, ""
    sql, prose = _until_prose(text[start.end() :])
    return sql, f"{lead.strip()} {prose}".strip()


def _until_prose(text: str) -> tuple[str | None, str]:
    """Cut at a semicolon or a line's end, outside any quotes, where a sentence follows."""
    cuts = (gap for gap in re.finditer(r";\s*|\n\s*", text) if _is_prose(gap[0], text[gap.end() :][:500]))
    for gap in islice(cuts, 20):
        sql, rest = text[: gap.start()].rstrip(), text[gap.end() :]
        if _ends_whole(sql, closed=";" in gap[0]):
            another = re.search(r"(?m)(^|: )[ \t]*(SELECT|WITH)\b|^select\b|\ASelect\b", rest)
            return (None, "") if another else (sql, rest)
    return text, ""


def _is_prose(gap: str, rest: str) -> bool:
    word = _first_word(rest.lstrip("*_#>- ")).upper()
    if word in words.STATEMENTS or (word in _CLAUSES and ";" not in gap) or not _SENTENCE.match(rest):
        return False
    # On the very next line, only a whole sentence is surely prose.
    return ";" in gap or gap.count("\n") > 1 or bool(re.match(r"(\S+ ){3}.*[.!?:]\s*(\n|$)", rest))


def _ends_whole(sql: str, closed: bool) -> bool:
    try:
        tokens = Tokens(sql)
    except Unreadable:
        return False
    last = tokens[len(tokens.items) - 1]
    dangling = last.key in _CLAUSES - {"ASC", "DESC", "END"} or last.is_operator
    return last.end == len(sql) and (closed or (tokens.find(tokens.all, "FROM") is not None and not dangling))


def _first_word(text: str) -> str:
    try:
        return next(lex(text)).text
    except (Unreadable, StopIteration):
        return ""
