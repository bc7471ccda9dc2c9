"""What a channel is given to send, and how it says that it could not."""

from dataclasses import dataclass, replace
from pathlib import Path

from lastgood.review import approval
from lastgood.runner import archives
from lastgood.runner.project import Project
from lastgood.storage.ledger import decisions, versions
from lastgood.storage.ledger.notices import Kind, Notice
from lastgood.storage.ledger.rows import DecisionRow, Version
from lastgood.units import show_size

# Kind -> its title, and its tone in Apprise's words.
_KINDS: dict[Kind, tuple[str, str]] = {
    "failed": ("{job} failed", "failure"),
    "held": ("{job} needs a decision", "warning"),
    "unusual": ("{job} published something unusual", "warning"),
    "members": ("{job} needs a decision", "warning"),
    "missed": ("{job} missed its schedule", "warning"),
    "shelved": ("{job} was not published", "warning"),
    "succeeded": ("{job} succeeded", "success"),
    "recovered": ("{job} has recovered", "success"),
    "undelivered": ("{job} could not be delivered", "warning"),
    "config": ("The configuration is broken", "failure"),
    "preflight": ("The preflight failed", "failure"),
    "digest": ("Digest", "info"),
}


class Unsent(Exception):
    """`wait`: the seconds for which the service asked to be left alone."""

    def __init__(self, cause: str, wait: float | None = None, partly: bool = False) -> None:
        super().__init__(cause)
        self.wait = wait
        self.partly = partly  # some of it went, so the channel is alive


@dataclass(frozen=True)
class Attachment:
    path: Path
    name: str
    size: int

    @classmethod
    def of(cls, project: Project, version: Version) -> "Attachment":
        path = archives.path(project, version)
        return cls(path, Path(version.output or path).name, version.size)

    def obstacle(self, limit: int) -> str | None:
        """Why it cannot be sent, as a sentence."""
        if not self.path.exists():
            return f"{self.name} is no longer in the archive."
        if self.path.is_dir():
            return f"{self.name} is a folder, so it is not attached."
        if self.size > limit:
            return f"{self.name} is not attached: {show_size(self.size)} is over {show_size(limit)}."
        return None if self.size else f"{self.name} is empty."


@dataclass(frozen=True)
class Message:
    title: str
    text: str
    tone: str = "info"
    html: str | None = None  # the same as `text`, for mail
    file: Attachment | None = None


def compose(project: Project, notice: Notice) -> Message:
    if notice.kind == "report":
        from lastgood.notify.report import report

        message = report(project, notice)
        # The notice has a text only if its recipients have had other bytes for this night.
        return replace(message, title=f"{notice.text}: {message.title}") if notice.text else message
    title, tone = _KINDS[notice.kind]
    text = _about_decision(project, notice) if notice.kind == "held" else notice.text
    return Message(title.format(job=notice.job or "lastgood"), text, tone)


def _about_decision(project: Project, notice: Notice) -> str:
    """Why it is asked, what changed and what approving would do. Or, if it has been taken, its outcome."""
    lines, asked = [notice.text], decision_of(project, notice)
    if asked and asked.outcome:
        return f"{notice.text}\n{outcome(project, asked)}"
    if asked and (said := changes(project, asked)):
        lines.append(said)
    if asked and (effect := approval.of(project, asked)):
        lines.append(effect.text)
    lines.append(f"Decide: lastgood approve {notice.decision}, or lastgood reject {notice.decision}")
    return "\n".join(lines)


def decision_of(project: Project, notice: Notice) -> DecisionRow | None:
    """None if the notice is about no decision, or `keep_runs` has removed it."""
    return decisions.get(project.ledger, notice.decision)


def changes(project: Project, asked: DecisionRow) -> str | None:
    """How a held output differs from the night before, while that is still of use."""
    version = versions.get(project.ledger, asked.version)
    if version is None or asked.outcome:
        return None
    from lastgood.review.diff.notice import summary

    return summary(project, version)


def outcome(project: Project, decision: DecisionRow) -> str:
    assert decision.outcome and decision.decided_at
    at = f"{decision.decided_at.astimezone(project.config.zone(decision.job)):%Y-%m-%d %H:%M}"
    if decision.outcome == "expired":
        return f"Expired at {at}, which means rejected."
    if decision.outcome == "withdrawn":
        return f"Withdrawn at {at}: {decision.decided_by}."
    return f"{decision.outcome.capitalize()} by {decision.decided_by} at {at}."


def utf16_length(text: str) -> int:
    """The length as Telegram counts it."""
    return len(text.encode("utf-16-le")) // 2


def clip(text: str, limit: int) -> str:
    """Cut out the middle: the start says what happened, and the end what to do."""
    if utf16_length(text) <= limit:
        return text
    data, tail = text.encode("utf-16-le"), (limit - 1) // 4
    start, end = data[: 2 * (limit - 1 - tail)], data[len(data) - 2 * tail :]
    return f"{start.decode('utf-16-le', 'ignore')}…{end.decode('utf-16-le', 'ignore')}"
