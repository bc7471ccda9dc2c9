"""Two projects that shared a state folder or a ledger would take each other's versions for their own."""

from pathlib import Path

from lastgood.config.config import Config
from lastgood.config.load import load
from lastgood.errors import UsageError
from lastgood.storage import home
from lastgood.storage.ledger.connection import Ledger
from lastgood.storage.ledger.memos import Memos


def take_folder(config: Config) -> None:
    """Raise UsageError if another project still uses the state folder. One that has moved carries on."""
    file = _real(config)
    home.make_private(config.state)
    if (owner := home.owner(config.state)) != file:
        other = _other(owner, file)
        if other and other.state.resolve() == config.state.resolve() and not _one_cluster(config, other):
            raise _shared(config, f"The state folder {config.state}", other, "state_dir")
        home.set_owner(config.state, file)


def take_database(config: Config, ledger: Ledger) -> None:
    """The same for a database server. A cluster's hosts check for themselves that they share one project."""
    if ledger.file or config.cluster is not None:
        return
    file, marks = _real(config), Memos(ledger, "")
    owner = marks.get("project", "file")
    if owner != str(file):
        other = _other(owner and Path(owner), file)
        if other and other.top.database == config.top.database:
            raise _shared(config, "The database", other, "database")
        marks.put("project", {"file": str(file)})


def _one_cluster(one: Config, other: Config) -> bool:
    return one.cluster is not None and other.cluster is not None and one.top.database == other.top.database


def _real(config: Config) -> Path:
    return config.root.resolve() / config.file.name


def _other(owner: Path | None, file: Path) -> Config | None:
    if owner is None or not owner.is_file() or owner.samefile(file):
        return None
    try:
        return load(owner)
    except UsageError as error:
        raise UsageError(
            f"{file} cannot tell whether it shares its state with another project: {error}"
        ) from None


def _shared(config: Config, what: str, other: Config, key: str) -> UsageError:
    return UsageError(f"{what} belongs to the project {other.file}. Give {config.file} a {key} of its own.")
