"""An appended file on its way to the next version, and adding parts to it."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from msgspec import Struct, structs

from lastgood.runner import archives
from lastgood.runner.modes import joining
from lastgood.runner.project import Project
from lastgood.storage import parts
from lastgood.storage.ledger.rows import VersionRow
from lastgood.storage.parts import Addition, Layout, Part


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


def is_spoilt(project: Project, version: VersionRow) -> bool:
    """Whether it is invalid, and has something that would be missed."""
    return not version.valid and not joining.is_blank(archives.path(project, version))


def leaving_out(file: Appended, spoilt: VersionRow) -> Appended:
    doubt = (
        f"{spoilt.output} is not valid, so nothing can be added to it. Mend it and approve, or "
        f"approve as it is to go on without what is there, which is kept as version {spoilt.id}"
    )
    return structs.replace(file, version=max(spoilt.id, file.version or 0)).doubting(doubt)


def base_of(file: Appended, target: Path) -> Path | None:
    """What it has besides the parts whose place is known: its header, and what others wrote."""
    return file.path and parts.without(file.path, file.layout, lambda _: True, target)


def may_hide(file: Appended, base: Path | None, body: Path, part: Part, day: date | None) -> bool:
    """Whether the file may have this part's night at a place that is not known."""
    if old := file.layout.find(part.slot, day):
        return old.span is None
    if file.layout.has_forgotten(part.slot):
        return True
    return base is not None and joining.shares_a_dated_line(base, body, part.date)


def add(file: Appended, additions: Sequence[Addition], target: Path) -> Appended:
    path, layout = file.path, file.layout
    if file.path:
        path = joining.ended(file.path, target.parent)
        layout = parts.grown(layout, file.path.stat().st_size, path.stat().st_size)
        # That may have made the last part longer.
        additions = [
            structs.replace(one, replaces=one.replaces and layout.find(one.replaces.slot, None))
            for one in additions
        ]
    return structs.replace(file, path=target, layout=parts.put(path, layout, additions, target))


def piece(file: Path, base: Path, span: tuple[int, int], target: Path) -> Path:
    """Take a part out of a file with this base, as the job might have written it."""
    body = parts.extract(file, span, target.with_name(f"part-{target.name}"))
    return joining.with_header_of(base, body, target)
