"""One S3 server for the session, and a bucket of it for each test."""

import os

import pytest

from tests.support import s3


@pytest.fixture(scope="session")
def seaweed():
    if why := s3.missing():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(why)
    with s3.Seaweed() as server:
        yield server


@pytest.fixture
def bucket(seaweed):
    return seaweed.bucket()


@pytest.fixture
def front(seaweed):
    with s3.Front(seaweed) as started:
        yield started


@pytest.fixture
def s3_site(site, front):
    """A project whose env file leads boto3 to the front."""
    site.write(".env", s3.env_file(front.endpoint))
    return site
