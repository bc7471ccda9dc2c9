"""[cluster] in lastgood.toml."""

from msgspec import Struct

from lastgood.units import Duration

QUEUE = r"^[A-Za-z0-9_.-]{1,40}\Z"  # it is part of a notification channel's name, which has 63 bytes


class Cluster(Struct, frozen=True, forbid_unknown_fields=True):
    dead_after: Duration = Duration(30)
    """How long a process may be silent before its runs are taken over: 2 s to 1 h."""

    def __post_init__(self) -> None:
        if not 2 <= self.dead_after <= 3600:
            raise ValueError('dead_after must be between "2s" and "1h".')
