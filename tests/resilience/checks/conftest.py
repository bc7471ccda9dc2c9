import pytest

from lastgood.resilience.checks.validate import Rules, validate


@pytest.fixture
def check(tmp_path):
    def check(name, content, **rules):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return validate(path, Rules(**rules))

    return check
