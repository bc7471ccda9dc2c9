"""What a user expects of one nightly job and its dependants. This imports nothing of lastgood.

A night is a date, and a file is a tuple of lines. Each public method of `World` is a step. Where the promises
leave a choice, it calls `either`, and every outcome is kept until what lastgood shows rules it out.
"""

from dataclasses import dataclass, field
from datetime import date, timedelta

FIRST = date(2027, 2, 26)  # so that most sequences cross the end of a month
PATHS = {"fixed": "a.txt", "daily": "{date:%Y-%m-%d}.txt", "monthly": "{date:%Y-%m}.txt"}
DAY = timedelta(1)


@dataclass(frozen=True)
class Setup:
    mode: str  # replace, append or in_place. The in_place job adds its line to whatever is there.
    path: str  # a key of PATHS
    deliver: bool = False
    once: bool = False
    chain: bool = False  # `copy` has an output for each date; `mail` has none
    offset: int = 0
    members: bool = False  # `for_each` over two customers, each of which is a world of its own


@dataclass(frozen=True, order=True)
class Gap:
    night: date
    kind: str  # "unmade" is what `run --failed` fills; "undone" is by a restore; "gone" is by hand
    owed: bool  # no later night stands in for it
    path: str


@dataclass
class Hold:
    path: str
    lines: tuple  # the night's line; in place, the whole file
    deliver: bool
    expires: date
    over: tuple | None  # what was at the path when the person was asked
    touched: bool = False  # someone has changed a file since
    twice: bool = False  # they were told that the file may have this night already


@dataclass
class World:
    setup: Setup
    customer: int = 1
    today: date = FIRST
    take: int = 0  # the step's number, which makes each run's line unlike any other
    folder: int = 0
    files: dict = field(default_factory=dict)
    sent: list = field(default_factory=list)  # in this step: (recipient, lines)
    holds: dict = field(default_factory=dict)  # by night
    gaps: set = field(default_factory=set)
    newest: dict = field(default_factory=dict)  # path: the latest night that was published there
    known: dict = field(default_factory=dict)  # path: the last good content that lastgood saw there
    before: dict = field(default_factory=dict)  # path: what a plain `restore` must bring back
    versions: list = field(default_factory=list)  # (path, night, lines), as they were published
    late: dict = field(default_factory=dict)  # night: its line, which the newest daily file still lacks
    carried: set = field(default_factory=set)  # nights that were in a later daily file, before any edit
    abandoned: set = field(default_factory=set)  # daily files that no later one goes on from
    started: set = field(default_factory=set)
    missed: set = field(default_factory=set)
    made: set = field(default_factory=set)
    mailed: set = field(default_factory=set)
    outdated: set = field(default_factory=set)  # nights that `mail` ran for on other bytes
    uncopied: set = field(default_factory=set)  # nights that `copy` lacks, as the job had no result
    deferred: dict = field(default_factory=dict)  # night: what `copy` is to have, once a rerun is decided
    edited: bool = False  # ever
    dismissed: set = field(default_factory=set)  # nights
    forgot: bool = False  # the job was renamed, or the ledger lost
    renamed: bool = False
    blind: bool = False  # and its newest night has not been made since
    unsettled: bool = False  # the dependants' health is open
    choose: object = field(default=None, compare=False, repr=False)

    # What can be seen.

    def green(self):
        """By job. One that is left out may be either."""
        expected = {"job": not self.gaps and not self.holds}
        if self.setup.members and not expected["job"]:
            expected["whole"] = False
            if not self.holds and all(gap.night in self.missed for gap in self.gaps):
                del expected["job"]  # a missed night may be laid to the job as a whole
        if not self.setup.chain or self.unsettled:
            return expected
        if expected["job"]:
            expected |= {"copy": True, "mail": not self.outdated}
        if self.uncopied:
            expected["copy"] = False
        return expected

    def path(self, night):
        return f"out{self.folder}-{self.customer}/" + PATHS[self.setup.path].format(date=night)

    def latest_path(self):
        own = [path for path in self.newest if path.startswith(f"out{self.folder}-")]
        return max(own, key=self.newest.get, default=None)

    # Steps: time passes.

    def night(self, outcome):
        self._next_day()
        self._run(self.today, outcome, deliver=True)

    def miss_a_night(self):
        self._next_day()
        self._lack(self.today)
        self.missed.add(self.today)
        self.night("good")

    def move_hour(self, later):
        """A later hour falls due on the same day, which is still one night."""
        if later and self.either(True, False):
            self.mailed -= self.either(set(), {self.today})
            self._run(self.today, "good", deliver=True)

    def stand_by(self):
        """The step is about another member."""

    # Steps: commands.

    def run(self, night, outcome):
        waited_for = night in self.holds and self.holds[night].deliver
        if any(gap.night == night and gap.kind == "unmade" for gap in self.gaps):
            waited_for = True
        self._run(night, outcome, deliver=waited_for or night == self.today)

    def run_range(self, first, last):
        """With a file for each date, the dates that have none."""
        for night in (first + DAY * step for step in range((last - first).days + 1)):
            there = bool(self.files.get(self.path(night)))
            was_undone = any(gap.night == night and gap.kind != "unmade" for gap in self.gaps)
            if there and not was_undone:
                continue
            if (night in self.made or night in self.holds or there) and self.either(True, False):
                continue
            self._run(night, "good", deliver=False)

    def run_failed(self):
        unmade = sorted(gap for gap in self.gaps if gap.kind == "unmade")
        nights = {gap.night for gap in unmade if gap.owed or gap == unmade[-1]}
        for night in sorted(self.uncopied - nights - set(self.holds)):  # `copy` is owed each night
            nights |= self.either({night}, set()) if self.unsettled else {night}
        for night in sorted(nights):
            self._run(night, "good", deliver=True)

    def approve(self, night):
        hold = self.holds[night]
        there = self.files.get(hold.path)
        doubt = self.setup.mode == "append" and self.edited and not hold.twice
        if (there != hold.over or hold.touched or doubt or self.setup.mode == "in_place") and self.either(
            False, True
        ):
            self._look(hold.path)
            hold.over, hold.twice, hold.expires = there, doubt or hold.twice, self.today + 2 * DAY
            hold.touched = False
            return  # it asks again
        del self.holds[night]
        self._succeed(night, hold)

    def reject(self, night):
        self._drop(night)
        self.unsettled = True

    def dismiss(self):
        self.dismissed |= {gap.night for gap in self.gaps}
        emptied = {gap for gap in self.gaps if gap.kind == "gone" and self.files.get(gap.path) == ()}
        unwritten = {gap for gap in self.gaps if gap.kind == "gone" and gap.path not in self.newest}
        older = {Gap(night, "gone", False, path) for path, night in self.newest.items()}
        older = {gap for gap in older if self.files.get(gap.path) == ()}  # it may be the newest now
        if self.setup.mode == "append" and self.setup.path != "daily":  # a deleted file then starts anew
            for path in [path for path in self.known if path not in self.files]:
                self.known[path] = () if path == self.latest_path() else self.either((), self.known[path])
        elif self.setup.mode == "append" and self._has_no_file_left():
            self.abandoned, self.late = set(self.newest), {}
        self.gaps = self.either(set(), emptied | unwritten, older)
        self.outdated, self.uncopied = set(), set()

    def propose_another_customer(self):
        """It is approved and runs, and neither replaces nor delivers."""
        self._may_miss(self.path(self.today))
        self._look(self.path(self.today))

    def trial(self, outcome):
        """Whatever comes of it, nothing changes."""
        self._may_miss(self.path(self.today))
        if self.edited and self.either(False, True):
            self._look(self.path(self.today))

    def restore(self, path, night, lines):
        self._look(path)
        had = nights_in(self.files.get(path) or self.known.get(path, ()))
        if self.edited:  # a night that a person took out may count as taken by the restore
            had |= self.either(set(), {one for at, one, _ in self.versions if at == path})
        back, lost = {night}, {self.newest[path]} - {night}
        replaced = self._night_at(path)
        owed = self.setup.mode == "append"
        if owed:
            back = nights_in(lines)
            if self.edited:  # a night that a person took out of that version may count as in it
                made_before = self.versions[: self.versions.index((path, night, lines))]
                back |= self.either(set(), {one for at, one, _ in made_before if at == path})
            lost = had - back
        self.gaps = {gap for gap in self.gaps if gap.kind == "unmade" or gap.night not in back}
        mended = {gap for gap in self.gaps if (gap.kind, gap.path) == ("gone", path)}
        self.gaps -= {gap for gap in mended if owed or gap.night <= self.newest[path]}
        if lost & self.dismissed:
            lost -= self.either(set(), self.dismissed)
        self.gaps |= {Gap(one, "undone", owed, path) for one in lost}
        self.files[path] = self.known[path] = lines
        self.abandoned.discard(path)
        self._may_be_behind(path)
        self._touch(path)
        self._hand_on(self.either(replaced, max(had)) if owed and had else replaced, lines)

    def step_back(self, path):
        self.restore(path, *self.before[path])

    # Steps: by hand.

    def edit(self, path, how):
        lines, own = self.files[path], (f"by hand {self.take}",)
        self.files[path] = {"top": own + lines, "end": lines + own, "first line": own + lines[1:]}[how]
        self.edited = True
        self._touch(path)
        is_behind = self.setup.path == "fixed" and self.newest[path] < max(self.newest.values())  # and red
        if self.setup.chain and not (
            (self.blind or is_behind) and self.either(True, False)
        ):  # the daemon sees it
            self._look(path)
            self._hand_on(self._night_at(path), self.files[path])

    def remove(self, path, how):
        self._touch(path)
        if self.versions and self.versions[-1][::2] == (path, self.known[path]):
            self.before[path] = self.versions[-1][1:]
        self.files[path] = ()
        if how == "delete":
            del self.files[path]
        is_newest = self.newest[path] == max(self.newest.values())
        if not is_newest and self.folder and self.setup.path != "fixed":  # that night is at its old path
            self.gaps -= self.either(
                set(), {gap for gap in self.gaps if (gap.kind, gap.path) == ("gone", path)}
            )
        if is_newest or self.either(True, False):
            self.gaps.add(Gap(self.newest[path], "gone", False, path))
        if self.blind:
            self.known[path] = self.either(self.known[path], ())

    def put_their_file(self, night):
        """From before lastgood."""
        self.files[self.path(night)] = (f"by hand {self.take}",)

    def rename(self):
        lacking = {gap for gap in self.gaps if gap.path == self.path(gap.night)}
        lacking = {gap for gap in lacking if gap.owed or gap.kind == "undone"}
        if self.setup.members:  # a missed night may be laid to the job as a whole
            lacking -= self.either(set(), {gap for gap in lacking if gap.night in self.missed})
        lacking |= {Gap(night, "unmade", True, hold.path) for night, hold in self.holds.items()}
        self._forget()
        self.gaps |= lacking
        self.renamed = True
        self.versions, self.before = [], {}
        for path in self.known:  # the archive goes by the old name
            if not self.files.get(path):
                self.known[path] = self.either(self.known[path], ())

    def lose_ledger(self):
        """Nobody knows what became of the nights since the last that was published."""
        self._forget()
        self.abandoned = self.either(self.abandoned, set())
        last = max(self.made, default=self.today)
        if self.renamed or self.setup.members:  # by another name's or member's nights, or by none
            last = self.either(*(self.today - DAY * step for step in range((self.today - FIRST).days + 2)))
        for step in range((self.today - last).days):
            self._lack(self.today - DAY * step)
            self.missed.add(self.today - DAY * step)

    def move_output(self):
        old = self.latest_path()
        self.folder += 1
        self.versions, self.before = [], {}
        if old:  # nothing is at the new path yet
            night = self.newest[old]
            self.gaps -= self.either(set(), {gap for gap in self.gaps if gap.kind == "gone"})
            moved = {Gap(night, "gone", False, self.path(night))}
            is_new_job = self.blind and self.renamed  # another name and another path
            is_plain = self.setup.path == "fixed" and not (is_new_job or self.dismissed)
            self.gaps |= moved if is_plain else self.either(set(), moved)
            if self.setup.mode == "append":
                self.known[self.path(night)] = self.either((), self.known[old], self.files.get(old) or ())

    # How a run goes.

    def either(self, *options):
        return options[self.choose(len(options))]

    def _run(self, night, outcome, deliver):
        if self.setup.once and night in self.started:
            return
        self.started.add(night)
        path = self.path(night)
        self._look(path)
        if self.setup.path != "fixed" and self.edited:  # it is given the night before's file
            self._look(self.either(path, self._file_before(night)))
        if outcome == "fails":
            self._lack(night)
            return
        there, lines = self.files.get(path), (f"{night} take {self.take} for {self.customer}",)
        if self.setup.mode == "in_place":
            lines = (there or ()) + lines
        hold = Hold(path, lines, deliver and self.setup.deliver, self.today + 2 * DAY, there)
        if self.setup.mode == "append" and self.edited and (night in self.made or self.late):
            hold.twice = self.either(False, True)
        if outcome == "held" or hold.twice:
            self.holds[night] = hold
        else:
            self._succeed(night, hold)

    def _succeed(self, night, run):
        path, lines = run.path, run.lines
        self._look(path)
        overtaken = night < self.newest.get(path, night)
        if self.setup.mode == "append":
            lines, overtaken = self._joined(night, run), False
        elif overtaken and any(gap.path == path and gap.kind != "unmade" for gap in self.gaps):
            overtaken = self.either(True, False)  # the newer night is not there now
        elif overtaken and not self.files.get(path):
            overtaken = self.either(True, False)
        if not overtaken:
            self._publish(path, night, lines)
        self.made.add(night)
        self.deferred.pop(night, None)
        self._close(night, path)
        if run.deliver and self.setup.deliver:
            self.sent.append((f"{self.customer}@example.org", lines))
        self._hand_on(night, lines)
        if self.setup.mode == "append" and self.setup.path != "daily":  # the newest night's file has changed
            newest = max(nights_in(lines))
            if self.edited:  # a night whose lines a person took out may still count
                moved = [one for at, one in self.newest.items() if self.path(one) == path]
                newest = self.either(newest, max(moved))
            if newest > night and newest in self.holds and self.setup.chain:
                self.deferred[newest], self.unsettled = lines, True
            elif newest > night:
                self._hand_on(newest, lines)

    def _publish(self, path, night, lines):
        self.before.pop(path, None)
        for version in self.versions:
            if version[::2] == (path, self.files.get(path)):
                self.before[path] = version[1:]
        self.files[path] = self.known[path] = lines
        self.abandoned.discard(path)
        self.newest[path] = max(night, self.newest.get(path, night))
        self._may_be_behind(path)
        self.blind &= night < max(self.newest.values())
        self.carried |= nights_in(lines) - {night}
        self.versions.append((path, night, lines))

    def _may_be_behind(self, path):
        """The output has moved, and its new path lacks the job's last night."""
        last = max(self.newest.values())
        if self.newest[path] < last and path == self.path(last) and self.setup.mode != "append":
            self.gaps |= self.either({Gap(last, "gone", False, path)}, set())

    def _joined(self, night, run):
        """The file with the night in it once, unless a person agreed to twice."""
        base = self.files.get(run.path) or self.known.get(run.path, ())
        if self.setup.path == "daily":
            base = self._carried_on(night, run, base)
        if not (run.twice and self.either(True, False)):
            base = without(base, night)
        return tuple(sorted(base + run.lines))

    def _carried_on(self, night, run, own):
        """A daily file is the one before, plus any night that came late. A rerun may start from its own."""
        last = self._file_before(night)
        base = (self.files.get(last) or self.known[last]) if last else ()
        if last and self.forgot and not last.startswith(f"out{self.folder}-"):
            base = self.either(base, ())  # with another name and another path, it may pass for a new job
        if not own and self.edited and self.folder:  # the night's edited file, from before the output moved
            moved = [path for path in self.newest if self.newest[path] == night and path != run.path]
            own = self.either((), *(self.files.get(path) or self.known[path] for path in moved))
            own = self.either(own, tuple({*own, *base}))
        base = self.either(base, own) if own else base
        if self.renamed and self.folder and self.late:  # it may pass for a new job
            self.late = self.either(self.late, {})
        for other, line in self.late.items():
            has_had_it = other in nights_in(base) or (self.edited and other in self.carried)
            if other < night and not (has_had_it and self.either(False, True)):
                base = (*without(base, other), line)
        if night < max(self.newest.values(), default=night):
            self.late[night] = run.lines[0]
        return base

    def _has_no_file_left(self):
        if any(path.startswith(f"out{self.folder}-") for path in self.files):
            return False
        return self.either(True, False) if self.forgot or self.folder else True

    def _file_before(self, night):
        earlier = [path for path in self.newest if self.newest[path] < night and path not in self.abandoned]
        return max(earlier, key=lambda path: (self.newest[path], path), default=None)

    def _close(self, night, path):
        """What a success settles: its own night, and earlier ones that it stands in for."""
        replaces = self.setup.mode != "append" and not self.setup.deliver
        self.gaps = {gap for gap in sorted(self.gaps) if not self._fills(gap, night, path, replaces)}
        for other, hold in list(self.holds.items()):
            if other == night or (replaces and other < night and hold.path == path):
                del self.holds[other]
                self.unsettled |= other != night

    def _fills(self, gap, night, path, replaces):
        if gap.night == night:
            return True
        if gap.night < night:
            return not gap.owed or (replaces and gap.path == path)
        if (gap.kind, gap.path) != ("gone", path):
            return False
        return self.setup.mode == "append"  # the file is whole again

    def _lack(self, night):
        setup = self.setup
        owed = setup.mode == "append" or setup.deliver or setup.path != "fixed"
        self.gaps.add(Gap(night, "unmade", owed, self.path(night)))
        if setup.chain and copy_path(night) not in self.files and night not in self.holds:
            self.uncopied.add(night)

    def _hand_on(self, night, lines):
        if not self.setup.chain:
            return
        is_same = sorted(self.files.get(copy_path(night), ())) == sorted(lines)
        if is_same and not (self.forgot and self.either(False, True)):
            return
        self.files[copy_path(night)] = lines
        self.uncopied.discard(night)
        if night in self.mailed and not (self.forgot and self.either(False, True)):
            self.outdated.add(night)
            return
        self.mailed.add(night)
        self.sent.append(("mail", lines))
        self.outdated = {other for other in self.outdated if other > night}

    def _night_at(self, path):
        """An earlier night may have been published over a later one that was deleted or undone."""
        last = [night for at, night, _ in self.versions if at == path][-1:]
        if self.setup.mode == "append":
            last = sorted(nights_in(self.files.get(path) or self.known.get(path, ())))[-1:]
        elif not any(gap.path == path and gap.kind == "gone" for gap in self.gaps):
            last = []
        return self.either(self.newest[path], *last)

    def _touch(self, path):
        self.before.pop(path, None)
        for hold in self.holds.values():
            hold.touched = True

    def _may_miss(self, path):
        """Any run may be the first to notice that a file is gone or empty."""
        if path in self.newest and not self.files.get(path):
            self.gaps |= self.either(set(), {Gap(self.newest[path], "gone", False, path)})

    def _look(self, path):
        if self.files.get(path):
            self.known[path] = self.files[path]

    def _next_day(self):
        self.today += DAY
        for night, hold in list(self.holds.items()):
            if hold.expires <= self.today:
                self._drop(night)
                self._lack(night)

    def _drop(self, night):
        del self.holds[night]
        if night in self.deferred:
            self.files[copy_path(night)] = self.deferred.pop(night)

    def _forget(self):
        """Gaps and questions may go. Files are safe, a lost one stays in view, and `once` still holds."""
        self.gaps = self.either(set(), self.gaps, {gap for gap in self.gaps if gap.kind == "gone"})
        night = max(self.newest.values(), default=None)
        if night and not self.files.get(path := self.path(night)):
            gone = {Gap(night, "gone", False, path)}
            self.gaps |= gone if path in self.newest and not self.dismissed else self.either(gone, set())
        self.holds, self.deferred = {}, {}
        self.forgot = self.blind = self.unsettled = True


def copy_path(night):
    return f"copies/{night}.txt"


def nights_in(lines):
    return {date.fromisoformat(line[:10]) for line in lines if not line.startswith("by hand")}


def without(lines, night):
    return tuple(line for line in lines if not line.startswith(str(night)))
