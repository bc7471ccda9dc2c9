"""What a button can ask for. Cards outlive an upgrade, so each tag and the order of its fields must stay."""

import msgspec


class _Stored(msgspec.Struct, frozen=True, array_like=True):
    """Kept as a list: the tag, and then the fields."""


class Decide(_Stored, frozen=True, tag="decide"):
    decision: int
    approve: bool


class Run(_Stored, frozen=True, tag="run"):
    job: str
    page: int


class Rerun(_Stored, frozen=True, tag="rerun"):
    run: int


class Cancel(_Stored, frozen=True, tag="cancel"):
    run: int
    page: int


class Pause(_Stored, frozen=True, tag="pause"):
    job: str
    paused: bool
    page: int


class AskRestore(_Stored, frozen=True, tag="ask_restore"):
    job: str


class Restore(_Stored, frozen=True, tag="restore"):
    job: str
    state: str  # a mark of the destination as it was when the question was asked


class CancelRestore(_Stored, frozen=True, tag="dismiss"):
    pass


class FillGaps(_Stored, frozen=True, tag="fill_gaps"):
    job: str
    seen: str  # a mark of the gaps that the card showed
    page: int


class DismissGaps(_Stored, frozen=True, tag="dismiss_gaps"):
    job: str
    seen: str
    page: int


class ShowMembers(_Stored, frozen=True, tag="members"):
    job: str
    page: int


class ShowStatus(_Stored, frozen=True, tag="status"):
    page: int


class ShowWaiting(_Stored, frozen=True, tag="waiting"):
    pass


class ShowLogs(_Stored, frozen=True, tag="logs"):
    run: int


class ShowLatest(_Stored, frozen=True, tag="latest"):
    job: str


class ShowFile(_Stored, frozen=True, tag="file"):
    version: int


class ShowWhy(_Stored, frozen=True, tag="why"):
    decision: int


Look = ShowMembers | ShowStatus | ShowWaiting | ShowLogs | ShowLatest | ShowFile | ShowWhy  # changes nothing
Action = (
    Decide
    | Run
    | Rerun
    | Cancel
    | Pause
    | AskRestore
    | Restore
    | CancelRestore
    | FillGaps
    | DismissGaps
    | Look
)


def dump(action: Action) -> list[object]:
    return list(msgspec.to_builtins(action))


def load(stored: list[object]) -> Action:
    action: Action = msgspec.convert(stored, Action)
    return action
