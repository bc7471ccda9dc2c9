"""An empty database of any of the kinds that [db.NAME] takes, with an account that may do anything."""

import itertools
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial

KINDS = ("postgresql", "mysql", "sqlite")
_NUMBERS = itertools.count()


@dataclass
class Shop:
    kind: str
    url: str
    execute: Callable  # a script


def shop(kind, request, folder):
    if kind == "postgresql":
        server = request.getfixturevalue("postgres")
        url = server.create()
        return Shop(kind, url, lambda script: server.execute(f"SET TIME ZONE 'UTC'; {script}", url))
    if kind == "mysql":
        server, name = request.getfixturevalue("mariadb"), f"shop{next(_NUMBERS)}"
        server.execute(f"CREATE DATABASE {name}")
        return Shop(kind, server.url(name), partial(server.execute, name=name))
    file = folder / "shop #1?.db"

    def execute(script):
        with closing(sqlite3.connect(file)) as db:
            db.executescript(script)

    execute("VACUUM")
    return Shop(kind, f"sqlite:///{file}", execute)
