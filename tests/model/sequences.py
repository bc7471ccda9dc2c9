"""Random sequences of steps, each done to the model and to lastgood, which must agree after every one."""

import pickle
import random
import tempfile
import traceback
from dataclasses import dataclass, replace
from pathlib import Path

from tests.model.driver import Driver
from tests.model.world import DAY, FIRST, PATHS, Setup, World

_WEIGHTS = {
    "night": 8,
    "run": 8,
    "approve": 8,
    "run_failed": 5,
    "restore": 3,
    "step_back": 3,
    "edit": 3,
    "remove": 2,
    "reject": 2,
    "dismiss": 2,
    "run_range": 3,
    "put_their_file": 3,
    "miss_a_night": 1,
    "move_hour": 1.5,
    "move_output": 1,
    "rename": 1,
    "lose_ledger": 1,
    "propose_another_customer": 1,
    "trial": 1.5,
}
_FOR_ALL = {
    "night",
    "miss_a_night",
    "move_hour",
    "move_output",
    "rename",
    "lose_ledger",
    "run_failed",
    "dismiss",
}
_OUTCOMES = ("good", "good", "fails", "held")
_MEMORY = "/dev/shm" if Path("/dev/shm").is_dir() else None


@dataclass
class Disagreement:
    setup: Setup
    steps: list
    what: str

    def __str__(self):
        steps = [
            f"  {take}. {who}: {name}({', '.join(map(str, given))})" for take, who, name, *given in self.steps
        ]
        return "\n".join([str(self.setup), *steps, self.what])


def setup_of(seed):
    dice = random.Random(f"setup {seed}")
    setup = Setup(
        mode=dice.choice(("replace", "append", "append", "in_place")),
        path=dice.choice(("fixed", *PATHS)),
        deliver=dice.random() < 0.4,
        once=dice.random() < 0.12,
        chain=dice.random() < 0.25,
        offset=dice.choice((0, -1)),
    )
    return replace(setup, members=not setup.chain and dice.random() < 0.2)


def check(seed, length):
    """None if they agree throughout."""
    dice = random.Random(seed)

    def following(worlds, done):
        return _pick(worlds, dice, len(done)) if len(done) < length else None

    return _try(setup_of(seed), following)


def shrink(found):
    """Leave out each step that the disagreement does not need."""
    for at in reversed(range(len(found.steps) - 1)):
        found = replay(found.setup, found.steps[:at] + found.steps[at + 1 :]) or found
    return found


def replay(setup, steps):
    """As far as the steps make sense."""

    def following(worlds, done):
        for step in steps[len(done) :][:1]:
            if step[3:] in _options(worlds, *step[1:3]):
                return step
        return None

    return _try(setup, following)


def _try(setup, following):
    with tempfile.TemporaryDirectory(dir=_MEMORY) as folder:
        driver = Driver(Path(folder) / "site", setup)
        try:
            return _follow(driver, following)
        finally:
            driver.site.close()


def _follow(driver, following):
    """A step is its number, the customer that it is about, its name and its arguments."""
    setup, steps, files = driver.setup, [], {}
    worlds = {customer: [World(setup, customer)] for customer in ((1, 2) if setup.members else (1,))}
    theirs = set()  # contents that a person wrote
    while step := following(worlds, steps):
        steps.append(step)
        try:
            driver.do(*step)
            seen = driver.see()
        except Exception:
            return Disagreement(setup, steps, traceback.format_exc(limit=-3))
        for customer in worlds:
            worlds[customer], faults = _narrow(worlds[customer], _part_of(step, customer), seen[customer])
            if faults:
                return Disagreement(setup, steps, "\n".join(faults))

        before, files = files, {path: lines for own in seen.values() for path, lines in own.files.items()}
        replaced = theirs & {lines for path, lines in before.items() if files.get(path) != lines}
        if step[2] in ("edit", "put_their_file"):
            theirs |= set(files.values()) - set(before.values())
        elif step[2] != "remove" and replaced and (lost := replaced - driver.archived()):
            return Disagreement(setup, steps, f"a person's file is lost: {lost}")
    return None


def _part_of(step, customer):
    """What the step means to one customer. Another's failure, or step of their own, means nothing."""
    take, about, name, *arguments = step
    if about == customer:
        return take, name, *arguments
    if name in _FOR_ALL:
        return take, name, *("good" if one == "fails" else one for one in arguments)
    return take, "stand_by"


def _narrow(worlds, step, seen):
    """The worlds that fit what was seen. If none does, how the nearest differs."""
    possible = [future for world in worlds for future in _futures(world, *step)]
    faults = [_differences(world, seen) for world in possible]
    if all(faults):
        return [], [*min(faults, key=len), *seen.causes]
    fitting = [world for world, fault in zip(possible, faults, strict=True) if not fault]
    for world in fitting:
        world.files = dict(seen.files)  # in lastgood's order, where that is open
    return _distinct(fitting), []


def _pick(worlds, dice, done):
    if not done:
        return (1, 1, "night", "good")
    customer = dice.choice(list(worlds)) if len(worlds) > 1 else 1
    while True:
        (name,) = dice.choices(list(_WEIGHTS), list(_WEIGHTS.values()))
        if options := _options(worlds, customer, name):
            return (done + 1, customer, name, *dice.choice(options))


def _options(worlds, customer, name):
    """The arguments that make sense in every world that is still possible, and that the step touches."""
    touched = worlds[customer]
    if name in ("move_output", "move_hour"):
        touched = [world for own in worlds.values() for world in own]
    offered = [_offered(world)[name] for world in touched]
    return [one for one in offered[0] if all(one in other for other in offered)]


def _offered(world):
    """The arguments that each step can have now."""
    setup, path, today = world.setup, world.latest_path(), world.today
    nights = [today, today, today - DAY, today - 2 * DAY, FIRST, *(gap.night for gap in sorted(world.gaps))]
    if setup.chain and world.newest.get(path) in world.holds:
        path = None  # a rebuild would wait for the decision
    there = [path] if world.files.get(path) else []
    own_files = setup.path == "daily" and setup.mode != "append"
    unused = [night for night in (FIRST, FIRST - DAY) if world.path(night) not in world.files]
    return {
        "night": [(outcome,) for outcome in _OUTCOMES],
        "run": [(night, outcome) for night in nights for outcome in _OUTCOMES],
        "approve": [(night,) for night in sorted(world.holds)],
        "reject": [(night,) for night in sorted(world.holds)],
        "run_failed": [()] * bool(world.gaps or world.uncopied),
        "dismiss": [()] * bool(world.gaps or world.outdated),
        "restore": [
            one
            for one in world.versions
            if one[0] == path and sorted(one[2]) != sorted(world.files.get(path, ()))
        ],
        "step_back": [(path,)] * (path in world.before and path == world.path(max(world.newest.values()))),
        "edit": [(path, how) for path in there for how in ("top", "end", "first line")],
        "remove": [(path, how) for path in there for how in ("delete", "empty")],
        "run_range": [(FIRST - DAY, FIRST + DAY)] * (own_files and today > FIRST),
        "put_their_file": [(night,) for night in unused if own_files and night not in world.started],
        "miss_a_night": [()],
        "move_hour": [(later,) for later in (True, False) if today not in world.holds],
        "move_output": [()] * bool(path and not world.holds),
        "rename": [()],
        "lose_ledger": [()],
        "propose_another_customer": [()] * (not setup.once and not setup.members),
        "trial": [(outcome,) for outcome in _OUTCOMES] * (not setup.once and setup.mode != "in_place"),
    }


def _futures(world, take, name, *arguments):
    """The world after the step, once for each way that its choices can go."""
    start, scripts = pickle.dumps(world), [[]]
    while scripts:
        script, made, future = scripts.pop(), [], pickle.loads(start)

        def choose(among, script=script, made=made):
            if len(made) < len(script):
                made.append(script[len(made)])
            else:
                scripts.extend([*made, other] for other in range(1, among))
                made.append(0)
            return made[-1]

        future.take, future.sent, future.choose = take, [], choose
        getattr(future, name)(*arguments)
        future.choose = None
        yield future


def _distinct(worlds):
    found = []
    for world in worlds:
        if world not in found:
            found.append(world)
    return found


def _differences(world, seen):
    def shape(lines):
        """After an edit, the order of an appended file's lines is open."""
        return tuple(sorted(lines)) if lines and world.edited and world.setup.mode == "append" else lines

    pairs = {
        path: (shape(world.files.get(path)), shape(seen.files.get(path)))
        for path in sorted({*world.files, *seen.files})
    }
    pairs["sent"] = tuple(
        sorted((to, shape(lines)) for to, lines in sent) for sent in (world.sent, seen.sent)
    )
    pairs["held"] = sorted(world.holds), seen.held
    pairs |= {f"{job} is green": (green, seen.green[job]) for job, green in world.green().items()}
    return [
        f"{what}: expected {ours}, found {found}" for what, (ours, found) in pairs.items() if ours != found
    ]
