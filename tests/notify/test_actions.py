"""Buttons that an earlier version stored still mean the same."""

import pytest

from lastgood.notify.telegram import actions


@pytest.mark.parametrize(
    ("stored", "action"),
    [
        (["decide", 3, True], actions.Decide(decision=3, approve=True)),
        (["run", "sales", 1], actions.Run(job="sales", page=1)),
        (["rerun", 7], actions.Rerun(run=7)),
        (["pause", "sales", False, 2], actions.Pause(job="sales", paused=False, page=2)),
        (["ask_restore", "sales"], actions.AskRestore(job="sales")),
        (["restore", "sales", "4 then abc"], actions.Restore(job="sales", state="4 then abc")),
        (["dismiss"], actions.CancelRestore()),
        (["status", 0], actions.ShowStatus(page=0)),
        (["waiting"], actions.ShowWaiting()),
        (["logs", 7], actions.ShowLogs(run=7)),
        (["latest", "sales"], actions.ShowLatest(job="sales")),
        (["file", 4], actions.ShowFile(version=4)),
        (["why", 3], actions.ShowWhy(decision=3)),
    ],
)
def test_an_action_keeps_its_stored_form(stored, action):
    assert actions.load(stored) == action
    assert actions.dump(action) == stored
