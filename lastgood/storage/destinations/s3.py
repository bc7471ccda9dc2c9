"""An object in an S3 bucket. Its parts are sent first, and one conditional request puts them in place."""

import hashlib
import mimetypes
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from msgspec import Struct

from lastgood.resilience.errors.verdict import Fatal
from lastgood.storage import addresses, content
from lastgood.storage.destinations import Committed, Prepared, Stamp
from lastgood.storage.lease import Lease
from lastgood.storage.s3 import Access, Bucket, Unmet, Unsupported, Upload

_MARK = "lastgood-write"  # in an object's metadata: which upload made it


class S3Object(Struct, frozen=True):
    bucket: Bucket
    key: str
    leftovers: Path  # a folder of notes on uploads that could not be dropped, as the store was out

    @classmethod
    def at(cls, url: str, env: Mapping[str, str], state: Path) -> Self:
        try:
            bucket, key = addresses.split(url)
        except ValueError as error:  # an item's field has made it so
            raise Fatal(f"{url}: {error}", reason="config") from None
        return cls(Bucket(bucket, Access.of(env)), key, state / "uploads")

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    def stamp(self) -> Stamp | None:
        head = self.bucket.head(self.key)
        return head.etag if head else None

    def sha256(self) -> str | None:
        digest = hashlib.sha256()
        try:
            for block in self.bucket.blocks(self.key):
                digest.update(block)
        except FileNotFoundError:
            return None
        return digest.hexdigest()

    def make_whole(self) -> None:
        """An object always is."""

    def require_kind(self) -> None:
        """A bucket has no folders."""

    def copy_out(self, folder: Path) -> Path:
        content.remove(folder / self.name)
        self.bucket.download(self.key, folder / self.name)
        return folder / self.name

    def lend_modes(self, staged: Path) -> None:
        """The bucket's policy says who may read it."""

    def is_link(self) -> bool:
        return False

    def size(self) -> int | None:
        head = self.bucket.head(self.key)
        return head.size if head else None

    def flush(self) -> None:
        """What the store shows, it has stored."""

    @contextmanager
    def prepare(self, source: Path | None, lease: Lease) -> Iterator[Prepared]:
        """In parts even if it is small: only such an upload can be taken from a frozen holder."""
        if source is None:
            yield _Removal(self)
            return
        self._clear_leftovers()
        mark = os.urandom(16).hex()
        headers = self._headers(mark)
        try:
            with self.bucket.upload(self.key, source, **headers) as upload:
                replacement = _Replacement(self, upload, mark)
                yield replacement
        except FileNotFoundError:  # it was fenced, and any upload that is there is its successor's
            raise
        except OSError:
            self._drop_uploads()
            raise
        if not replacement.completed:
            try:
                self.bucket.abort(self.key, upload.id)
            except OSError:
                self._note_leftover()

    def fence(self) -> None:
        with suppress(PermissionError, Unsupported):  # `check` says so
            for key, upload_id in self.bucket.unfinished(self.key):
                if key == self.key:
                    self.bucket.abort(key, upload_id)

    def weaknesses(self, lease: Lease) -> list[str]:
        """Write, read and delete an object beside this one. Returns what the store cannot promise."""
        name = f".{lease.token}.lastgood"
        trial = S3Object(self.bucket, self.key.removesuffix(self.name) + name, self.leftovers)
        source = lease.folder("trial") / name
        source.write_text(lease.token)
        found = []
        try:
            self.bucket.put(trial.key, source)
            if trial.sha256() != content.digest(source)[0]:
                raise OSError(f"s3://{self.bucket.name} gave back something other than what was written")
            conditions = [{"IfNoneMatch": "*"}, {"IfMatch": f'"{"0" * 32}"'}]
            if not all(trial._refuses(source, **condition) for condition in conditions):
                found.append(
                    "the store ignores conditions on writes, so an edit that lands between lastgood's last "
                    "look and its write, one request later, is lost"
                )
            try:
                self.bucket.unfinished(trial.key)
            except (PermissionError, Unsupported):
                found.append("unfinished uploads cannot be listed, so the parts of a killed one stay there")
        finally:
            self.bucket.delete(trial.key)
        return found

    def _refuses(self, source: Path, **condition: str) -> bool:
        try:
            with self.bucket.upload(self.key, source) as upload:
                self.bucket.complete(upload, **condition)
        except Unmet:
            return True
        except Unsupported:
            pass
        return False

    def _headers(self, mark: str) -> dict[str, Any]:
        headers: dict[str, Any] = {"Metadata": {_MARK: mark}}
        media_type, compression = mimetypes.guess_type(self.name)
        if media_type and not compression:
            headers["ContentType"] = media_type
        if (old := self.bucket.head(self.key)) and old.kms_key:  # what had a key of its own stays as private
            headers |= {"ServerSideEncryption": "aws:kms", "SSEKMSKeyId": old.kms_key}
        return headers

    def _drop_uploads(self) -> None:
        """By name: if the answer to its first request was lost, an upload's id is not known."""
        try:
            self.fence()
        except OSError:
            self._note_leftover()

    def _note_leftover(self) -> None:
        """With a dated name, no later run would come back to this key."""
        url = f"s3://{self.bucket.name}/{self.key}".encode()
        with suppress(OSError):
            self.leftovers.mkdir(exist_ok=True)
            (self.leftovers / hashlib.sha256(url).hexdigest()).write_bytes(url)

    def _clear_leftovers(self) -> None:
        for note in self.leftovers.glob("*"):
            with suppress(OSError, ValueError):
                bucket, key = addresses.split(note.read_text("utf-8"))
                if bucket == self.bucket.name:
                    S3Object(self.bucket, key, self.leftovers).fence()
                    note.unlink()


class _Replacement:
    def __init__(self, target: S3Object, upload: Upload, mark: str) -> None:
        self._target, self._upload, self._mark = target, upload, mark
        self.completed = False

    def commit(self, expected: Stamp | None) -> Committed | None:
        if self._target.stamp() != expected:  # on a store that ignores conditions, this is the only check
            return None
        try:
            self._complete(expected)
        except OSError as error:
            return self._after(error, expected)
        self.completed = True
        return Committed(self._own_stamp())

    def _complete(self, expected: Stamp | None) -> None:
        condition = {"IfMatch": expected} if expected else {"IfNoneMatch": "*"}
        try:
            self._target.bucket.complete(self._upload, **condition)
        except Unsupported:
            self._target.bucket.complete(self._upload)

    def _after(self, error: OSError, expected: Stamp | None) -> Committed | None:
        """If only the answer was lost, boto3's second try was refused because of the first."""
        if stamp := self._own_stamp():
            return Committed(stamp)
        if isinstance(error, Unmet) and self._target.stamp() != expected:
            return None
        if isinstance(error, FileNotFoundError) and expected and self._target.stamp() is None:
            return None
        raise error

    def _own_stamp(self) -> Stamp | None:
        head = self._target.bucket.head(self._target.key)
        return head.etag if head and head.metadata.get(_MARK) == self._mark else None


class _Removal(Struct, frozen=True):
    target: S3Object

    def commit(self, expected: Stamp | None) -> Committed | None:
        bucket, key = self.target.bucket, self.target.key
        if self.target.stamp() != expected:
            return None
        try:
            if expected:
                bucket.delete(key, IfMatch=expected)
        except Unmet:
            return None
        except Unsupported:
            bucket.delete(key)
        return Committed(None)
