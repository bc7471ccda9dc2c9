"""A stateful property test: any mix of nights, failures, edits, restores, decisions and crashes."""

import shutil
import tempfile
from datetime import timedelta
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from lastgood import operations
from lastgood.runner import holds
from lastgood.runner.queue import enqueue
from lastgood.runner.recover import recover
from lastgood.scheduler import reconcile
from tests.crashes.invariants import archived, ledger, look, settled
from tests.crashes.scenarios import configure, edit, whole
from tests.crashes.steps import FAULTS, stop
from tests.support.site import Site

STOPS = st.none() | st.tuples(st.integers(0, 60), st.sampled_from(["kill", "kill", "kill", *FAULTS]))
MIDWAY = st.sampled_from(
    ["", "", "", "exit 64", "exit 1", '[ "$LASTGOOD_ATTEMPT" = 2 ]', ': > "$file"; exit 75']
)


class Machine(RuleBasedStateMachine):
    root = None

    @initialize(
        output=st.sampled_from(["out/file.txt", "out/folder/"]),
        in_place=st.booleans(),
        approval=st.sampled_from(["", "", 'approval = "publish"']),
    )
    def project(self, output, in_place, approval):
        self.site, self.output, self.in_place = Site(Path(tempfile.mkdtemp(dir=self.root))), output, in_place
        configure(
            self.site.at("2027-03-02T03:00Z"), output, f"in_place = {str(in_place).lower()}\n{approval}"
        )
        self.good = [None]  # all that may ever stand at the destination
        reconcile(self.site.project)

    def teardown(self):
        if hasattr(self, "site"):
            self.site.close()
            shutil.rmtree(self.site.root)

    def there(self):
        return look(self.site / self.output)

    def successes(self):
        return ledger(
            self.site, "SELECT count(*) FROM runs WHERE status = 'succeeded' AND trigger != 'restore'"
        )

    def carry_out(self, action, fault):
        """Do it, perhaps only up to a fault, and then let lastgood recover and finish."""
        site, before, versions, successes = self.site, self.there(), archived(self.site), self.successes()
        stop(site, action, *fault or ())
        assert self.in_place or self.there() in self.good, "1: the destination is torn"
        assert before in (None, self.there(), *archived(site)), "2: what was there is gone"
        assert not recover(site.project)
        self.everything_is_in_order()
        site.work()
        assert self.there() is not None or before is None, "1: the destination is gone"
        if self.successes() == successes:
            assert all(one in archived(site) for one in versions), "3: pruned with no success"
        elif self.there() != before:
            assert self.there() in archived(site), "3: the published version was pruned"

    def attempt(self, midway, fault):
        site, word = self.site, f"run{len(self.good)}"
        site.write("next", word)
        site.write("midway", midway)
        self.good += [] if "exit" in midway else [whole(self.output, word)]
        self.carry_out(lambda: site.work(wait=False), fault)
        status = site.runs()[-1].status
        assert status in (("failed",) if "exit" in midway else ("succeeded", "held", "failed"))
        assert status != "failed" or "exit" in midway or (fault and midway), (
            "the budget should have covered it"
        )
        return status == "succeeded" and whole(self.output, word)

    @rule(midway=MIDWAY, fault=STOPS)
    def night(self, midway, fault):
        reconcile(self.site.skip(days=1).project)
        if made := self.attempt(midway, fault):
            assert self.there() == made

    @rule(midway=MIDWAY, fault=STOPS)
    def rerun(self, midway, fault):
        enqueue.request(self.site.project, enqueue.Request(["job"]))
        if made := self.attempt(midway, fault):
            assert self.there() == made

    @rule(fault=STOPS, days=st.integers(1, 3))
    def backfill(self, fault, days):
        day, before = self.site.now.date() - timedelta(days), self.there()
        stands = ledger(self.site, "SELECT date(slot) FROM destinations")
        enqueue.request(self.site.project, enqueue.Request(["job"], [day]))
        made = self.attempt("", fault)
        assert not made or made in archived(self.site)
        if before and stands and stands[0][0] > str(day):
            assert self.there() == before, "7: an older slot replaced a newer one"

    @rule()
    def hand_edit(self):
        edit(self.site, self.output, word := f"edit{len(self.good)}")
        self.good.append(whole(self.output, word))

    @rule(fault=STOPS)
    def step_back(self, fault):
        self.carry_out(lambda: operations.restore(self.site.project, "job"), fault)

    @rule(approve=st.booleans(), fault=STOPS)
    def decide(self, approve, fault):
        for decision in holds.waiting(self.site.project)[-1:]:
            operations.decide(self.site.project, decision.id, approve, "me")
            self.carry_out(lambda: self.site.work(wait=False), fault)

    @invariant()
    def everything_is_in_order(self):
        assert self.there() in self.good, f"1: {self.there()} is no whole version"
        settled(self.site)

    @invariant()
    def every_run_has_ended_within_its_budget_and_every_slot_has_one(self):
        runs = ledger(self.site, "SELECT status, attempts FROM runs")
        assert all(status not in ("queued", "waiting") and attempts <= 3 for status, attempts in runs), runs
        days = ledger(self.site, "SELECT date FROM runs WHERE trigger = 'schedule'")
        assert len(days) == len(set(days)) == self.site.now.day - 2, "4: one run for each slot"


def explore(root, examples, steps):
    Machine.root = root
    run_state_machine_as_test(
        Machine,
        settings=settings(
            max_examples=examples,
            stateful_step_count=steps,
            derandomize=True,
            deadline=None,
            phases=[
                Phase.generate
            ],  # shrinking takes many minutes; the failing steps are printed as they are
            suppress_health_check=list(HealthCheck),
        ),
    )
