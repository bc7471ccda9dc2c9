"""The reasons that the classifier gives, and the kind of each."""

from lastgood.resilience.errors.verdict import Kind, Verdict

# Reason -> its kind, and how a message puts it.
REASONS: dict[str, tuple[Kind, str]] = {
    "rate_limit": ("transient", "rate limited"),
    "overloaded": ("transient", "the service is overloaded"),
    "server": ("transient", "the service failed"),
    "timeout": ("transient", "timed out"),
    "network": ("transient", "the connection failed"),
    "malformed_reply": ("transient", "the reply is malformed"),
    "locked": ("transient", "locked by something else"),
    "resources": ("transient", "the host is short of resources"),
    "missing_file": ("transient", "a file is missing"),
    "clock": ("transient", "this host's clock and the service's differ"),
    "killed": ("transient", "killed"),
    "unknown": ("transient", "failed"),
    "auth": ("fatal", "access was refused"),
    "quota": ("fatal", "the credit or quota is spent"),
    "context_length": ("fatal", "over the size limit"),
    "content_filter": ("fatal", "the content was refused"),
    "not_found": ("fatal", "not found"),
    "bad_request": ("fatal", "the request was refused"),
    "tls": ("fatal", "the TLS set-up is wrong"),
    "permission": ("fatal", "permission was denied"),
    "disk_full": ("fatal", "the disk is full"),
    "sql": ("fatal", "the query is wrong"),
    "too_costly": ("fatal", "the query is over a limit"),
    "bug": ("fatal", "the job's code is wrong"),
}


def decided(reason: str, message: str, rule: str, wait: float | None = None) -> Verdict:
    line = " ".join(message[:2000].split())
    return Verdict(REASONS[reason][0], reason, line if len(line) <= 500 else f"{line[:499]}…", wait, rule)


def index(**table: str) -> dict[str, str]:
    """From a table written as reason="key key ...", the reason for each key."""
    return {key: reason for reason, keys in table.items() for key in keys.split()}
