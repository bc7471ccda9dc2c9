"""How an output can be shown: as text, a table, a listing, an image, or a document in a sandbox."""

from dataclasses import dataclass, field
from io import BytesIO, StringIO
from itertools import islice
from pathlib import Path

from lastgood.resilience.checks.tabular import Malformed, Table, encoding_of
from lastgood.resilience.suffixes import Format, meaning, unpacked
from lastgood.review.diff.lines import is_text
from lastgood.storage import content
from lastgood.web.pages import shown

HEAD = 200_000  # bytes of text
ROWS, COLUMNS, FILES = 200, 40, 500
_DOCUMENTS = {Format.HTML: 20_000_000, Format.SVG: 20_000_000, Format.MARKDOWN: HEAD}  # up to this size


@dataclass(frozen=True)
class Preview:
    kind: str  # folder, document, image, table, text or binary
    text: str = ""  # of a table, what stands above its header
    rows: list[list[str]] = field(default_factory=list)  # a table's, with its header
    files: list[tuple[str, int | None]] = field(default_factory=list)  # no size: it cannot be opened
    cut: bool = False


def is_document(path: Path) -> bool:
    return path.stat().st_size <= _DOCUMENTS.get(meaning(path).plain, -1)


def is_image(path: Path) -> bool:
    """An SVG file is text that may hold a script, so it is a document."""
    format = meaning(path).plain
    return format.media_type.startswith("image/") and not format.text


def preview(path: Path, as_text: bool = False) -> Preview:
    if path.is_dir():
        return _listing(path)
    if is_image(path):
        return Preview("image")
    if is_document(path) and not as_text:
        return Preview("document")
    start = _start(path)
    separator = meaning(path).format.separator
    if start.kind == "text" and separator and not as_text:
        return _table(start.text, separator, start.cut) or start
    return start


def _start(path: Path) -> Preview:
    """The start of the file's text, masked."""
    try:
        with unpacked(path) as stream:
            head = stream.read(HEAD) + stream.readline(HEAD)
            cut = bool(stream.read(1))
    except Exception:  # not packed as its name says, or cut short: each decompressor has its own exceptions
        return Preview("binary")
    text = head.decode(encoding_of(BytesIO(head)), errors="replace")
    if not is_text(text):
        return Preview("binary")
    text = shown(text.replace("\r\n", "\n").replace("\r", "\n"))
    if cut and not text.endswith("\n"):
        text = text[:-2000]  # it may end inside a secret, which masking could not recognise
    return Preview("text", text, cut=cut)


def _table(text: str, separator: str, cut: bool) -> Preview | None:
    try:
        table = Table(StringIO(text), separator)
        rows = [list(table.header), *islice(table, ROWS + 1)]
    except Malformed:
        return None
    if not table.header or max(map(len, rows)) > COLUMNS:
        return None
    above = "".join(islice(StringIO(text), table.layout.skip)).strip()
    return Preview("table", above, rows=rows[: ROWS + 1], cut=cut or len(rows) > ROWS + 1)


def _listing(folder: Path) -> Preview:
    found = list(islice((one for one in content.walk(folder) if not content.is_folder(one)), FILES + 1))
    files = []
    for path in found[:FILES]:
        name = str(path.relative_to(folder))
        opens = path.is_file() and not path.is_symlink() and name.isprintable()
        files.append((name, path.stat().st_size if opens else None))
    return Preview("folder", files=files, cut=len(found) > FILES)
