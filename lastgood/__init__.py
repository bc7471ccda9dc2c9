"""A nightly job runner. In the morning there is a right result, or yesterday's and the reason why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lastgood.jobs.context import Run
    from lastgood.jobs.judge.judge import Judge
    from lastgood.resilience.errors.classify import classify
    from lastgood.resilience.errors.verdict import Failure, Fatal, Transient, Verdict
    from lastgood.resilience.retry import retry
    from lastgood.storage.standalone import publish

__version__ = "0.2.0"
__all__ = ["Failure", "Fatal", "Judge", "Run", "Transient", "Verdict", "classify", "publish", "retry"]

_HOMES = {
    "Failure": "resilience.errors.verdict",
    "Fatal": "resilience.errors.verdict",
    "Judge": "jobs.judge.judge",
    "Run": "jobs.context",
    "Transient": "resilience.errors.verdict",
    "Verdict": "resilience.errors.verdict",
    "classify": "resilience.errors.classify",
    "publish": "storage.standalone",
    "retry": "resilience.retry",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `import lastgood` and `lastgood --help` cost nothing.
    if name not in _HOMES:
        raise AttributeError(f"module 'lastgood' has no attribute {name!r}")
    return getattr(import_module(f"lastgood.{_HOMES[name]}"), name)
