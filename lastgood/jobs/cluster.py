"""[cluster] in lastgood.toml."""

from msgspec import Struct


class Cluster(Struct, frozen=True, forbid_unknown_fields=True):
    pass
