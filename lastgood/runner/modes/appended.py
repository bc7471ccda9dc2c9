"""An appended file on its way to the next version, and adding one part to it."""

from datetime import date
from pathlib import Path

from msgspec import Struct, structs

from lastgood.runner import archives
from lastgood.runner.modes import joining
from lastgood.runner.project import Project
from lastgood.storage import parts
from lastgood.storage.ledger.rows import VersionRow
from lastgood.storage.parts import Layout, Part


class Appended(Struct, frozen=True):
    version: int | None = None  # the newest of the versions that it is made from
    path: Path | None = None  # None if there is no file yet
    layout: Layout = Layout()
    doubts: tuple[str, ...] = ()

    def doubting(self, *doubts: str) -> "Appended":
        return structs.replace(self, doubts=self.doubts + doubts)


def of_version(project: Project, version: VersionRow) -> Appended:
    layout = version.notes.layout or Layout()
    if not version.notes.layout and version.origin in ("run", "backfill"):
        # The job made it before it appended, so its night is somewhere in it.
        day = project.config.date_of(version.job, version.slot)
        layout = Layout((Part(version.slot, day, None, version.created_at),))
    return Appended(version.id, archives.path(project, version), layout)


def damage(version: int) -> str:
    return f"version {version} is missing from the archive or damaged, so this one lacks its text"


def may_have(file: Appended, body: Path, part: Part, day: date | None, folder: Path) -> bool:
    """Whether someone else may have written this part's night into the file."""
    if file.path is None or file.layout.find(part.slot, day):
        return False
    base = parts.without(file.path, file.layout, lambda _: True, folder / f"base-{file.path.name}")
    return joining.shares_a_dated_line(base, body, part.date)


def add(file: Appended, fitted: joining.Fitted, part: Part, day: date | None, target: Path) -> Appended:
    """Write the file to `target` with the part in it. With `day`, that date's part is replaced."""
    path, layout = fitted.lead, file.layout
    if file.path and not fitted.lead:
        path = joining.ended(file.path, target.parent)
        layout = parts.grown(layout, file.path.stat().st_size, path.stat().st_size)
    layout = parts.put(path, layout, part, fitted.body, target, replaces=layout.find(part.slot, day))
    return structs.replace(file, path=target, layout=layout)


def piece(file: Path, layout: Layout, span: tuple[int, int], target: Path) -> Path:
    """Take a part out of a file, as the job might have written it."""
    base = parts.without(file, layout, lambda _: True, target.with_name(f"base-{target.name}"))
    body = parts.extract(file, span, target.with_name(f"part-{target.name}"))
    return joining.with_header_of(base, body, target)
