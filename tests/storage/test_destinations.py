"""The contract that every kind of destination keeps."""

import os

import pytest

from lastgood.storage import content
from lastgood.storage.destinations.local import Local
from lastgood.storage.destinations.s3 import S3Object
from lastgood.storage.lease import Lease
from lastgood.storage.s3 import PART, Access, Bucket
from tests.support import s3

pytest_plugins = ["tests.support.s3_fixtures"]


class Place:
    """A destination, and the ways in which someone else reads and writes it."""

    def __init__(self, root, kind):
        self.root, self.is_folder = root, kind.endswith("folder")
        self.path = root / "out" / "deep" / "report.txt"
        if kind.startswith("linked"):
            (root / "elsewhere").mkdir()
            self.path.parent.mkdir(parents=True)
            self.path.symlink_to(root / "elsewhere" / "real.txt")
        self.destination = Local(self.path, self.is_folder)

    def fill(self, path, text):
        file = path.resolve() / "part" if self.is_folder else path.resolve()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return path

    def text_of(self, path):
        return (path / "part" if self.is_folder else path).read_text() if path.exists() else None

    def source(self, text):
        return self.fill(self.root / "sources" / text, text)

    def write(self, text):
        self.fill(self.path, text)

    def read(self):
        return self.text_of(self.path)

    def litter(self):
        return list(self.root.rglob(".*.lastgood"))


class PlaceOnS3(Place):
    key = "out/a b+ü/report.txt"

    def __init__(self, root, bucket, endpoint, **variables):
        self.root, self.bucket, self.is_folder = root, bucket, False
        access = Access.of(s3.variables(endpoint) | variables)
        self.destination = S3Object(Bucket(bucket.name, access), self.key, root / "leftovers")

    def write(self, text):
        self.bucket.write(self.key, text)

    def read(self):
        return self.bucket.read(self.key)

    def litter(self):
        return self.bucket.unfinished() + [key for key in self.bucket.keys() if key != self.key]  # noqa: SIM118


@pytest.fixture(params=["file", "folder", "linked file", "linked folder", "s3"])
def place(tmp_path, request):
    if request.param != "s3":
        return Place(tmp_path, request.param)
    bucket = request.getfixturevalue("bucket")
    return PlaceOnS3(tmp_path, bucket, bucket.endpoint)


@pytest.fixture
def remote(tmp_path, bucket, front):
    return PlaceOnS3(tmp_path, bucket, front.endpoint)


@pytest.fixture
def lease(tmp_path):
    with Lease(tmp_path / "state" / "work") as taken:
        yield taken


def test_an_empty_place_has_no_stamp_and_no_hash(place):
    assert (place.destination.stamp(), place.destination.sha256()) == (None, None)


@pytest.mark.parametrize("before", [None, "old"])
def test_nothing_shows_until_the_commit_and_then_all_of_it(place, lease, before):
    if before:
        place.write(before)
    source, seen = place.source("new"), place.destination.stamp()
    with place.destination.prepare(source, lease) as prepared:
        assert (place.read(), place.destination.stamp()) == (before, seen)
        committed = prepared.commit(seen)
    assert (place.read(), place.text_of(source), place.litter()) == ("new", "new", [])
    assert committed.displaced is None and committed.stamp in (None, place.destination.stamp())
    assert place.destination.stamp() != seen
    assert place.destination.sha256() == content.digest(source)[0]


@pytest.mark.parametrize("before", [None, "old"])
def test_a_commit_leaves_alone_what_was_not_expected(place, lease, before):
    if before:
        place.write(before)
    seen = place.destination.stamp()
    with place.destination.prepare(place.source("new"), lease) as prepared:
        place.write("someone's edit")
        assert prepared.commit(seen) is None
    assert (place.read(), place.litter()) == ("someone's edit", [])


def test_a_commit_with_no_source_takes_the_content_away(place, lease):
    place.write("old")
    with place.destination.prepare(None, lease) as prepared:
        assert prepared.commit(place.destination.stamp()).stamp is None
    assert (place.read(), place.destination.stamp(), place.litter()) == (None, None, [])


def test_a_copy_is_private_and_has_the_destination_s_name(place, lease):
    place.write("old")
    copy = place.destination.copy_out(lease.folder())
    place.write("newer")
    assert (copy.name, place.text_of(copy), copy.is_symlink()) == ("report.txt", "old", False)


def test_a_fenced_holder_cannot_commit(place, lease):
    place.write("old")
    seen = place.destination.stamp()
    with place.destination.prepare(place.source("stale"), lease) as prepared:
        place.destination.fence()
        with pytest.raises(OSError):
            prepared.commit(seen)
    assert (place.read(), place.litter()) == ("old", [])


# What only an object store can do wrong.


def publish(place, lease, source):
    seen = place.destination.stamp()
    with place.destination.prepare(source, lease) as prepared:
        return prepared.commit(seen)


@pytest.mark.parametrize("size", [0, PART + 1])
def test_an_object_of_any_size_arrives_whole(tmp_path, bucket, lease, size):
    remote = PlaceOnS3(tmp_path, bucket, bucket.endpoint, AWS_MAX_ATTEMPTS="3")  # a busy server fails a part
    (source := lease.folder() / "data").write_bytes(os.urandom(size))
    assert publish(remote, lease, source).stamp == remote.destination.stamp()
    assert (remote.bucket.bytes(remote.key), remote.destination.size()) == (source.read_bytes(), size)


@pytest.mark.parametrize("before", [None, "old"])
def test_an_edit_after_the_last_look_is_refused_by_the_store(remote, front, lease, before):
    if before:
        remote.write(before)
    front.rule = lambda request: remote.write("someone's edit") if request.completes else None
    assert publish(remote, lease, remote.source("new")) is None
    assert (remote.read(), remote.litter()) == ("someone's edit", [])


def test_a_commit_whose_answer_was_lost_counts(remote, front, lease):
    remote.write("old")
    front.rule = lambda request: "lose" if request.completes else None
    assert publish(remote, lease, remote.source("new")).stamp == remote.destination.stamp()
    assert (remote.read(), remote.litter()) == ("new", [])


def test_the_parts_that_an_outage_left_go_with_the_next_publish_of_any_name(remote, front, lease):
    front.rule = lambda request: 503 if request.completes or request.command == "DELETE" else None
    with pytest.raises(OSError, match="HTTP 503"):
        publish(remote, lease, remote.source("new"))
    assert len(remote.bucket.unfinished()) == 1
    front.out(False)
    remote.destination = S3Object(remote.destination.bucket, "tomorrow.txt", remote.destination.leftovers)
    publish(remote, lease, remote.source("newer"))
    assert remote.bucket.unfinished() == []


def test_an_outage_or_a_missing_bucket_is_not_taken_for_an_empty_place(remote, front):
    elsewhere = S3Object(Bucket("no-such-bucket", remote.destination.bucket.access), "a.txt", remote.root)
    for look in (elsewhere.stamp, elsewhere.size, elsewhere.sha256):
        with pytest.raises(OSError, match="no such bucket"):
            look()
    front.out()
    for look in (remote.destination.stamp, remote.destination.size, remote.destination.sha256):
        with pytest.raises(OSError, match="HTTP 503"):
            look()


def test_the_probe_tells_a_store_that_keeps_conditions_from_one_that_does_not(remote, front, lease):
    assert (remote.destination.weaknesses(lease), remote.litter()) == ([], [])

    def ignore_conditions(request):
        if request.completes:  # they are signed and cannot be taken out, so the answer is made up
            return 200, b"<CompleteMultipartUploadResult/>"

    front.rule = ignore_conditions
    assert "ignores conditions" in remote.destination.weaknesses(lease)[0]


def test_a_store_that_rejects_conditions_is_still_published_to(remote, front, lease):
    remote.write("old")
    front.rule = lambda request: 501 if {"If-Match", "If-None-Match"} & set(request.headers) else None
    assert "ignores conditions" in remote.destination.weaknesses(lease)[0]
    publish(remote, lease, remote.source("new"))
    assert (remote.read(), remote.litter()) == ("new", [])


def test_an_upload_whose_id_never_arrived_is_dropped(remote, front, lease):
    front.rule = lambda request: "lose" if request.command == "POST" else None
    with pytest.raises(OSError):
        publish(remote, lease, remote.source("new"))
    assert (remote.read(), remote.litter()) == (None, [])
