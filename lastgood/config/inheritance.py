"""What a job takes from elsewhere: keys from [defaults], and its date from its upstream."""

from collections.abc import Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import Any

from msgspec import structs

from lastgood.config.settings import KIND_OF_KEY, OWN_CODE, Job

Table = Mapping[str, Any]

_MERGED = ("env", "params", "validate")  # a job adds to these tables of [defaults]


def with_defaults(table: Table, defaults: Table) -> dict[str, Any]:
    merged = {**defaults, **table}
    for key in _MERGED:
        if isinstance(defaults.get(key), dict) and isinstance(table.get(key), dict):
            merged[key] = defaults[key] | table[key]
    kinds = {kind for key, kind in KIND_OF_KEY.items() if key in merged}
    output = merged.get("output", "")
    # TOML has no null for a job to take a default back with, so these reach only the jobs that they suit.
    suits = {
        "schedule": "after" not in table,
        "venv": kinds & OWN_CODE,
        "keep_outputs": "{date" in str(output),
        "approval": output or merged.get("approval") != "publish",
        "validate": output,
        "summary": "report" in kinds,
        "template": "report" in kinds,
    }
    return {key: value for key, value in merged.items() if key in table or suits.get(key, True)}


def with_upstream_dates(jobs: Mapping[str, Job], tables: Mapping[str, Table]) -> dict[str, Job]:
    """A dependant works on its upstream's data, and so on the same date, unless its table says otherwise."""
    dated = dict(jobs)
    heirs = {
        name: job.follows[:1]
        for name, job in jobs.items()
        if job.follows and "date_offset" not in tables[name]
    }
    with suppress(CycleError):  # it is named with the other mistakes
        for name in TopologicalSorter(heirs).static_order():
            if name in heirs and (upstream := dated.get(heirs[name][0])):
                dated[name] = structs.replace(dated[name], date_offset=upstream.date_offset)
    return dated
