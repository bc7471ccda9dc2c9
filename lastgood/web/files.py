"""Send an output's bytes: to a sandbox, or as a download."""

import tarfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from flask import Response, abort, send_file
from markdown_it import MarkdownIt
from markupsafe import Markup

from lastgood.logs import one_line
from lastgood.resilience.checks.source import Source
from lastgood.resilience.suffixes import Format, meaning
from lastgood.storage import content
from lastgood.web.pages import project, render
from lastgood.web.preview import is_document, is_image

# No script, no form, no request, and an origin of its own; also when it is opened outside the frame.
_SANDBOX = (
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; "
    "frame-ancestors 'self'"
)


def member(output: Path, name: str) -> Path:
    """The output itself, or a file inside a folder output. A link that a job left there is never followed."""
    path = output
    for part in name.split("/") if name else ():
        if not (_plain_name(part) and content.is_folder(path)):
            abort(404, "That output has no such file.")
        path /= part
    if path.is_symlink() or not (path.is_file() or path.is_dir()):
        abort(404, "That output has no such file." if name else "That output is no longer kept.")
    return path


def _plain_name(part: str) -> bool:
    return part not in ("", ".", "..") and part.isprintable() and len(part.encode()) <= 255


def sandboxed(path: Path) -> Response:
    format = meaning(path).plain
    if path.is_file() and is_image(path):
        return _confined(send_file(path, format.media_type, download_name=f"image{path.suffix.lower()}"))
    if not (path.is_file() and is_document(path)):
        abort(404, "That output is not a document.")
    text = project().mask("".join(Source(path).detected().chunks()))
    if format is Format.MARKDOWN:
        body = Markup(MarkdownIt("js-default").render(text))  # this preset leaves HTML as text
        return _confined(Response(render("markdown.html", body=body)))
    return _confined(Response(text, mimetype=format.media_type))


def download(path: Path, name: str) -> Response:
    """The exact bytes. A folder comes as a tar file."""
    name = one_line(name)
    if not path.is_dir():
        return _confined(send_file(path, "application/octet-stream", as_attachment=True, download_name=name))
    response = Response(_tar(path, name), mimetype="application/x-tar")
    response.headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{quote(name)}.tar"
    return _confined(response)


def _confined(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = _SANDBOX
    response.headers["Cache-Control"] = "no-store"
    return response


def _tar(folder: Path, name: str) -> Iterator[bytes]:
    """A piece at a time: tarfile's own writer would need room for a whole member."""
    for path in content.walk(folder):
        entry, facts = tarfile.TarInfo(f"{name}/{path.relative_to(folder)}"), path.lstat()
        entry.mode, entry.mtime = facts.st_mode & 0o777, int(facts.st_mtime)
        if path.is_symlink():
            entry.type, entry.linkname = tarfile.SYMTYPE, str(path.readlink())
        elif path.is_dir():
            entry.type = tarfile.DIRTYPE
        elif path.is_file():
            entry.size = facts.st_size
        else:
            continue
        yield entry.tobuf()
        if entry.size:
            with path.open("rb") as stream:
                while chunk := stream.read(1 << 20):
                    yield chunk
            yield bytes(-entry.size % tarfile.BLOCKSIZE)
    yield bytes(2 * tarfile.BLOCKSIZE)
