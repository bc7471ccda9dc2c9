"""s3://bucket/key, which stands where a path can."""

import re

_SCHEME = "s3://"
_LONGEST_KEY = 1024  # bytes; S3's own limit


def is_s3(place: str) -> bool:
    return place.startswith(_SCHEME)


def split(url: str) -> tuple[str, str]:
    """The bucket and the key. Raises ValueError."""
    bucket, _, key = url.removeprefix(_SCHEME).partition("/")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{1,254}", bucket):
        raise ValueError("expected s3://bucket/name. The endpoint and the keys do not go in the address.")
    # Some stores and proxies tidy these away, and two addresses would then be one object.
    if key and {"", ".", ".."} & set(key.removesuffix("/").split("/")):
        raise ValueError("an s3:// address cannot hold //, . or .. as a part of its path.")
    if len(key.encode()) > _LONGEST_KEY:
        raise ValueError(f"an object's name can have up to {_LONGEST_KEY:,} bytes.")
    return bucket, key
