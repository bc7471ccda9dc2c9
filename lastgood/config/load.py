"""Read lastgood.toml and the files that it includes. Each mistake is reported with its file and its key."""

import os
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct, structs

from lastgood.config import consistency, files, inheritance
from lastgood.config.channels import Notify, Telegram
from lastgood.config.clickhouse import Database
from lastgood.config.cluster import Cluster
from lastgood.config.config import Config
from lastgood.config.convert import convert
from lastgood.config.db import Db
from lastgood.config.environment import Variables, read_env_file
from lastgood.config.llm import Model
from lastgood.config.mistakes import MAX_MISTAKES, Mistake, in_job
from lastgood.config.offsite import Offsite
from lastgood.config.secrets import find_secrets
from lastgood.config.sections import LISTS, SECTIONS
from lastgood.config.settings import KIND_OF_KEY, Job, Top
from lastgood.errors import UsageError
from lastgood.resilience.errors.verdict import UserRule

S = TypeVar("S", bound=Struct)
# Without one of these, a job's other keys cannot be judged against each other.
_SHAPING = {*KIND_OF_KEY, "output", "for_each", "period", "schedule", "timezone", "after"}


@dataclass(frozen=True)
class Reading:
    config: Config  # with mistakes, it has only the jobs that can be looked into further
    mistakes: list[Mistake]
    lacking: list[str]  # a sentence for each variable or secret's file that is not there
    partial: set[str]  # the jobs that lack a key which their others depend on


def load(file: Path) -> Config:
    reading = examine(file)
    if reading.mistakes:
        first, *others = reading.mistakes
        more = f"\nThere are more mistakes: `lastgood check --offline` lists all {len(others) + 1}."
        raise UsageError(f"{first}{more if others else ''}")
    return reading.config


def examine(file: Path, offline: bool = False) -> Reading:
    """Find every mistake. `offline` does without the env file, and the variables that all jobs need."""
    file = Path(os.path.abspath(file))  # noqa: PTH100 (a symlinked file's paths are relative to the link)
    try:
        return _Reader(file, offline).read()
    except files.Unreadable as error:
        if isinstance(error.__cause__, FileNotFoundError):
            raise UsageError(
                f"There is no {file}. Write one with `lastgood init`, or pass --config."
            ) from None
        raise UsageError(f"{file} {error}") from None
    except RecursionError:
        raise UsageError(f"{file} is nested too deeply.") from None


class _Reader:
    """Reads on past each mistake, without the key at fault, so that one reading finds them all."""

    def __init__(self, file: Path, offline: bool) -> None:
        self.file, self.offline, self.files = file, offline, files.Files(file)
        self.raw = self.files.parse(file)
        self.origins: dict[str, Path] = {}  # of each job
        self.included: list[Path] = []
        self.has_all_jobs = True
        self.mistakes: list[Mistake] = []
        self.lacking: list[str] = []
        self.unusable: dict[str, str] = {}
        self.lost: dict[str, set[str]] = {}  # for each table, the keys that are mistaken or lack a variable
        self.expanded: list[Any] = []
        self.env_file = self.read_env_file()
        self.variables = Variables({**os.environ, **self.env_file}, file.parent)

    def read(self) -> Reading:
        config = self.config()
        partial = {name for name in config.jobs if self.is_partial(name)}
        if self.lost[""] & {"database", "timezone"}:
            partial.add("")
        found = chain(self.mistakes, consistency.mistakes(config, partial))
        if not self.has_all_jobs:  # an upstream may be in the file that could not be read
            found = chain(mistake for mistake in found if not mistake.key.endswith(".after"))
        mistakes = [self.placed(mistake, config) for mistake in islice(found, MAX_MISTAKES)]
        if mistakes:
            config = consistency.sound_part(config)
        return Reading(config, mistakes, self.lacking, partial)

    def placed(self, mistake: Mistake, config: Config) -> Mistake:
        """A mistake with its file, and with any secret that it quotes masked."""
        from lastgood.masking import Masker

        file = mistake.file or self.origins.get(mistake.job or "", self.file)
        return replace(mistake, file=file, text=Masker(config.secrets)(mistake.text))

    def config(self) -> Config:
        raw, top = self.raw, self.top()
        rules = convert(raw.get("errors", []), tuple[UserRule, ...], "errors")
        self.mistakes += rules.mistakes
        tables = self.job_tables(top)
        config = Config(
            file=self.file,
            top=top,
            jobs=self.jobs(tables),
            models=self.named("llm", Model),
            databases=self.named("clickhouse", Database),
            dbs=self.named("db", Db),
            errors=rules.value or (),
            telegram=self.optional("telegram", Telegram),
            notify=self.optional("notify", Notify) or Notify(),
            cluster=self.optional("cluster", Cluster),
            offsite=self.optional("offsite", Offsite),
            env=self.env_file,
            unusable=self.unusable,
            digest=self.files.digest,
            included=tuple(self.included),
        )
        shown = " ".join(f"{name} {table.get('output')}" for name, table in tables.items())
        from_files = self.variables.files
        secrets = find_secrets(self.expanded, os.environ, self.env_file, shown, from_files.values())
        return replace(config, secrets=secrets, secret_files=tuple(from_files))

    def read_env_file(self) -> dict[str, str]:
        named = Variables(os.environ, self.file.parent).expand(self.raw.get("env_file"), "env_file", {})
        path = self.file.parent / os.path.expanduser(str(named or ".env"))  # noqa: PTH111 (Path's can raise)
        if not named and not path.is_file():
            return {}
        if self.offline and not os.access(path, os.R_OK):
            self.lacking.append(f"env_file needs the file {path}, which cannot be read.")
            return {}
        try:
            return read_env_file(path)
        except UsageError as error:
            self.mistakes.append(Mistake("env_file", str(error)))
            return {}

    def top(self) -> Top:
        return self.section({key: self.raw[key] for key in self.raw if key not in SECTIONS}, Top, "") or Top()

    def table(self, value: Any, key: str, file: Path | None = None) -> dict[str, Any]:
        if isinstance(value, dict):
            return value
        written = f"[{key}.NAME]" if key == "jobs" else f"[{key}]"
        self.mistakes.append(Mistake(key, f"expected a table, written {written}.", file=file))
        return {}

    def tables(self, raw: dict[str, Any], section: str, file: Path) -> dict[str, dict[str, Any]]:
        found = {}
        for name, table in self.table(raw.get(section, {}), section, file).items():
            if isinstance(table, dict):
                found[name] = table
            else:
                text = f"settings go in a named table, such as [{section}.default]."
                self.mistakes.append(Mistake(f"{section}.{name}", text, file=file))
        return found

    def named(self, section: str, kind: type[S]) -> dict[str, S]:
        tables = self.tables(self.raw, section, self.file)
        found = {name: self.section(table, kind, f"{section}.{name}") for name, table in tables.items()}
        return {name: one for name, one in found.items() if one is not None}

    def optional(self, key: str, kind: type[S]) -> S | None:
        if key not in self.raw:
            return None
        table = self.table(self.raw[key], key)
        return self.section(table, kind, key) if table is self.raw[key] else None

    def section(self, table: dict[str, Any], kind: type[S], key: str, job: str | None = None) -> S | None:
        """One table as its settings, with variables filled in and mistakes noted. `job` is its job, if any.

        None if too little is left, or if it lacks a variable: that stops only what uses the table.
        """
        filled: dict[str, Any] = {}
        lacking: dict[str, str] = {}
        unset = set()
        for name, value in table.items():
            before = len(lacking)
            listed = [value] if name in LISTS and not isinstance(value, list) else value
            filled |= self.variables.expand({name: listed}, key, lacking)
            if len(lacking) > before:
                unset.add(name)
        self.expanded.append(filled)
        converted = convert(filled, kind, key, lacking)
        self.mistakes += [replace(mistake, job=job) for mistake in converted.mistakes]
        self.lost[key] = converted.lost | unset
        self.lacking += lacking.values()
        for sentence in lacking.values():
            self.unusable[key] = f"{self.origins.get(job or '', self.file)}: {sentence}"
            if kind in (Top, Cluster) and not self.offline:  # they say where the ledger is
                self.mistakes.append(Mistake("", f"cannot be used: {sentence}"))
        if converted.value is None:
            self.unusable.setdefault(key, f"{self.file}: {key} has a mistake.")
            return None
        if not unset:
            return converted.value
        if kind not in (Job, Top) and not (self.offline and kind is Notify):
            return None
        # An unusable job keeps its schedule, so that each slot fails aloud.
        fields = structs.asdict(converted.value)
        return kind(**{name: value for name, value in fields.items() if name not in unset})

    def job_tables(self, top: Top) -> dict[str, dict[str, Any]]:
        found = self.tables(self.raw, "jobs", self.file)
        self.origins = dict.fromkeys(found, self.file)
        self.has_all_jobs = "include" not in self.lost[""]
        for pattern in top.include:
            if not files.matching(self.file.parent, pattern):
                self.mistakes.append(Mistake("include", f"no file matches {pattern!r}."))
                self.has_all_jobs = False
        self.included = files.included(self.file, top.include)
        for file in self.included:
            for name, table in self.jobs_in(file).items():
                if name in found:
                    text = f"it is also defined in {self.origins[name]}."
                    self.mistakes.append(replace(in_job(name, "", text), file=file))
                else:
                    found[name], self.origins[name] = table, file
        return found

    def jobs_in(self, file: Path) -> dict[str, dict[str, Any]]:
        try:
            raw = self.files.parse(file)
        except files.Unreadable as error:
            self.mistakes.append(Mistake("", str(error), file=file))
            self.has_all_jobs = False
            return {}
        for key in raw:
            if key != "jobs":
                text = f"an included file holds only [jobs.NAME] tables. The rest goes in {self.file.name}."
                self.mistakes.append(Mistake(key, text, file=file))
        return self.tables(raw, "jobs", file)

    def jobs(self, tables: dict[str, dict[str, Any]]) -> dict[str, Job]:
        defaults = self.defaults()
        jobs = {}
        for name, table in tables.items():
            merged = inheritance.with_defaults(table, defaults)
            jobs[name] = self.section(merged, Job, f"jobs.{name}", name) or Job()
        return inheritance.with_upstream_dates(jobs, tables)

    def defaults(self) -> dict[str, Any]:
        """A mistake among them is named once, and not again for each job."""
        table, before = self.table(self.raw.get("defaults", {}), "defaults"), len(self.mistakes)
        self.section(table, Job, "defaults")
        if len(self.mistakes) == before:
            # Those that only lack a variable are handed on, and stop just the jobs that take them.
            self.lost["defaults"] = set()
        return {key: value for key, value in table.items() if key not in self.lost["defaults"]}

    def is_partial(self, name: str) -> bool:
        """Whether a job lost a key that its others depend on. A misspelt key counts as the one it is near."""
        lost = self.lost[f"jobs.{name}"] | self.lost["defaults"]
        return any(get_close_matches(key, _SHAPING, n=1, cutoff=0.7) for key in lost)
