from lastgood.review import diff
from lastgood.series import Series


def lines(site):
    return list(diff.diff(site.project, *diff.pair(site.project, Series("a"))))


def test_diff_shows_what_approval_would_do_to_an_edit(site):
    site.write("out.txt", "old")
    site.configure(
        '[jobs.a]\ncommand = "echo new > $LASTGOOD_OUTPUT; echo edit > out.txt"\noutput = "out.txt"'
    )
    assert site.run("a").status == "held"
    assert lines(site)[-2:] == ["-edit", "+new"]


def test_diff_compares_the_last_two_and_looks_inside_gzip(site):
    site.configure('[jobs.a]\ncommand = "gzip < next > $LASTGOOD_OUTPUT"\noutput = "out.txt.gz"')
    for text in ("same\nold\n", "same\nnew\n"):
        site.write("next", text)
        site.run("a")
    assert lines(site)[3:] == [" same", "-old", "+new"]


def test_a_folders_diff_names_only_the_files_that_changed(site):
    site.configure('[jobs.a]\ncommand = "cp orders.txt products.txt $LASTGOOD_OUTPUT"\noutput = "out/"')
    site.write("products.txt", "same")
    for text in ("old", "new"):
        site.write("orders.txt", text)
        site.run("a")
    changes = "\n".join(lines(site))
    assert ("orders.txt" in changes, "products.txt" in changes) == (True, False)
