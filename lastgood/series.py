"""What owns a history, a lock and an archive folder."""

from functools import lru_cache

from msgspec import Struct


class Series(Struct, frozen=True, order=True):
    job: str
    member: str = ""  # one of the job's items, if it has several

    def __str__(self) -> str:
        return f"{self.job}:{self.member}" if self.member else self.job

    @property
    def file_name(self) -> str:
        """A member's key is data, and may hold a slash."""
        return str(self).replace("%", "%25").replace("/", "%2F")


@lru_cache(maxsize=65_536)
def named(name: str) -> Series:
    """The reverse of str(). A job's name holds no colon."""
    job, _, member = name.partition(":")
    return Series(job, member)
