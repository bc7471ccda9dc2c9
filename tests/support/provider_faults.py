"""Play the provider-fault cases to the real client, and say what it made of each."""

from dataclasses import dataclass
from pathlib import Path

from lastgood.clients.llm.client import LLM
from lastgood.config.config import Config
from lastgood.config.llm import Model
from lastgood.resilience.errors.verdict import Failure, Verdict
from lastgood.resilience.retry import Retrier
from tests.support.replay_server import GOOD_TEXT, load_cases

FILES = sorted(Path(__file__).with_name("provider-faults").glob("*.jsonl"))
CASES = load_cases(*FILES)


@dataclass
class Outcome:
    kind: str  # transient, fatal or ok, by what the client did
    verdict: Verdict | None
    slept: list[float]


def play(server, case, stream):
    server.reset()
    slept, seen = [], []
    config = Config(
        Path("lastgood.toml"), models={"default": Model("m", server.base_url(case["id"]), stream=stream)}
    )
    retrier = Retrier(sleep=slept.append, on_retry=lambda verdict, wait: seen.append(verdict))
    try:
        reply = LLM.from_config(config, retrier=retrier).chat("Report.")
    except Failure as failure:
        assert len(server.hits(case["id"])) == 1
        return Outcome("fatal", failure.verdict, slept)
    assert (reply.text == GOOD_TEXT) == bool(seen)
    return Outcome("transient", seen[0], slept) if seen else Outcome("ok", None, slept)


def decided_rightly(case, outcome):
    """The right kind, and the stated wait kept to within a second."""
    if outcome.kind != case["expect"]:
        return False
    stated = max(case.get("wait_s", 0), 10)
    return outcome.kind != "transient" or stated <= outcome.slept[0] <= stated + 1


def named_rightly(case, outcome):
    return (outcome.verdict.reason if outcome.verdict else "none") == case["reason"]
