from lastgood.runner import retention
from lastgood.runner.claim import log_path


def test_logs_go_first_and_a_slots_outcome_stays_much_longer(site, database):
    site.configure('defaults.command = "echo hello"\n[jobs]\na = {}\nb = {}\nmail.once = true')
    old = [site.run(job) for job in ("a", "b", "mail")]
    site.skip(days=32)
    new = [site.run(job) for job in ("a", "mail")]
    retention.apply_if_due(site.project)
    assert [(site.project.config.state / log_path(run, 1)).exists() for run in old + new] == [False] * 3 + [
        True
    ] * 2
    assert len(site.runs()) == 5
    retention.apply_if_due(site.skip(days=500).project)
    assert [run.id for run in site.runs()] == [run.id for run in old[1:] + new]
