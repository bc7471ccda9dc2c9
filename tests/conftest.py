import pytest

from tests.support.site import Site


@pytest.fixture
def site(tmp_path):
    """An empty project folder. See tests/support/site.py."""
    made = Site(tmp_path / "site")
    yield made
    made.close()
