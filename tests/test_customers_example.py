"""examples/customers, from the installed command and against a real mail server."""

import shutil
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

from tests.support.receivers import Smtp
from tests.support.site import until

EXAMPLE = Path(__file__).parents[1] / "examples/customers"


def test_each_customer_gets_exactly_their_own_report_once(site):
    shutil.copytree(EXAMPLE, site.root, dirs_exist_ok=True)
    site.write("lastgood.toml", 'timezone = "UTC"\n' + site.read("lastgood.toml"))
    customers = site.read("customers.csv")
    with Smtp() as smtp, closing(sqlite3.connect(site / "shop.db", isolation_level=None)) as shop:
        shop.executescript(site.read("shop.sql"))
        site.env["MAIL_URL"] = smtp.url + "&to=ops@example.org"
        day = date.fromisoformat(site.json("run", "revenue:7", "--trial")[0]["date"])
        site.cli("run", "revenue:7", "--date", day - timedelta(7))
        shop.execute("UPDATE orders SET amount = amount * 100 WHERE customer = 7 AND day = ?", [str(day)])
        site.write("customers.csv", customers.replace("customer3@example.org", "customer3"))

        said = site.cli("run", "revenue", status=1).stdout
        assert "38 of 40; 3 failed" in said and "7 is held" in said
        until(lambda: len(smtp.mails) >= 39)

        shop.execute("UPDATE orders SET amount = amount / 100 WHERE customer = 7 AND day = ?", [str(day)])
        site.write("customers.csv", customers)
        assert "40 of 40" in site.cli("run", "--failed").stdout
        site.cli("status")
        until(lambda: len(smtp.mails) >= 41)

    mails = sorted(
        (to, [part.get_payload(decode=True) for part in mail.iter_attachments()]) for to, mail in smtp.mails
    )
    expected = [
        ([f"customer{n}@example.org"], [(site / f"reports/{n}/{day}.csv").read_bytes()]) for n in range(1, 41)
    ]
    assert mails == sorted([*expected, (["ops@example.org"], [])])
    assert len({report for _, (report,) in expected}) == 40
