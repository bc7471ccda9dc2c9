"""[cluster] in lastgood.toml."""

from msgspec import Struct

from lastgood.units import Duration

QUEUE = r"^[A-Za-z0-9_.-]{1,40}\Z"  # it is part of a notification channel's name, which has 63 bytes


class Cluster(Struct, frozen=True, forbid_unknown_fields=True):
    dead_after: Duration = Duration(30)  # of silence, before a process's runs are taken over

    def __post_init__(self) -> None:
        if not 2 <= self.dead_after <= 3600:
            raise ValueError('dead_after must be between "2s" and "1h".')
