"""Races between real processes."""

import multiprocessing


def together(number, action):
    """Call `action` in so many forked processes, all at the same moment. Each must succeed."""
    forks = multiprocessing.get_context("fork")
    ready = forks.Barrier(number)
    started = [forks.Process(target=lambda: (ready.wait(), action()), daemon=True) for _ in range(number)]
    for process in started:
        process.start()
    for process in started:
        process.join(120)
    assert [process.exitcode for process in started] == [0] * number
