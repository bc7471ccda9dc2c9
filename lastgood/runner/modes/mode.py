"""What the path of a run asks of a mode, in the order in which it asks."""

from pathlib import Path
from typing import Protocol

from msgspec import Struct

from lastgood.jobs.context import Run
from lastgood.runner.target import Target
from lastgood.storage.destinations import Stamp
from lastgood.storage.ledger.rows import Notes, VersionRow


class Workspace(Struct, frozen=True):
    run: Run  # what the job is given
    notes: Notes
    staged: Path | None = None  # where the job writes, unless that is the destination


class Candidate(Struct, frozen=True):
    """An output that is ready to be validated."""

    run: Run  # its `output` is the file that would be published
    notes: Notes
    made: Path | None = None  # what the job itself wrote, unless it wrote to the destination
    news: Path | None = None  # what is new tonight, if that is not the whole output
    replaces: Path | None = None  # the text that the job was meant to carry on
    edited: bool = False  # someone else wrote that, so the job's habit of writing anew is no excuse
    stamp: Stamp | None = None  # of the destination, if the output is there already


class Mode(Protocol):
    adds_to_what_stands: bool  # so an older slot takes nothing away from a newer one

    @property
    def target(self) -> Target: ...

    def safeguard(self) -> None:
        """Archive what someone else has put at the destination."""

    def begin(self) -> Workspace: ...

    def collect(self, workspace: Workspace, notes: Notes) -> Candidate:
        """Take what the job made. `notes` is what it said about that."""

    def rebuild(self, version: VersionRow) -> Candidate | None:
        """A new output in place of one that has gone out of date while it waited, if that can be made."""

    def lacks(self, version: VersionRow) -> int | None:
        """A version, published while this one waited, that publishing this one would undo."""

    def needed(self) -> set[int]:
        """Versions that a later night will be made from, and so may not be pruned."""

    def undo(self) -> str | None:
        """Put back what the job changed at the destination. Returns where what it wrote is kept."""

    def left_out(self, version: VersionRow, published: bool) -> str | None:
        """What to tell the person, if later slots came first."""
