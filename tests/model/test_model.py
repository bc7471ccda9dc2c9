"""lastgood does what an independent model says: to files, to recipients and to health."""

import pytest

from tests.model import fixes, sequences


@pytest.mark.parametrize(
    ("seeds", "steps"), [(range(20), 8), pytest.param(range(20, 120), 8, marks=pytest.mark.slow)]
)
def test_lastgood_agrees_with_the_model_after_every_step(seeds, steps):
    for seed in seeds:
        if found := sequences.check(seed, steps):
            pytest.fail(f"seed {seed}: {sequences.shrink(found)}")


@pytest.mark.parametrize("fix", fixes.FIXES.values(), ids=fixes.FIXES)
def test_each_fix_can_still_be_taken_out(fix):
    assert fix.without in fixes.spoiled(fix)


@pytest.mark.slow
@pytest.mark.parametrize("name", fixes.FIXES)
def test_the_model_finds_the_fault_when_its_fix_is_taken_out(name):
    done = fixes.run_without(name)
    assert done.stdout.startswith("seed ") and ": expected " in done.stdout, done.stdout + done.stderr
