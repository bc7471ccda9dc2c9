"""What must hold of a project folder, checked with as little of lastgood's own code as will do."""

import sqlite3
from contextlib import closing

import psutil

from lastgood.storage.content import digest


def look(path):
    """A file's text, a folder's texts by name, or None."""
    if path.is_dir():
        return {str(one.relative_to(path)): one.read_text() for one in path.rglob("*") if one.is_file()}
    return path.read_text() if path.exists() else None


def archived(site, job="job"):
    return [look(path) for path in sorted(site.root.glob(f".lastgood/archive/{job}/*"))]


def ledger(site, query):
    with closing(sqlite3.connect(site / ".lastgood/ledger.db", timeout=120)) as db:
        return db.execute(query).fetchall()


def disagreements(site):
    """Between the ledger and the files, once nothing is running."""
    archive = site / ".lastgood/archive"
    rows = {
        archive / job / name: sha for job, name, sha in ledger(site, "SELECT job, name, sha256 FROM versions")
    }
    files = {path: digest(path)[0] for path in archive.glob("[!.]*/*")}
    found = [f"{path} is recorded but missing" for path in rows.keys() - files.keys()]
    found += [f"{path} is not recorded" for path in files.keys() - rows.keys()]
    found += [f"{path} has changed" for path in files.keys() & rows.keys() if files[path] != rows[path]]
    outputs = {path.stat().st_ino for path in site.root.glob("out/**/*") if path.is_file()}
    found += [
        f"{path} is linked to an output" for path in archive.rglob("*") if path.stat().st_ino in outputs
    ]
    for fault, query in {
        "still running": "SELECT id FROM runs WHERE status = 'running' OR claim IS NOT NULL OR dirty",
        "an attempt never ended": "SELECT run FROM attempts WHERE finished_at IS NULL",
        "an open run lost its version": """SELECT id FROM runs WHERE status IN ('queued', 'waiting', 'held')
            AND version IS NOT NULL AND version NOT IN (SELECT id FROM versions)""",
        "the file is damaged": "SELECT * FROM pragma_integrity_check WHERE integrity_check != 'ok'",
    }.items():
        found += [f"ledger: {fault}: {row}" for row in ledger(site, query)]
    return found


def litter(site):
    places = (".lastgood/work/*", ".lastgood/archive/*/.*", "out/**/.*")
    return [f"{path} was left behind" for place in places for path in site.root.glob(place)]


def settled(site):
    faults = disagreements(site) + litter(site)
    assert not faults, faults


def alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
