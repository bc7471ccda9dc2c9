"""The comparison with history on made-up jobs of kinds that the real feeds lack.

    python -m benchmarks.made_up_nights [SEEDS] [--verbose]

Each job runs 100 times from a random day, an hourly one 400.
 A held run is approved. From the 15th on, every tenth is first
tried half-loaded.
"""

import math
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from random import Random
from types import SimpleNamespace

from lastgood.resilience.history.findings import findings, worth_reading
from lastgood.resilience.history.profile import profile_results
from lastgood.resilience.history.structs import Night, Rules

SHOPS = {"north": 0.3, "south": 0.25, "east": 0.2, "west": 0.15, "airport": 0.1}
DAY = timedelta(1)


def orders(when, chance, share, usual=300):
    count = usual * (0.3 if when.weekday() >= 5 else 1) * chance.gauss(1, 0.06)
    minutes = sorted(chance.randrange(480, 1200) for _ in range(round(count)))
    shops = chance.choices(list(SHOPS), SHOPS.values(), k=len(minutes))
    rows = [
        (
            when.toordinal() * 1000 + n,
            when + timedelta(minutes=minute),
            shop,
            round(chance.lognormvariate(3, 0.6), 2),
        )
        for n, (minute, shop) in enumerate(zip(minutes, shops, strict=True))
    ]
    return rows[: round(len(rows) * share)]


def detail(n, when, chance, share):
    return "id at shop amount", orders(when, chance, share)


def by_shop(n, when, chance, share):
    rows = orders(when, chance, share)
    sold = {shop: [row[3] for row in rows if row[2] == shop] for shop in SHOPS}
    return "shop orders revenue", [(shop, len(each), sum(each)) for shop, each in sold.items() if each]


def one_row(n, when, chance, share):
    rows = orders(when, chance, share)
    return "date orders revenue", [(when.date(), len(rows), sum(row[3] for row in rows))]


def morning_after(n, when, chance, share):
    return one_row(n, when - DAY, chance, share)


def growing(n, when, chance, share):
    return "users revenue", [(round(500 * 1.03**n * share), 9000 * 1.03**n * chance.gauss(1, 0.05) * share)]


def month_end(n, when, chance, share):
    count = 200 * (4 if (when + DAY).day == 1 else 1) * chance.gauss(1, 0.06) * share
    return "invoice amount", [(f"A{n}-{row}", chance.uniform(5, 500)) for row in range(round(count))]


def month_to_date(n, when, chance, share):
    return "day revenue", [(when.day, (when.day + chance.gauss(0, 0.1)) * 1000 * share)]


def hourly(n, when, chance, share):
    visits = 1000 * (1.1 - math.cos(when.hour / 24 * math.tau)) * (0.5 if when.weekday() >= 5 else 1)
    return "hour visits", [(when.hour, round(visits * chance.gauss(1, 0.06) * share))]


def steady(n, when, chance, share):
    return "name amount", [
        (f"c{row}", chance.uniform(5, 500)) for row in range(round(chance.gauss(80, 4) * share))
    ]


def reference(n, when, chance, share):
    return "code rate", [(f"K{row}", row * 1.5 + n // 9) for row in range(round((40 + n // 17) * share))]


def cumulative(n, when, chance, share):
    return "date total", [
        (when.date() - DAY * (n + 30 - row), row * 7) for row in range(round((n + 30) * share))
    ]


def tiny_counts(n, when, chance, share):
    return "errors refunds", [(sum(chance.random() < 0.01 for _ in range(150)), int(chance.expovariate(0.2)))]


def few_rows(n, when, chance, share):
    hosts = chance.sample(["web", "db", "cache", "mail", "queue", "proxy", "backup"], chance.randint(1, 6))
    return "host seconds note", [
        (host, chance.expovariate(0.01), chance.choice(["", "slow"])) for host in hosts
    ]


def clock(n, when, chance, share):
    return "at epoch weekday", [(when, when.timestamp(), f"{when:%A}")]


def lottery(n, when, chance, share):
    return "number fraction word", [(chance.randrange(32768), chance.random(), chance.randbytes(4).hex())]


def profit(n, when, chance, share):
    return "profit temperature", [(chance.gauss(800, 1000), 5 + 8 * math.sin(n / 15) + chance.gauss(0, 2))]


# Each job, the time between its runs, and whether half a load can be told from its output.
JOBS = [(job, DAY, True) for job in (detail, by_shop, one_row, morning_after, growing, month_end)]
JOBS += [(job, DAY, True) for job in (month_to_date, reference, cumulative)]
JOBS += [(hourly, DAY / 24, True), (steady, DAY * 7, True), (steady, DAY * 30, True)]
JOBS += [(job, DAY, False) for job in (tiny_counts, few_rows, clock, lottery, profit)]


def night(job, n, when, seed, share=1):
    columns, rows = job(n, when, Random(f"{seed} {n}"), share)
    result = SimpleNamespace(name="", identity="q", columns=columns.split(), rows=rows)
    return Night(when.date(), when, profile_results([result], Rules()))


def play(job, gap, halves, seed):
    """The run's number, whether it is half-loaded, and its findings."""
    start = datetime(2026, 1, 1, tzinfo=UTC) + DAY * Random(seed).randrange(365)
    accepted = []
    for n in range(100 if gap >= DAY else 400):
        when = start + gap * n
        earlier = [accepted[at] for at in worth_reading(when, [old.slot for old in accepted])]
        if halves and n >= 15 and n % 10 == 0:
            yield n, True, findings(night(job, n, when, seed, 0.5), earlier, Rules())
        new = night(job, n, when, seed)
        found = findings(new, earlier, Rules())
        accepted.append(Night(new.date, new.slot, new.profile, bool(found)))
        yield n, False, found


def main(seeds=10, verbose=False):
    for job, gap, halves in JOBS:
        stopped, total = Counter(), Counter()
        for seed in range(seeds):
            for n, half, found in play(job, gap, halves, seed):
                stopped[half] += bool(found)
                total[half] += 1
                if verbose and found and not half:
                    print(f"  seed {seed}, run {n}: {found[0].message}")
        caught = f", half-loaded {stopped[True]} of {total[True]}" * halves
        print(f"{job.__name__}, every {gap}: ordinary held {stopped[False]} of {total[False]}{caught}")


if __name__ == "__main__":
    main(*(int(word) for word in sys.argv[1:] if word.isdigit()), verbose="--verbose" in sys.argv)
