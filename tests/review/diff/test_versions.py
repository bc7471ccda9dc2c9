"""Which versions are compared, and what the command and a notice say of them."""

import pytest

from lastgood import operations
from lastgood.errors import Refused
from lastgood.jobs.report import results
from lastgood.notify import message
from lastgood.notify.telegram import views
from lastgood.review.diff import notice, pairs
from lastgood.review.diff.compare import compare
from lastgood.runner import archives, holds
from lastgood.series import Series
from lastgood.storage.ledger import versions

JOB = """
[jobs.a]
schedule = "0 2 * * *"
date_offset = -1
command = "cp next $LASTGOOD_OUTPUT"
output = "out.csv"
"""
HELD = JOB + 'approval = "publish"'


def night(site, day, text=None):
    site.write("next", text or f"id,day\n1,{day}\n")
    return site.run("a", f"2026-12-{day}")


def chosen(site, **wanted):
    return [version.id for version in pairs.pair(site.project, Series("a"), **wanted)]


def test_the_default_is_the_night_before_also_for_a_rerun_and_a_backfill(site):
    site.configure(JOB)
    for day in (10, 20, 21, 21, 15):
        night(site, day)
    assert chosen(site) == [2, 4]
    assert chosen(site, new=5) == [1, 5]
    assert chosen(site, new=2) == [5, 2]
    with pytest.raises(Refused, match=r"no good version before 2026-12-10 \(version 1\)"):
        chosen(site, new=1)
    night(site.configure(HELD), 12)
    assert chosen(site) == [1, 6]


def test_a_rerun_of_the_only_night_is_compared_with_its_first_try(site):
    night(site.configure(JOB), 20)
    night(site, 20, "id,day\n2,20\n")
    assert chosen(site) == [1, 2]


def test_after_a_restore_a_held_night_is_compared_with_what_readers_have(site):
    night(site.configure(JOB), 19)
    night(site, 20)
    operations.restore(site.project, "a", 1)
    night(site.configure(HELD), 21)
    assert chosen(site) == [1, 3]


def test_diff_shows_what_approval_would_do_to_an_edit(site):
    site.write("out.txt", "old")
    site.configure(
        '[jobs.a]\ncommand = "echo new > $LASTGOOD_OUTPUT; echo edit > out.txt"\noutput = "out.txt"'
    )
    assert site.run("a").status == "held"
    part = next(parts := compare(site.project, *pairs.pair(site.project, Series("a"))))
    assert [line.text for line in part.lines][1:] == ["-edit", "+new"] and not list(parts)


def test_the_command_prints_a_table_or_a_line_a_row(site):
    site.write(".env", "API_KEY=sk-very-secret-1")
    site.configure(JOB + 'validate.unique = ["name"]')
    night(site, 19, "id,name,n\n1,ann,5\n2,bob,6\n")
    night(site, 20, "id,name,n\n1,ann,50\n3,cy,sk-very-secret-1\n")
    assert site.cli("diff", "a", "--date", "2026-12-20").stdout.splitlines() == [
        "a: 2026-12-19 (version 1) → 2026-12-20 (version 2)",
        "1 changed, 1 added, 1 removed",
        "Matched by name. Changed: n in 1 row.",
        "   id  name  n",
        "~  1   ann   5 → 50",
        "-  2   bob   6",
        "+  3   cy    ***",
    ]
    ann = {"id": "1", "name": "ann", "n": "5"}
    assert site.json("diff", "a") == [
        {"change": "changed", "key": {"name": "ann"}, "old": ann, "new": ann | {"n": "50"}},
        {
            "change": "removed",
            "key": {"name": "bob"},
            "old": {"id": "2", "name": "bob", "n": "6"},
            "new": None,
        },
        {"change": "added", "key": {"name": "cy"}, "old": None, "new": {"id": "3", "name": "cy", "n": "***"}},
    ]


def test_columns_line_up_below_wide_characters(site):
    site.configure(JOB)
    night(site, 19, "id,name,n\n1,ann,5\n")
    night(site, 20, "id,name,n\n1,ann,5\n2,東京都,6\n")
    assert site.cli("diff", "a").stdout.splitlines()[-2:] == ["   id  name    n", "+  2   東京都  6"]


def test_json_names_the_file_of_each_change_in_a_folder(site):
    site.configure('[jobs.a]\ncommand = "cp a.json b.txt $LASTGOOD_OUTPUT"\noutput = "out/"')
    for word in ("old", "new"):
        site.write("a.json", f'{{"word": "{word}"}}')
        site.write("b.txt", "same\n" + "more\n" * (word == "new"))
        site.run("a")
    assert site.json("diff", "a") == [
        {"change": "changed", "key": "a.json", "old": 15, "new": 15},
        {"change": "changed", "key": "b.txt", "old": 5, "new": 10},
        {"change": "changed", "key": "$.word", "old": "old", "new": "new", "file": "a.json"},
        {"change": "added", "key": 2, "old": None, "new": "more", "file": "b.txt"},
    ]
    assert notice.summary(site.project, versions.get(site.project.ledger, 2)).endswith(": 2 files changed.")


def test_a_report_is_compared_by_its_results_once_both_versions_have_them(site):
    site.configure(JOB.replace("out.csv", "out.txt"))
    both = [versions.get(site.project.ledger, night(site, day).version) for day in (19, 20)]
    for version, said in zip(both, ("1 line added, 1 removed", "Regions: 1 changed"), strict=True):
        path = archives.results_path(site.project, version)
        path.parent.mkdir(parents=True, exist_ok=True)
        total, regions = results.Heading("1", "", ("n",)), results.Heading("Regions", "", ("region", "n"))
        results.write(path, [(total, [[1]]), (regions, [["N", 1], ["S", version.id]])])
        assert notice.summary(site.project, both[1]) == f"Against 2026-12-19 (version 1): {said}."


def test_a_decisions_notice_says_what_changed_or_at_least_how_much(site, monkeypatch):
    first = night(site.configure(JOB), 19)
    assert notice.summary(site.project, versions.get(site.project.ledger, first.version)) is None
    night(site.configure(HELD), 20, "id,day,tax\n1,19,0\n2,20,0\n")
    [asked] = holds.waiting(site.project)
    said = "Against 2026-12-19 (version 1): 1 added; column `tax` is new."
    assert said in views.decision(site.project, asked).text
    assert message.changes(site.project, asked) == said
    monkeypatch.setattr(notice, "SECONDS", 0)
    assert "2 records instead of 1; the content was not compared" in message.changes(site.project, asked)
