"""The contract that every kind of destination keeps."""

import pytest

from lastgood.storage import content
from lastgood.storage.destinations.local import Local
from lastgood.storage.lease import Lease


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


@pytest.fixture(params=["file", "folder", "linked file", "linked folder"])
def place(tmp_path, request):
    return Place(tmp_path, request.param)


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
