import gzip
import shutil
from pathlib import Path

from lastgood import operations
from lastgood.runner import archives, holds
from lastgood.series import Series
from lastgood.storage.ledger import versions

EXAMPLES = Path(__file__).parents[1] / "examples"


def example(site, name):
    shutil.copytree(EXAMPLES / name, site.root, dirs_exist_ok=True)
    return site.configure(site.read("lastgood.toml")) if site.file.exists() else site


def test_a_crontab_is_taken_over(site):
    example(site, "crontab").env["HOME"] = str(site.root)
    said = site.cli("init", "--crontab", "crontab").stdout
    for words in (
        "MAILTO",
        "@reboot",
        'output = "shop/orders.csv"',
        "shop-{date}.sql.gz",
        "switch the old lines off",
    ):
        assert words in said
    assert site.json("next", "mail", "--from", "2027-03-01", "-n", 1)[0]["at"] == "2027-03-07T08:00:00+01:00"
    ran = site.json("run", "--all")
    assert [run["job"] for run in ran] == ["dump", "cp", "export", "mail", "find", "date", "export-2"]
    assert b"INSERT" in gzip.decompress(next((site / "shop/backups").glob("shop-2*.sql.gz")).read_bytes())
    assert (site / "shop/mirror/note.txt").exists()
    assert site.read("shop/orders.csv").startswith("order,total\n")
    assert (
        site.read("shop/sent.txt")
        == "Subject: Week at Corner shop\nTo: owner@example.com\nHello,\nsales are up 5%.\n"
    )


def test_a_memory_file_survives_truncation_kills_and_hand_edits(site):
    expected = example(site, "memory").read("MEMORY.md")
    for trouble in ("none", "truncate", "die"):
        site.write("MEMORY.md", expected := f"{expected}- By hand, before {trouble}.\n")
        site.write("trouble", trouble)
        run = site.skip(days=1).run("memory")
        assert (run.status, run.attempts) == ("succeeded", 1 if trouble == "none" else 2)
        expected += "- A new lesson.\n"
        assert site.read("MEMORY.md") == expected
    rolled_back = [
        one for one in versions.listing(site.project.ledger, Series("memory")) if one.origin == "rolled_back"
    ]
    assert [archives.path(site.project, one).read_text().count("\n") for one in rolled_back] == [3, 0]
    site.write("trouble", "forget")
    assert (site.skip(days=1).run("memory").status, site.read("MEMORY.md")) == ("held", expected)
    operations.decide(site.project, holds.waiting(site.project)[0].id, True, "ann")
    assert site.work().read("MEMORY.md") == "# Memory\n"


def test_a_folder_is_published_whole_or_not_at_all(site):
    def files():
        return {path.name: path.read_text() for path in (site / "exports").iterdir()}

    example(site, "exports").write("exports/mine.txt", "was here first")
    first = site.run("exports")
    good = files()
    assert sorted(good) == ["orders.csv", "products.csv"]
    site.write("trouble", "")
    assert "orders.csv" in site.run("exports").error.message
    assert files() == good
    (site / "trouble").unlink()
    site.run("exports")
    new, old, found = (
        archives.path(site.project, one) for one in versions.listing(site.project.ledger, Series("exports"))
    )
    assert (new / "products.csv").samefile(old / "products.csv")
    assert (found / "mine.txt").read_text() == "was here first"
    assert (operations.restore(site.project, "exports").version.id, files()) == (first.version, good)
    (new / "orders.csv").unlink()
    assert [one.status for one in operations.verify(site.project, "exports")] == ["changed", "ok", "ok"]
