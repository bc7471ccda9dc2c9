"""What the model is told: the task, the tables that bear on it, and what earlier repairs taught."""

import re
from collections import Counter
from collections.abc import Sequence

from lastgood.sql.catalog import Catalog, Table
from lastgood.sql.rules.spelling import parts
from lastgood.sql.tokens import quote

SCHEMA_BUDGET = 12_000  # characters, or about 3,500 tokens
DECLINE = "CANNOT:"

_TASK = """\
You write one ClickHouse SELECT that answers a question. It will be saved and run every day.
- Use only the tables and columns below, with no database prefix, table function, SETTINGS or FORMAT.
- Keep the units that the question asks for. Name each computed column, and sort the rows.
- As in standard SQL, an outer join's missing row and the sum of no rows are NULL, not 0.
- If the question is about a day or a recent period, use the parameters, never now(), today() or a written \
date. The report's day is {{date:Date}}; today is {today} and yesterday is {yesterday}. For the report's \
day, write: time_column >= {{start:DateTime}} AND time_column < {{end:DateTime}}. \
Otherwise do not filter by time.
- If the tables cannot answer the question, reply only "{decline} " and the reason.
Reply with one sentence on your approach, then the query in a ```sql block.

Tables:
{tables}"""


def instructions(catalog: Catalog, subject: str, lessons: Sequence[str], date_offset: int) -> str:
    def day(shift: int) -> str:
        if shift == 0:
            return "{date:Date}"
        sign = "+" if shift > 0 else "-"
        return f"{{date:Date}} {sign} {abs(shift)}"

    text = _TASK.format(
        today=day(-date_offset),
        yesterday=day(-date_offset - 1),
        decline=DECLINE,
        tables=schema_text(catalog, subject),
    )
    if lessons:
        text += "\n\nEarlier queries here needed these repairs:\n" + "\n".join(f"- {one}" for one in lessons)
    return text


def schema_text(catalog: Catalog, subject: str, budget: int = SCHEMA_BUDGET) -> str:
    """Every table if they fit. Otherwise those that share most with the subject, and those they join to."""
    wanted = _stems(subject)
    texts = {name: _table_text(name, table, wanted, budget // 2) for name, table in catalog.tables.items()}
    if sum(map(len, texts.values())) <= budget:
        return "\n".join(texts.values())
    shown: list[str] = []
    left: list[str] = []
    for name in _ranked(catalog, wanted):
        if len(texts[name]) <= budget and not left:
            shown.append(texts[name])
            budget -= len(texts[name])
        else:
            left.append(name)
    more = f" and {len(left) - 40} more" if len(left) > 40 else ""
    return "\n".join([*shown, f"Not shown: {', '.join(left[:40])}{more}"])


def _ranked(catalog: Catalog, wanted: set[str]) -> list[str]:
    """The tables' names, the most useful first."""
    scores = _scores(catalog, wanted)
    best = sorted(scores, key=lambda name: -scores[name])[:3]
    # A column such as customer_id in one of the best tables speaks for the table customers.
    linked = []
    for name in best:
        if scores[name]:
            linked += [_stems(key) - {"id"} for key in catalog.tables[name].columns if "id" in parts(key)]
    for name in scores:
        if _stems(name) in linked:
            scores[name] += 1
    return sorted(scores, key=lambda name: -scores[name])


def _scores(catalog: Catalog, wanted: set[str]) -> dict[str, float]:
    hits = {}
    for name, table in catalog.tables.items():
        columns = [f"{key} {column.comment}" for key, column in table.columns.items()]
        hits[name] = wanted & _stems(" ".join([name, table.comment, *columns]))
    # A word that few tables have says more than one that they all have.
    tables_with = Counter(word for found in hits.values() for word in found)
    scores = {}
    for name, found in hits.items():
        share_of_name = len(wanted & _stems(name)) / max(1, len(_stems(name)))
        scores[name] = sum(1 / tables_with[word] for word in found) + 2 * share_of_name
    return scores


def _table_text(name: str, table: Table, wanted: set[str], budget: int) -> str:
    lines = {
        key: f"  {quote(key)} {column.type}{_comment(column.comment)}"
        for key, column in table.columns.items()
    }

    def worth(key: str) -> int:
        column = table.columns[key]
        return len(wanted & _stems(f"{key} {column.comment}")) + ("Date" in column.type or "id" in parts(key))

    kept = set(lines)
    if sum(map(len, lines.values())) > budget:
        kept = set()
        for key in sorted(lines, key=worth, reverse=True):
            budget -= len(lines[key]) + 1
            if budget > 0:
                kept.add(key)
    shown = [f"{quote(name)}{_comment(table.comment)}"]
    shown += [line for key, line in lines.items() if key in kept]
    if len(kept) < len(lines):
        shown.append(f"  -- and {len(lines) - len(kept)} more columns")
    return "\n".join(shown)


def _comment(text: str) -> str:
    return f" -- {' '.join(text.split())[:300]}" if text else ""


def _stems(text: str) -> set[str]:
    return {re.sub(r"(?<=...)(ies|es|s|e|y|ed|ing)$", "", word) for word in parts(text)}
