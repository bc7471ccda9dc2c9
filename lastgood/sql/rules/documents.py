"""Other dialects' ways into JSON text: ->, ->>, JSON_EXTRACT and their kin."""

import re
from collections.abc import Iterator

from lastgood.sql.rules.draft import SAMPLE, Dialect, Draft, Fix, literal
from lastgood.sql.rules.spelling import misspelt, respelt
from lastgood.sql.rules.syntax import operand_before
from lastgood.sql.tokens import quote
from lastgood.sql.types import plain_type

_STEP = re.compile(r'\.(\w+)|\."([^"]+)"|\[(\d+)\]')
_ARROWS = ("->", "->>", "#>", "#>>")


def json_function(draft: Draft) -> Iterator[Fix]:
    tokens = draft.tokens
    for call in tokens.calls(
        "JSON_EXTRACT", "JSON_EXTRACT_SCALAR", "JSON_EXTRACT_PATH_TEXT", "JSONB_EXTRACT_PATH_TEXT"
    ):
        keys = draft.arguments(call)[1:]
        postgres = call.name.upper().endswith("TEXT")
        steps = None
        if postgres:
            steps = keys
        elif len(keys) == 1:
            steps = _path(keys[0])
        if steps and all(literal(one) or one.isdigit() for one in steps):
            yield from _lookup(draft, range(call.first, call.last + 1), call.arguments[0], steps, postgres)


def path_as_key(draft: Draft) -> Iterator[Fix]:
    """JSONExtractInt(text, '$.a') looks for a key of that very name, and gives 0."""
    for call in draft.tokens.calls():
        if call.name.startswith(("JSONExtract", "JSONHas")) and len(call.arguments) > 1:
            part = call.arguments[1]
            if steps := _path(draft.tokens.text(part)):
                yield draft.rewrite(part, ", ".join(steps))


def missing_type(draft: Draft) -> Iterator[Fix]:
    """JSONExtract(text, 'a'), whose last argument should be a type."""
    for call in draft.tokens.calls("JSONEXTRACT"):
        keys = draft.arguments(call)[1:]
        if len(keys) == 1 and re.fullmatch(r"'[a-z$][^'\\]*'", keys[0]):
            whole = range(call.first, call.last + 1)
            yield from _lookup(draft, whole, call.arguments[0], _path(keys[0]) or keys, postgres=False)


def json_arrow(draft: Draft) -> Iterator[Fix]:
    tokens = draft.tokens
    for index in tokens.all:
        if tokens[index].key not in _ARROWS or tokens[index + 1].kind != "string":
            continue
        document, stop, steps = operand_before(tokens, index), index, []
        while tokens[stop].key in _ARROWS and tokens[stop + 1].kind in ("string", "number"):
            steps += _arrow_steps(tokens[stop].key, tokens[stop + 1].text)
            stop += 2
        postgres = not tokens[index + 1].value.startswith("$")
        if document and not any(one.startswith("'$") for one in steps):
            yield from _lookup(draft, range(document.start, stop), document, steps, postgres)


def _arrow_steps(arrow: str, key: str) -> list[str]:
    """What follows one arrow, as ClickHouse's arguments."""
    if arrow.startswith("#"):  # '{a,0}'
        return [_step(one) for one in re.findall(r"[^{}', ]+", key)]
    if key.isdigit():
        return [_step(key)]
    return _path(key) or [key]


def _step(key: str) -> str:
    """A key in quotes, or a position, which ClickHouse counts from one."""
    if key.isdigit():
        return str(int(key) + 1)
    return f"'{key}'"


def _path(text: str) -> list[str] | None:
    """'$.a[0]' as ClickHouse's arguments, which count from one."""
    path = literal(text) or ""
    if not path.startswith("$") or _STEP.sub("", path[1:]):
        return None
    return [str(int(at) + 1) if at else f"'{key or quoted}'" for key, quoted, at in _STEP.findall(path)]


def _lookup(draft: Draft, whole: range, document: range, steps: list[str], postgres: bool) -> Iterator[Fix]:
    """Write `whole` as a look-up of `steps` in `document`. PostgreSQL's gives text, whatever it finds."""
    tokens = draft.tokens
    dialect: Dialect | None = "postgres" if postgres else None
    if tokens.follows(whole.start - 2, "JSON_UNQUOTE", "(") and tokens[whole.stop].key == ")":
        whole, dialect = range(whole.start - 2, whole.stop + 1), "mysql"
    source = _without_cast(tokens.text(document))
    column = source.rpartition(".")[2].strip('`"')
    known = draft.catalog.column_names  # A slip in the name is another rule's to mend, once this parses.
    if column not in known:
        column = respelt(column, known) or misspelt(column, known) or column
    home = draft.home(column)
    if not home:
        return
    if plain_type(home.type).startswith("Map") and len(steps) == 1:
        yield draft.rewrite(whole, f"{source}[{steps[0]}]", dialect)
        return
    kind = "String" if postgres else _kind(draft, home.table, column, steps)
    if kind:
        yield draft.rewrite(whole, f"JSONExtract({source}, {', '.join(steps)}, 'Nullable({kind})')", dialect)


def _without_cast(document: str) -> str:
    """`body::jsonb` and `CAST(body AS json)` as plain `body`, since ClickHouse reads JSON from text."""
    document = re.sub(r"(?i)\s*::\s*jsonb?\b|(?<=\()(.*) AS jsonb?(?=\)$)", r"\1", document)
    return re.sub(r"(?i)^(?:CAST)?\(([\w.]+)\)$", r"\1", document)


def _kind(draft: Draft, table: str, column: str, steps: list[str]) -> str | None:
    """MySQL and SQLite give a number as a number. Only the data can say whether this is one."""
    rows = f"SELECT {quote(column)} AS document FROM {quote(table)} LIMIT {SAMPLE}"
    sql = f"SELECT DISTINCT toString(JSONType(document, {', '.join(steps)})) FROM ({rows})"
    found = set(draft.checker.first_column(sql)) - {"Null", None}
    if found == {"String"}:
        return "String"
    # Float64 even for whole numbers, as a later row may hold a fraction.
    if found and found <= {"Int64", "UInt64", "Double"}:
        return "Float64"
    return None
