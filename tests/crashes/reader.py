"""The chaos run's consumer: it reads the outputs over and over, and knows nothing of lastgood."""

import os
import threading
from collections import defaultdict
from functools import partial

_BODY = "".join(f"{n}\n" for n in range(1, 3001))


def stamps_of(text, appended=False):
    """The (slot, run, attempt) that wrote a file, or each line of an appended one. None if it is torn."""
    first = text.partition("\n")[0] + "\n"
    if not text.endswith("\n") or not (appended or text == first + _BODY + first):
        return None
    lines = [line.split() for line in (text if appended else first).splitlines()]
    return [(slot, int(run), int(n)) for slot, run, n in lines] if {*map(len, lines)} == {3} else None


class Reader(threading.Thread):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.done, self.reads = folder, threading.Event(), 0
        self.faults, self.published, self.seen = defaultdict(set), set(), {}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.done.set()
        self.join()

    def run(self):
        try:
            while not self.done.wait(0.005):
                for job in ("file", "folder", "append", "python"):
                    self.check(job)
        except Exception as error:
            self.faults["other"].add(f"the reader failed: {error!r}")

    def last(self):
        """Once nothing runs, which is the only time that an in-place output has to be whole."""
        jobs = ("file", "folder", "append", "python", "in_place")
        return {job: [stamp[1:] for stamp in self.read(job) or ()] for job in jobs}

    def check(self, job):
        before = self.seen.get(job)
        try:
            stamps = self.read(job)
        except FileNotFoundError:
            if before:
                self.faults["lost"].add(f"{job} was gone after {before[-1]}")
            return
        self.reads += 1
        if stamps is None:
            return self.faults["torn"].add(f"{job}, after {before and before[-1]}")
        if before and stamps != before:
            if stamps[-1][0] == before[-1][0] or len({stamp[0] for stamp in stamps}) < len(stamps):
                self.faults["published twice"].add(f"{job}: {before[-1]}, then {stamps[-1]}")
            elif stamps[-1] < before[-1] or (job == "append" and stamps[: len(before)] != before):
                self.faults["lost"].add(f"{job} went from {before[-1]} to {stamps[-1]}")
        self.seen[job] = stamps
        self.published.add(stamps[-1][1:])

    def read(self, job):
        if job != "folder":
            return stamps_of((self.folder / f"{job}.txt").read_text(), job == "append")
        while True:  # through one handle, as anyone must who wants two files of the same version
            handle = os.open(self.folder / job, os.O_RDONLY)
            try:
                opener = partial(os.open, dir_fd=handle)
                with open("a", opener=opener) as a, open("b", opener=opener) as b:
                    return stamps_of(text) if (text := a.read()) == b.read() else None
            except FileNotFoundError:  # fine only if that version has been swapped out since
                if os.path.samestat(os.fstat(handle), (self.folder / job).stat()):
                    return None
            finally:
                os.close(handle)
