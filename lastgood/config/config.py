"""A project's checked configuration, and what follows from it. load.py reads it from the file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cached_property
from graphlib import TopologicalSorter
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from zoneinfo import ZoneInfo

from msgspec import structs

from lastgood.config import fields
from lastgood.config.channels import Notify, Telegram
from lastgood.config.clickhouse import Database
from lastgood.config.cluster import Cluster
from lastgood.config.db import Db
from lastgood.config.llm import Model
from lastgood.config.offsite import Offsite
from lastgood.config.settings import Job, Top
from lastgood.errors import UsageError, suggest
from lastgood.resilience.errors.verdict import UserRule
from lastgood.series import Series
from lastgood.storage import addresses

if TYPE_CHECKING:
    from lastgood.cron import Schedule

T = TypeVar("T")


@dataclass(frozen=True)
class Config:
    file: Path
    top: Top = field(default_factory=Top)
    jobs: Mapping[str, Job] = field(default_factory=dict)
    models: Mapping[str, Model] = field(default_factory=dict)
    databases: Mapping[str, Database] = field(default_factory=dict)
    dbs: Mapping[str, Db] = field(default_factory=dict)
    errors: tuple[UserRule, ...] = ()
    telegram: Telegram | None = None
    notify: Notify = field(default_factory=Notify)
    cluster: Cluster | None = None
    offsite: Offsite | None = None
    env: Mapping[str, str] = field(default_factory=dict, repr=False)  # from env_file
    unusable: Mapping[str, str] = field(default_factory=dict)  # "llm.default" -> the variable it lacks
    secrets: frozenset[str] = field(default=frozenset(), repr=False)
    digest: str = ""  # of the content of the file and of those that it includes
    included: tuple[Path, ...] = ()
    secret_files: tuple[Path, ...] = ()  # also those that are missing

    @property
    def root(self) -> Path:
        return self.file.parent

    @cached_property
    def state(self) -> Path:
        return self.path(self.top.state_dir)

    def path(self, text: str) -> Path:
        """A path from the file: relative to it, with ~ expanded."""
        return self.root / os.path.expanduser(text)  # noqa: PTH111 (Path's raises for an unknown user)

    def place(self, output: str) -> Path | str:
        """Where an output is: its path, or its s3:// address."""
        return output if addresses.is_s3(output) else self.path(output)

    @property
    def has_offsite(self) -> bool:
        """Also if this process lacks a variable that [offsite] needs."""
        return self.offsite is not None or "offsite" in self.unusable

    def environment(self, job: Job) -> dict[str, str]:
        """This process's, then the env file, then the job's own `env` and `venv`."""
        env = {**os.environ, **self.env, **{name: str(value) for name, value in job.env.items()}}
        if job.venv:
            if not ((venv := self.path(job.venv)) / "bin" / "python").exists():
                raise UsageError(f"venv: there is no {venv}/bin/python")
            env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{env.get('PATH', os.defpath)}"}
            env.pop("PYTHONHOME", None)
        return env

    def job(self, name: str) -> Job:
        """`name` may be a member's, as may that for zone(), schedule() and date_of()."""
        name, _, member = name.partition(":")
        if member and name in self.jobs and not self.jobs[name].for_each:
            raise UsageError(f"{name} has no for_each, and so no member {member!r}.")
        if name not in self.jobs:
            raise UsageError(f"{self.file} has no job {name!r}.{suggest(name, self.jobs)}")
        return self.jobs[name]

    def settings(self, series: Series) -> Job | None:
        """The settings of a job or a member. With `for_each`, the job decides to run and the members work."""
        job = self.jobs.get(series.job)
        if job is None or not job.for_each:
            return job
        if not series.member:
            return structs.replace(job, lock=None, once=False)
        approval = "publish" if job.approval == "publish" else None
        return structs.replace(job, wait_for=None, skip_if=None, approval=approval, schedule=None)

    def model(self, name: str) -> Model:
        return self._table("llm", name, self.models)

    def database(self, name: str) -> Database:
        return self._table("clickhouse", name, self.databases)

    def db(self, name: str) -> Db:
        return self._table("db", name, self.dbs)

    def _table(self, section: str, name: str, tables: Mapping[str, T]) -> T:
        if problem := self.unusable.get(f"{section}.{name}"):
            raise UsageError(problem)
        if name not in tables:
            raise UsageError(f"{self.file} has no [{section}.{name}].{suggest(name, tables)}")
        return tables[name]

    @cached_property
    def order(self) -> dict[str, int]:
        """Each job's rank, upstreams first."""
        graph = {name: job.after for name, job in self.jobs.items()}
        return {name: rank for rank, name in enumerate(TopologicalSorter(graph).static_order())}

    @cached_property
    def upstreams(self) -> dict[str, frozenset[str]]:
        """For each job, all that it follows, directly or through others."""
        found: dict[str, frozenset[str]] = {}
        for name in self.order:
            direct = self.jobs[name].follows
            found[name] = frozenset(direct).union(*(found[other] for other in direct))
        return found

    @cached_property
    def dependants(self) -> dict[str, list[str]]:
        """Everything that comes after each job, in running order."""
        found: dict[str, list[str]] = {name: [] for name in self.jobs}
        for name, upstreams in self.upstreams.items():
            for upstream in upstreams:
                found[upstream].append(name)
        return found

    @cached_property
    def waiters(self) -> dict[str, list[str]]:
        """For each job, those that wait for it on a schedule of their own."""
        found: dict[str, list[str]] = {name: [] for name in self.jobs}
        for name, job in self.jobs.items():
            for upstream in job.after if job.schedule else ():
                found[upstream].append(name)
        return found

    def zone(self, name: str | None = None) -> ZoneInfo:
        """A job's zone, which a dependant inherits, or else the project's."""
        named = self._zones.get(_job_of(name or ""))
        return ZoneInfo(named) if named else self._zone

    @cached_property
    def _zones(self) -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        for name in self.order:
            job = self.jobs[name]
            found[name] = job.timezone
            if job.follows and not job.timezone:
                found[name] = found[job.follows[0]]
        return found

    @cached_property
    def roots(self) -> dict[str, str]:
        """The job at the head of each job's chain, by the first of each `after`."""
        found: dict[str, str] = {}
        for name in self.order:
            follows = self.jobs[name].follows
            found[name] = found[follows[0]] if follows else name
        return found

    @cached_property
    def _zone(self) -> ZoneInfo:
        if self.top.timezone:
            return ZoneInfo(self.top.timezone)
        from tzlocal import get_localzone

        try:
            return get_localzone()
        except (KeyError, ValueError) as error:
            raise UsageError(f"{self.file}: set timezone; the host's is not clear ({error}).") from None

    def schedule(self, name: str) -> "Schedule | None":
        """The schedule that gives a job its slots: its own, or that of its chain's root."""
        from lastgood.cron import Schedule

        root = self.roots[_job_of(name)]
        line = self.jobs[root].schedule
        return Schedule(line, self.zone(root)) if line else None

    def date_of(self, name: str, slot: datetime) -> date:
        offset = self.jobs[_job_of(name)].date_offset
        return slot.astimezone(self.zone(name)).date() + timedelta(offset)

    def destination(self, name: str, day: date, item: Mapping[str, Any] | None = None) -> str | None:
        """A job's output on a date, as written in the file. With `for_each`, only an item has one."""
        job = self.jobs[name]
        if job.output and job.for_each:
            return fields.path(job.output, day, {**job.params, **item}) if item else None
        return job.output and job.output.format(date=day)


def _job_of(name: str) -> str:
    """The job's name in a member's, such as revenue in revenue:7."""
    return name.partition(":")[0]
