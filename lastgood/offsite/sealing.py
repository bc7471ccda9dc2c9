"""Encryption, in age's format: `age --decrypt` reads each file without lastgood."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lastgood.errors import Refused, UsageError, require


class Unreadable(Refused):
    """The file is damaged, or was encrypted to another key."""


def seal(source: Path, recipients: Sequence[str], scratch: Path) -> Path:
    """An encrypted copy of the file in `scratch`, or the file itself if there are no recipients."""
    if not recipients:
        return source
    require("pyrage", "s3")
    import pyrage

    try:
        keys = [pyrage.x25519.Recipient.from_str(recipient) for recipient in recipients]
    except pyrage.RecipientError as error:
        raise UsageError(f"offsite.encrypt_to holds a key that is mistyped ({error}).") from None
    with source.open("rb") as plain, (scratch / "sealed").open("wb") as sealed:
        try:
            pyrage.encrypt_io(plain, sealed, keys)
        except pyrage.EncryptError as error:
            raise OSError(f"{source.name} could not be encrypted: {error}") from None
    return scratch / "sealed"


def unseal(source: Path, identity: str | None) -> Path:
    """Put the plain content in the file's place."""
    if identity is None:
        raise UsageError("The off-site copy is encrypted. Give its key: lastgood recover --identity FILE")
    keys = identities(Path(identity))
    import pyrage

    target = source.with_name("unsealed")
    with source.open("rb") as sealed, target.open("wb") as plain:
        try:
            pyrage.decrypt_io(sealed, plain, keys)
        except (pyrage.DecryptError, OSError) as error:
            if getattr(error, "errno", None):  # this disk's fault, and not the file's
                raise
            raise Unreadable(f"it cannot be decrypted with {identity} ({error})") from None
    return target.replace(source)


def identities(file: Path) -> list[Any]:
    """The keys in a file from age-keygen."""
    require("pyrage", "s3")
    import pyrage

    try:
        lines = [line.strip() for line in file.read_text("utf-8-sig", "replace").splitlines()]
    except OSError as error:
        raise UsageError(f"The identity file {file} cannot be read: {error.strerror}.") from None
    try:
        keys = [pyrage.x25519.Identity.from_str(line) for line in lines if line.startswith("AGE-SECRET-KEY-")]
    except pyrage.IdentityError:
        raise UsageError(f"The key in {file} is damaged.") from None
    if not keys:
        raise UsageError(f"{file} has no line that starts with AGE-SECRET-KEY-, as age-keygen writes it.")
    return keys
