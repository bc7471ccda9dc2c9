"""[offsite] in lastgood.toml."""

import re

from msgspec import Struct

from lastgood.storage import addresses


class Offsite(Struct, frozen=True, forbid_unknown_fields=True):
    url: str
    """`s3://bucket/prefix`, or a folder on another disk."""
    endpoint: str | None = None
    """The address of a store other than AWS."""
    profile: str | None = None
    """A profile in `~/.aws`."""
    encrypt_to: tuple[str, ...] = ()
    """Public keys from `age-keygen`."""

    def __post_init__(self) -> None:
        if addresses.is_s3(self.url):
            addresses.split(self.url)
        elif not self.url.strip() or "://" in self.url:
            raise ValueError('url must be "s3://bucket/prefix" or a folder.')
        elif self.endpoint or self.profile:
            raise ValueError("endpoint and profile go with an s3:// url.")
        if self.endpoint and not re.match(r"https?://[^/\s]", self.endpoint):
            raise ValueError('endpoint must be an address such as "https://s3.example.com".')
        for recipient in self.encrypt_to:
            if not re.fullmatch(r"age1[a-z0-9]{58}", recipient):  # it is not quoted: it may be the secret key
                raise ValueError("encrypt_to takes age's public keys, which start with age1.")
