"""The few calls that lastgood makes to an S3 bucket. Every fault of the store is an OSError."""

import base64
import hashlib
import os
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from msgspec import Struct

from lastgood.errors import require

PART = 16 << 20  # bytes
_MOST_PARTS = 10_000  # S3's own limit
_THREADS = 6
_BLOCK = 1 << 20
_BY_STATUS: dict[int, type[OSError]] = {403: PermissionError, 404: FileNotFoundError}
_environment_lock = threading.Lock()


class Unmet(OSError):
    """The object is not the one that the request's condition named."""


class Unsupported(OSError):
    """The store says that it does not know the request, or one of its headers."""


class Access(Struct, frozen=True):
    """How a store is reached. What is not said here, boto3 finds."""

    variables: tuple[tuple[str, str], ...] = ()  # boto3's, from the env file
    endpoint: str | None = None
    profile: str | None = None

    @classmethod
    def of(cls, env: Mapping[str, str], endpoint: str | None = None, profile: str | None = None) -> "Access":
        return cls(tuple(pair for pair in env.items() if pair[0].startswith("AWS_")), endpoint, profile)


class Head(Struct, frozen=True):
    etag: str
    size: int
    metadata: dict[str, str]
    kms_key: str | None


class Upload(Struct, frozen=True):
    """Parts that are in the store, and that nobody sees until they are completed."""

    key: str
    id: str
    etags: list[str]


class Bucket(Struct, frozen=True):
    name: str
    access: Access

    def head(self, key: str) -> Head | None:
        try:
            found = self._call("head_object", key)
        except FileNotFoundError:
            self._require_bucket()
            return None
        return Head(
            found["ETag"], found["ContentLength"], found.get("Metadata", {}), found.get("SSEKMSKeyId")
        )

    def _require_bucket(self) -> None:
        """HEAD has the same answer for a missing bucket as for a missing object. A listing tells."""
        with suppress(PermissionError), self._faults(""):
            self._client().list_objects_v2(Bucket=self.name, MaxKeys=1)

    def blocks(self, key: str) -> Iterator[bytes]:
        """The content. One request reads it all, so it is never a mix of two objects."""
        body = self._call("get_object", key)["Body"]
        with self._faults(key), body:
            while block := body.read(_BLOCK):
                yield block

    def download(self, key: str, target: Path) -> None:
        with target.open("wb") as file:
            file.writelines(self.blocks(key))

    def sizes(self, prefix: str) -> dict[str, int]:
        pages = self._pages("list_objects_v2", prefix)
        return {found["Key"]: found["Size"] for page in pages for found in page.get("Contents", ())}

    def folders(self, prefix: str) -> list[str]:
        pages = self._pages("list_objects_v2", prefix, Delimiter="/")
        return [found["Prefix"] for page in pages for found in page.get("CommonPrefixes", ())]

    def put(self, key: str, source: Path) -> None:
        if source.stat().st_size > PART:
            with self.upload(key, source) as upload:
                self.complete(upload)
            return
        with _Slice(source, 0, PART) as body:
            self._call("put_object", key, Body=body, ContentMD5=body.md5())

    @contextmanager
    def upload(self, key: str, source: Path, **headers: Any) -> Iterator[Upload]:
        """Send a file in parts. After an error they are dropped; with none, complete() or abort() it."""
        upload_id = self._call("create_multipart_upload", key, **headers)["UploadId"]
        size = source.stat().st_size
        length = max(PART, -(-size // _MOST_PARTS))
        send = partial(self._send_part, key, upload_id, source, length)
        try:
            with ThreadPoolExecutor(_THREADS) as pool:
                etags = list(pool.map(send, range(max(1, -(-size // length)))))
            yield Upload(key, upload_id, etags)
        except BaseException:
            with suppress(OSError):
                self.abort(key, upload_id)
            raise

    def _send_part(self, key: str, upload_id: str, source: Path, length: int, index: int) -> str:
        with _Slice(source, index * length, length) as body:
            part = {"UploadId": upload_id, "PartNumber": index + 1, "ContentMD5": body.md5()}
            return str(self._call("upload_part", key, Body=body, **part)["ETag"])

    def complete(self, upload: Upload, **condition: str) -> None:
        parts = [{"PartNumber": number, "ETag": etag} for number, etag in enumerate(upload.etags, 1)]
        request = {"UploadId": upload.id, "MultipartUpload": {"Parts": parts}}
        self._call("complete_multipart_upload", upload.key, **request, **condition)

    def abort(self, key: str, upload_id: str) -> None:
        with suppress(FileNotFoundError):
            self._call("abort_multipart_upload", key, UploadId=upload_id)

    def unfinished(self, prefix: str) -> list[tuple[str, str]]:
        """Each upload's key and id."""
        pages = self._pages("list_multipart_uploads", prefix)
        return [(found["Key"], found["UploadId"]) for page in pages for found in page.get("Uploads", ())]

    def copy(self, key: str, new_key: str) -> None:
        """Within the store, so that nothing travels."""
        with self._faults(key):
            self._client().copy({"Bucket": self.name, "Key": key}, self.name, new_key)

    def delete(self, key: str, **condition: str) -> None:
        with suppress(FileNotFoundError):
            self._call("delete_object", key, **condition)

    def _call(self, operation: str, key: str, **arguments: Any) -> Any:
        with self._faults(key):
            return getattr(self._client(), operation)(Bucket=self.name, Key=key, **arguments)

    def _pages(self, operation: str, prefix: str, **arguments: Any) -> list[Any]:
        with self._faults(prefix):
            pages = self._client().get_paginator(operation)
            return list(pages.paginate(Bucket=self.name, Prefix=prefix, **arguments))

    def _client(self) -> Any:
        return _connect(self.access, os.getpid())

    @contextmanager
    def _faults(self, key: str) -> Iterator[None]:
        require("boto3", "s3")
        from botocore.exceptions import BotoCoreError, ClientError
        from urllib3.exceptions import HTTPError

        where = f"s3://{self.name}/{key}"
        try:
            yield
        except ClientError as error:
            raise _refusal(where, error.response) from None
        except (BotoCoreError, HTTPError, ValueError) as error:  # the last for an endpoint that is no address
            raise OSError(f"{where}: {error}") from None


def _refusal(where: str, response: dict[str, Any]) -> OSError:
    status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    code, message = (response.get("Error", {}).get(field) for field in ("Code", "Message"))
    if code == "NoSuchBucket":
        return OSError(f"{where}: there is no such bucket")
    text = f"{where}: {str(message or code).rstrip('.')} (HTTP {status})"
    if status == 412 or code == "ConditionalRequestConflict":
        return Unmet(text)
    if status == 501:
        return Unsupported(text)
    return _BY_STATUS.get(status, OSError)(text)


@lru_cache(maxsize=8)
def _connect(access: Access, pid: int) -> Any:
    """One for each process: a forked child must not share its parent's connections."""
    from botocore.config import Config

    settings = Config(
        connect_timeout=10,
        retries={"mode": "standard"},
        # boto3's newer checksums break on several stores. Each request carries an MD5 instead.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    with _environment(dict(access.variables)):
        return _session(access).client("s3", endpoint_url=access.endpoint, config=settings)


@lru_cache(maxsize=8)
def _session(access: Access) -> Any:
    """It holds the parsed description of the service, which is most of a client's cost."""
    import boto3

    return boto3.Session(profile_name=access.profile)


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    """boto3 reads only the real environment, and does so while it makes a client."""
    with _environment_lock:
        before = {name: os.environ[name] for name in variables if name in os.environ}
        os.environ.update(variables)
        try:
            yield
        finally:
            for name in variables:
                del os.environ[name]
            os.environ.update(before)


class _Slice:
    """A stretch of a file, which is read from the disk as it is sent."""

    def __init__(self, path: Path, start: int, length: int) -> None:
        self._file, self._start, self._at = path.open("rb", buffering=0), start, 0
        self._length = min(length, path.stat().st_size - start)

    def __enter__(self) -> "_Slice":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return self._length

    def read(self, size: int = -1) -> bytes:
        left = self._length - self._at
        block = os.pread(self._file.fileno(), left if size < 0 else min(size, left), self._start + self._at)
        self._at += len(block)
        return block

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._length)[whence]
        return self._at

    def tell(self) -> int:
        return self._at

    def md5(self) -> str:
        digest = hashlib.md5(usedforsecurity=False)
        while block := self.read(_BLOCK):
            digest.update(block)
        self.seek(0)
        return base64.b64encode(digest.digest()).decode()
