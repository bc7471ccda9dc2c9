"""Sixty nights of a real database, with kills and an outage. Then the machine is lost."""

import random
import shutil
import subprocess
from datetime import date

import pytest

from lastgood.review import health
from lastgood.runner import mirroring
from tests.crashes.steps import apart, stop
from tests.support import s3
from tests.support.postgres import Postgres, programs
from tests.support.site import Site

pytest_plugins = ["tests.support.s3_fixtures"]
NIGHTS, OUTAGE, ROWS = 60, range(20, 26), 1000
FIRST = date(2027, 3, 1)
CONFIG = """
[offsite]
url = "{url}/night"
encrypt_to = "{recipient}"

[jobs.dump]
schedule = "0 2 * * *"
command = '"{programs}/pg_dump" -Fc "{database}" > "$LASTGOOD_OUTPUT"'
output = "backups/shop-{{date}}.dump"
keep = {{ daily = 7, weekly = 4, monthly = 12 }}
keep_outputs = 2
"""


def nights(root, config, endpoint, switch, database):
    """In a process that is safe to fork. Returns the number of kills that landed."""
    site, chance, kills = Site(root), random.Random(1), 0
    site.write(".env", s3.env_file(endpoint))
    site.configure(config).at("2027-02-28T12:00Z").tick()

    def night():
        site.tick()
        mirroring.catch_up(site.project)

    for number in range(NIGHTS):
        site.at(f"{date.fromordinal(FIRST.toordinal() + number)}T02:00Z")
        Postgres.execute(None, f"INSERT INTO orders VALUES ({ROWS + number + 1}, md5('{number}'))", database)
        switch.unlink(missing_ok=True)
        if number in OUTAGE:
            switch.touch()
        if number % 3 == 0:
            at = chance.randrange(90)
            kills += len(stop(site, night, at)) > at
        site.skip(minutes=1)
        night()
        [status] = health.status(site.project)
        assert status.state(site.now) == ("uncopied" if number in OUTAGE else "succeeded"), status
    return kills


@pytest.mark.slow
def test_a_dump_from_a_lost_machine_loads(tmp_path, postgres, bucket, front):
    from pyrage import x25519

    shop, key = postgres.create(), x25519.Identity.generate()
    postgres.execute(f"CREATE TABLE orders AS SELECT n, md5(n::text) FROM generate_series(1, {ROWS}) n", shop)
    config = CONFIG.format(url=bucket.url, recipient=key.to_public(), programs=programs(), database=shop)
    switch = tmp_path / "outage"
    front.rule = lambda request: 503 if switch.exists() else None
    assert apart(nights, tmp_path / "old", config, front.endpoint, switch, shop) >= 15
    shutil.rmtree(tmp_path / "old")

    new = Site(tmp_path / "new")
    new.write(".env", s3.env_file(bucket.endpoint))
    new.write("lastgood.toml", f'timezone = "UTC"\n{config}')
    new.cli("recover", "--identity", new.write("key.txt", str(key)))
    days = sorted(version["slot"][5:10] for version in new.json("versions", "dump"))
    assert days == ["03-01", "03-31", "04-11", "04-18", *(f"04-{day}" for day in range(23, 30))]
    assert (sum("/archive/" in name for name in bucket.everything()), bucket.unfinished()) == (len(days), [])
    new.cli("verify")
    for day, rows in (("2027-04-29", ROWS + 60), ("2027-03-31", ROWS + 31)):
        new.cli("restore", "dump", "--date", day)
        empty = postgres.create()
        dump = new / f"backups/shop-{day}.dump"
        subprocess.run([programs() / "pg_restore", "--exit-on-error", "--dbname", empty, dump], check=True)
        assert postgres.execute("SELECT count(*) FROM orders", empty) == [(rows,)]
