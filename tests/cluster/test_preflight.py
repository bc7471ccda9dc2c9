import shutil

import pytest

from lastgood.cluster.preflight import preflight
from tests.support.cluster import Cluster

JOB = "[jobs.a]\ncommand = 'true'\noutput = 'out/{date:%Y}/a.txt'\n"


def test_with_nobody_to_ask_sharing_is_not_called_verified(cluster):
    found = preflight(cluster.configure(JOB).project)
    assert {level for level, *_ in found} == {"warning"}
    assert found[-1][2].startswith("Not verified")


def test_check_finds_a_destination_that_is_not_shared_and_a_different_file(cluster, tmp_path, monkeypatch):
    top = f"state_dir = '{tmp_path / 'state'}'"
    (cluster.configure(JOB, top=top) / "out").mkdir()
    worker = cluster.worker()
    cluster.configure(JOB + "retries = 1", top=top)  # just saved, and not reloaded yet
    assert [level for level, subject, _ in preflight(cluster.project) if subject != "cluster"] == ["ok", "ok"]

    monkeypatch.setattr("lastgood.cluster.preflight.TICK", 0)
    shutil.copytree(cluster.root, tmp_path / "copy")
    other = Cluster(tmp_path / "copy", cluster.database).configure(JOB + "retries = 9", top=top)
    faults = [text for level, _, text in preflight(other.project) if level == "fault"]
    other.close()
    assert len(faults) == 2
    assert f"(pid {worker.pid}): {other / 'out'}." in faults[0]
    assert "lastgood.toml differs" in faults[1]
    assert not list(tmp_path.rglob(".lastgood-probe-*"))


@pytest.mark.slow
def test_a_state_folder_that_is_not_shared_is_a_fault(cluster, tmp_path):
    cluster.configure(JOB).worker()
    other = Cluster(tmp_path / "other", cluster.database).configure(JOB)
    said = other.cli("check", status=1).stdout
    other.close()
    assert "Not shared with the worker" in said
    assert str(other / ".lastgood") in said
