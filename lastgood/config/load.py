"""Read lastgood.toml. Every mistake is reported with the file, the key and, if there is one, a near miss."""

import hashlib
import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from lastgood.config.channels import Notify, Telegram
from lastgood.config.clickhouse import Database
from lastgood.config.cluster import Cluster
from lastgood.config.config import Config
from lastgood.config.consistency import Mistake, check
from lastgood.config.db import Db
from lastgood.config.environment import Unset, expand, find_secrets, read_env_file
from lastgood.config.llm import Model
from lastgood.config.offsite import Offsite
from lastgood.config.settings import KIND_OF_KEY, OWN_CODE, Job, Top
from lastgood.errors import UsageError, suggest
from lastgood.resilience.errors.verdict import UserRule

T = TypeVar("T")
MAX_BYTES = 10_000_000
SECTIONS: dict[str, Any] = {
    "defaults": Job,
    "jobs": dict[str, Job],
    "llm": dict[str, Model],
    "clickhouse": dict[str, Database],
    "db": dict[str, Db],
    "errors": tuple[UserRule, ...],
    "telegram": Telegram,
    "notify": Notify,
    "cluster": Cluster,
    "offsite": Offsite,
}
_MERGED = ("env", "params", "validate")  # a job adds to these tables of [defaults]
LISTS = ("after", "urls", "allowed_users", "encrypt_to")  # one value may stand for a list of one


def load(file: Path) -> Config:
    file = Path(os.path.abspath(file))  # noqa: PTH100 (a symlinked file's paths are relative to the link)
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UsageError(f"{file} is over the limit of 10 MB.")
        raw = tomllib.loads(content.decode("utf-8-sig"))
        if not raw:  # an editor or a full disk has cut it short
            raise UsageError(f"{file} is empty. Put its content back, or start anew with `lastgood init`.")
        config = _Reader(file, raw).read(hashlib.sha256(content).hexdigest())
        check(config)
    except FileNotFoundError:
        raise UsageError(f"There is no {file}. Write one with `lastgood init`, or pass --config.") from None
    except OSError as error:
        raise UsageError(f"{file} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise UsageError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file} is not valid TOML: {error}.") from None
    except RecursionError:
        raise UsageError(f"{file} is nested too deeply.") from None
    except (Mistake, Unset) as error:
        raise UsageError(f"{file}: {error}") from None
    return config


class _Reader:
    def __init__(self, file: Path, raw: dict[str, Any]) -> None:
        self.file, self.raw = file, raw
        self.unusable: dict[str, str] = {}
        self.expanded: list[Any] = []
        named = expand(raw.get("env_file"), os.environ, "env_file")
        path = file.parent / os.path.expanduser(str(named or ".env"))  # noqa: PTH111 (Path's can raise)
        self.env_file = read_env_file(path) if named or path.is_file() else {}
        self.env = {**os.environ, **self.env_file}

    def read(self, digest: str) -> Config:
        raw = self.raw
        top = expand({key: raw[key] for key in raw if key not in SECTIONS}, self.env, "")
        rules = _convert(raw.get("errors", []), tuple[UserRule, ...], "errors")
        defaults = _table(raw.get("defaults", {}), "defaults")
        self.section(defaults, Job, "defaults")
        shown = [f"{name} {table.get('output')}" for name, table in self.tables("jobs").items()]
        return Config(
            file=self.file,
            top=_convert(top, Top, ""),
            jobs=self.jobs(defaults),
            models=self.named("llm", Model),
            databases=self.named("clickhouse", Database),
            dbs=self.named("db", Db),
            errors=rules,
            telegram=self.section(raw["telegram"], Telegram, "telegram") if "telegram" in raw else None,
            notify=self.section(raw.get("notify", {}), Notify, "notify") or Notify(),
            cluster=_convert(raw["cluster"], Cluster, "cluster") if "cluster" in raw else None,
            offsite=self.section(raw["offsite"], Offsite, "offsite") if "offsite" in raw else None,
            env=self.env_file,
            unusable=self.unusable,
            secrets=find_secrets([top, self.expanded], os.environ, self.env_file, " ".join(shown)),
            digest=digest,
        )

    def tables(self, section: str) -> dict[str, dict[str, Any]]:
        found = _table(self.raw.get(section, {}), section)
        for name, table in found.items():
            if not isinstance(table, dict):
                raise Mistake(
                    f"{section}.{name}", f"settings go in a named table, such as [{section}.default]."
                )
        return found

    def named(self, section: str, kind: type[T]) -> dict[str, T]:
        found = {
            name: self.section(one, kind, f"{section}.{name}") for name, one in self.tables(section).items()
        }
        return {name: one for name, one in found.items() if one is not None}

    def section(self, table: Any, kind: type[T], key: str) -> T | None:
        """None if it needs a variable that is not set: that stops only what uses it."""
        table = {
            k: [v] if k in LISTS and not isinstance(v, list) else v for k, v in _table(table, key).items()
        }
        usable: dict[str, Any] = {}
        for name, value in table.items():
            try:
                usable |= expand({name: value}, self.env, key)
            except Unset as error:
                self.unusable[key] = f"{self.file}: {error}"
        self.expanded.append(usable)
        if key in self.unusable and kind is not Job:
            return None
        # An unusable job keeps its schedule, so that each slot fails aloud.
        return _convert(usable, kind, key)

    def jobs(self, defaults: Mapping[str, Any]) -> dict[str, Job]:
        tables = self.tables("jobs")
        jobs = {name: self.job(name, defaults, table) for name, table in tables.items()}
        # A dependant works on its upstream's data, and so on the same date, unless it says otherwise.
        heirs = {
            name: job.follows[:1]
            for name, job in jobs.items()
            if job.follows and "date_offset" not in tables[name]
        }
        with suppress(CycleError):  # check() names it
            for name in TopologicalSorter(heirs).static_order():
                if name in heirs and (upstream := jobs.get(heirs[name][0])):
                    jobs[name] = msgspec.structs.replace(jobs[name], date_offset=upstream.date_offset)
        return jobs

    def job(self, name: str, defaults: Mapping[str, Any], table: dict[str, Any]) -> Job:
        merged = {**defaults, **table}
        for key in _MERGED:
            if isinstance(defaults.get(key), dict) and isinstance(table.get(key), dict):
                merged[key] = defaults[key] | table[key]
        kinds = {kind for key, kind in KIND_OF_KEY.items() if key in merged}
        output = merged.get("output", "")
        for key, applies in (  # TOML has no null, so a job could not take these defaults back
            ("schedule", "after" not in table),
            ("venv", kinds & OWN_CODE),
            ("keep_outputs", "{date" in str(output)),
            ("approval", output or merged.get("approval") != "publish"),
            ("validate", output),
            ("summary", "report" in kinds),
            ("template", "report" in kinds),
        ):
            if not applies and key not in table:
                merged.pop(key, None)
        job = self.section(merged, Job, f"jobs.{name}")
        assert job is not None
        return job


def _table(value: Any, key: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Mistake(key, f"expected a table, written [{key}{'.NAME' if key == 'jobs' else ''}].")
    return value


def _convert(value: Any, kind: type[T], key: str) -> T:
    try:
        return msgspec.convert(value, kind, strict=False, dec_hook=lambda unit, text: unit.parse(text))
    except msgspec.ValidationError as error:
        text, _, where = str(error).partition(" - at `$")
    where = where.rstrip("`")
    info: Any = _type_at(msgspec.inspect.type_info(kind), where)
    key = (key + where).lstrip(".")
    if unknown := re.fullmatch("Object contains unknown field `(.*)`", text, re.DOTALL):
        known = [field.encode_name for field in getattr(info, "fields", ())] + ([] if key else [*SECTIONS])
        hint = suggest(unknown[1], known)
        if kind is Top and unknown[1] in Job.__struct_fields__:
            hint = " It belongs under [defaults] or [jobs.NAME]."
        elif not hint and unknown[1] in Top.__struct_fields__:
            hint = " It belongs above the first table."
        raise Mistake(f"{key}.{unknown[1]}".lstrip("."), f"no such key.{hint}")
    if wrong := re.fullmatch("Invalid enum value '(.*)'", text):
        values = [str(one) for one in getattr(info, "values", ())]
        text = f"{wrong[1]!r} is not one of {', '.join(values)}.{suggest(wrong[1], values)}"
    raise Mistake(key, text.replace("`object`", "a table").replace("Object missing required field", "needs"))


def _type_at(info: Any, where: str) -> Any:
    """The type that msgspec expected at a path such as `.queries[0].title`."""
    for step in [*re.findall(r"\w+|\[[^\]]*\]", where), None]:
        if isinstance(info, msgspec.inspect.UnionType):
            info = next((one for one in info.types if hasattr(one, "fields")), info.types[0])
        if step is None:
            break
        fields = {field.encode_name: field.type for field in getattr(info, "fields", ())}
        info = fields.get(step) or getattr(info, "item_type", None) or getattr(info, "value_type", None)
    return info
