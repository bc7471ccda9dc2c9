"""A kill, an I/O error, a full disk and a read-only one, at every step of everything that lastgood writes."""

import pytest

from tests.crashes import migrations
from tests.crashes.scenarios import SCENARIOS, library_sweep, sweep
from tests.crashes.steps import FAULTS, apart

QUICK = {
    "kill": ("file", "first run, folder", "rollback", "restore"),
    "full": ("approval",),
    "blip": ("restore",),
    "read-only": ("backfill",),
}


@pytest.mark.parametrize(
    ("name", "how"),
    [
        pytest.param(name, how, marks=() if name in QUICK[how] else pytest.mark.slow)
        for how in ("kill", *FAULTS)
        for name in SCENARIOS
    ],
)
def test_a_stop_at_any_step_costs_nothing(tmp_path, name, how):
    assert apart(sweep, tmp_path, name, how) > 10


@pytest.mark.slow
@pytest.mark.parametrize("name", SCENARIOS)
def test_an_edit_and_a_cancel_between_the_crash_and_recovery_cost_nothing(tmp_path, name):
    assert apart(sweep, tmp_path, name, "kill", True) > 10


@pytest.mark.parametrize("how", ["kill", pytest.param("full", marks=pytest.mark.slow)])
@pytest.mark.parametrize("change", ["create", "upgrade"])
def test_a_stopped_migration_leaves_the_old_ledger_whole(tmp_path, change, how):
    assert apart(migrations.sweep, tmp_path, change, how) > 3


@pytest.mark.parametrize("output", ["out/file.txt", pytest.param("out/folder/", marks=pytest.mark.slow)])
def test_a_killed_call_of_publish_costs_nothing(tmp_path, output):
    assert apart(library_sweep, tmp_path, output) > 10
