"""Who counts as alive. Time passes by moving heartbeats back in the database."""

import shutil
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from lastgood.cluster import members
from lastgood.cluster.clock import Clock
from lastgood.errors import Refused
from lastgood.runner.claim import Lost, claimed
from lastgood.runner.recover import recover
from lastgood.storage.ledger.members import Facts
from lastgood.web.source import Source
from tests.support.cluster import Cluster

JOB = "[jobs.a]\ncommand = 'true'"


@pytest.fixture
def alone(monkeypatch):
    """A command has one thread, and only such a process judges others. Earlier tests may have left more."""
    monkeypatch.setattr("threading.active_count", lambda: 1)


def remote(cluster, pid, role="worker"):
    """A member on another machine: it has a scratch folder, and no lock that shows here."""
    facts = Facts(role, [], "far", pid, machine="far", version="1", digest="", started_at="")
    key = members.join(cluster.project, facts)
    return SimpleNamespace(pid=pid, key=key, file=cluster.write(f".lastgood/work/{key}-1/output", "half"))


def beat(cluster, member):
    with cluster.project.ledger.connect() as db:
        return members.beat(cluster.project, db, member.key)


def test_another_hosts_scratch_folder_goes_only_when_its_member_has(cluster, alone):
    project = cluster.configure(JOB).project
    _, far = remote(cluster, 1), remote(cluster, 2, "serve")
    cluster.write(f".lastgood/work/{far.key}-1.lock", '{"host": "far"}')
    reader = cluster.write(".lastgood/work/abc/diff", "")
    cluster.write(".lastgood/work/abc.lock", '{"host": "far"}')
    cluster.silence(far, 25)
    recover(project)
    assert far.file.exists()
    assert len(project.daemons()) == 1
    cluster.silence(far, 31)
    assert project.daemons() == []
    recover(project)
    assert not far.file.parent.exists()
    assert reader.exists()
    assert not beat(cluster, far)


def test_after_an_outage_everyone_has_the_full_time_to_report(cluster, alone):
    project = cluster.configure(JOB).project
    early, late = remote(cluster, 1), remote(cluster, 2)
    for member in (early, late):
        cluster.silence(member, 120)
    assert not project.dead([f"{late.key}-1"])
    assert beat(cluster, early)
    assert not project.dead([f"{late.key}-1"])
    cluster.sql("UPDATE members SET steady_since = steady_since - 20")
    assert not project.dead([f"{late.key}-1"])
    cluster.sql("UPDATE members SET steady_since = steady_since - 11")
    assert project.dead([f"{early.key}-1", f"{late.key}-1"]) == {f"{late.key}-1"}


def test_an_expelled_member_can_neither_claim_nor_use_a_claim(cluster):
    project = cluster.configure(JOB + "\n[jobs.b]\ncommand = 'true'").project
    first, second = cluster.request("a"), cluster.request("b")
    with project.joined("worker"), claimed(project, first) as held:
        cluster.sql("DELETE FROM members")
        with pytest.raises(Lost):
            held.set(note="still here")
        with claimed(project, second) as other:
            assert other is None


def test_a_host_with_only_a_copy_of_the_folder_cannot_join(cluster, tmp_path):
    cluster.configure(JOB).runs()
    shutil.copytree(cluster.root, tmp_path / "copy")
    remote(cluster, 7)
    other = Cluster(tmp_path / "copy", cluster.database).configure(JOB)
    with pytest.raises(Refused, match=r"not the folder that the worker on far \(pid 7\) uses"):
        other.project.lease().__enter__()
    other.close()


@contextmanager
def host_clock(monkeypatch, error):
    wrong = SimpleNamespace(time=lambda: time.time() + error, monotonic=time.monotonic)
    with monkeypatch.context() as patch:
        patch.setattr("lastgood.cluster.clock.time", wrong)
        yield


def test_the_time_is_the_databases_whatever_the_hosts_clock_does(cluster, monkeypatch):
    clock = Clock(cluster.configure(JOB).project.ledger)
    for error in (0, 86400, -7200, 0):
        with host_clock(monkeypatch, error):
            assert abs((clock() - datetime.now(UTC)).total_seconds()) < 60


def test_the_page_still_knows_the_other_hosts_after_an_edit(cluster):
    source = Source(cluster.configure(JOB).project)
    far = remote(cluster, 1, "serve")
    cluster.write(f".lastgood/work/{far.key}-1.lock", '{"host": "far"}')
    cluster.write("lastgood.toml", cluster.read("lastgood.toml") + "\nretries = 1")
    source.refresh()
    recover(source.project)
    assert source.project.config.jobs["a"].retries == 1
    assert far.file.exists() and len(source.project.daemons()) == 1
    cluster.write("lastgood.toml", JOB)
    source.refresh()
    assert "needs a restart" in source.fault and source.project.config.cluster is not None
    source.project.ledger.close()
