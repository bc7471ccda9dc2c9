"""The tables of lastgood.toml, and the type of each."""

from typing import Any

from lastgood.config.channels import Notify, Telegram
from lastgood.config.clickhouse import Database
from lastgood.config.cluster import Cluster
from lastgood.config.db import Db
from lastgood.config.llm import Model
from lastgood.config.offsite import Offsite
from lastgood.config.settings import Job
from lastgood.resilience.errors.verdict import UserRule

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
LISTS = ("after", "urls", "allowed_users", "encrypt_to", "include")  # one value may stand for a list of one
