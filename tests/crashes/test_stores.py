"""The sweeps of test_steps.py with the output on S3, and those of the copy. "read-only" is an outage."""

import pytest

from tests.crashes import copying
from tests.crashes.scenarios import ON_S3, sweep_on_s3
from tests.crashes.steps import apart

pytest_plugins = ["tests.support.s3_fixtures"]
pytestmark = pytest.mark.slow
WAYS = ["kill", "blip", "read-only"]


@pytest.mark.parametrize("name", ON_S3)
@pytest.mark.parametrize("how", [*WAYS, "kill and meddle"])
def test_a_stop_at_any_step_of_publishing_to_s3_costs_nothing(tmp_path, bucket, name, how):
    way, _, meddle = how.partition(" and ")
    assert apart(sweep_on_s3, tmp_path, name, way, bool(meddle), bucket.endpoint, bucket.name) > 10


@pytest.mark.parametrize("how", WAYS)
def test_a_copy_on_s3_can_be_recovered_at_any_step_of_a_pass(tmp_path, bucket, how):
    assert apart(copying.sweep, tmp_path, how, bucket.endpoint, bucket.name) > 10


@pytest.mark.parametrize("how", [*WAYS, "full"])
def test_a_copy_in_a_folder_can_be_recovered_at_any_step_of_a_pass(tmp_path, how):
    assert apart(copying.sweep, tmp_path, how) > 10
