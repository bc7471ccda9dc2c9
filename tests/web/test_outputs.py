import gzip
import io
import tarfile

import pytest

from lastgood.runner import archives
from lastgood.storage.ledger import versions


@pytest.fixture
def made(site, visit):
    """Have a job publish these bytes under this name, and return the page."""

    def made(name, content):
        site.configure(f'[jobs.a]\ncommand = "cp source $LASTGOOD_OUTPUT"\noutput = "{name}"\nretries = 0')
        (site / "source").write_bytes(content)
        assert site.run("a").status == "succeeded"
        return visit()

    return made


@pytest.fixture
def folder(site, visit):
    site.write("private.txt", "not an output")
    site.write(
        "fill.sh",
        """
        cd $LASTGOOD_OUTPUT
        mkdir sub && echo inside > 'sub/ż b.txt'
        ln -s "$OLDPWD/private.txt" link.txt && ln -s "$OLDPWD" up
        """,
    )
    site.configure('[jobs.a]\ncommand = "bash fill.sh"\noutput = "out/"')
    assert site.run("a").status == "succeeded"
    return visit()


def test_text_stays_text_and_the_download_is_exact(made):
    content = b"<script>alert(1)</script>\r\n"
    page = made("out.txt", content)
    assert "&lt;script&gt;alert(1)" in page.get("/versions/1").text
    response = page.get("/versions/1/download")
    assert response.data == content and response.mimetype == "application/octet-stream"
    assert response.headers["Content-Disposition"] == "attachment; filename=out.txt"
    page.get("/versions/1/raw", 404)


@pytest.mark.parametrize(
    ("name", "content", "shown"),
    [
        ("r.html", b"<html><body><b>hi</b></body></html>", "<b>hi</b>"),
        ("r.svg", b'<svg xmlns="http://www.w3.org/2000/svg"><text>hi</text></svg>', "<text>hi</text>"),
        ("r.md", b"# hi <script>x</script>\n", "<h1>hi &lt;script&gt;"),
    ],
)
def test_a_document_is_shown_only_in_a_sandbox(made, name, content, shown):
    page = made(name, content)
    frame = page.get("/versions/1").text
    assert '<iframe sandbox src="/versions/1/raw"' in frame and shown not in frame
    raw = page.get("/versions/1/raw")
    assert shown in raw.text
    assert raw.headers["Content-Security-Policy"].startswith("sandbox; default-src 'none'")


@pytest.mark.parametrize(
    "content",
    [
        "city,sum\nKöln,5\n".encode(),
        "city;sum\r\nKöln;5\r\n".encode("utf-8-sig"),
        "city\tsum\r\nKöln\t5\r\n".encode("utf-16"),
    ],
)
def test_a_table_is_shown_as_one_however_it_was_saved(made, content):
    assert "<td>Köln</td><td>5</td>" in made("t.csv", content).get("/versions/1").text


def test_a_large_packed_file_shows_its_start(made):
    page = made("dump.sql.gz", gzip.compress(b"INSERT 1;\n" * 100_000))
    response = page.get("/versions/1")
    assert "INSERT 1;" in response.text and "Only the start" in response.text and len(response.data) < 300_000


def test_a_binary_file_is_offered_for_download(made):
    assert "It is not text" in made("blob.bin", bytes(range(256))).read("/versions/1")


def test_a_secret_in_an_output_reaches_no_page(site, made):
    site.write(".env", "API_KEY=sk-very-secret-1")
    made("r.html", b"<html><body>\nold\n</body></html>")
    page = made("r.html", b"<html><body>\nsk-very-secret-1\n</body></html>")
    for url in ("/versions/2/raw", "/versions/2?text=1", "/versions/2/diff"):
        assert "***" in page.get(url).text and "very-secret" not in page.get(url).text


def test_a_folder_is_listed_and_its_files_open(folder):
    assert "sub/ż b.txt" in folder.read("/versions/1")
    assert "inside" in folder.read("/versions/1?file=sub/ż b.txt")
    assert folder.get("/versions/1/download?file=sub/ż b.txt").text == "inside\n"


def test_a_folder_downloads_as_a_tar_file_with_links_left_as_links(folder):
    data = folder.get("/versions/1/download").data
    with tarfile.open(fileobj=io.BytesIO(data)) as packed:
        assert packed.extractfile("out/sub/ż b.txt").read() == b"inside\n"
        assert packed.getmember("out/link.txt").issym()
    assert b"not an output" not in data


def test_no_path_leads_out_of_an_output(site, folder):
    outside = ["../../../web-token", "sub/../../../../web-token", site / "private.txt", "link.txt"]
    for name in [*outside, "up/private.txt", "..%2f..%2f..%2fweb-token", "sub/%00", "..", "x" * 5000]:
        for how in ("", "/raw", "/download"):
            folder.get(f"/versions/1{how}?file={name}", 404)
    for url in ("/static/../access.py", "/static/%2e%2e/access.py", "/versions/../web-token", "/versions/9"):
        folder.get(url, 404)


def test_a_rejected_output_is_shown_with_the_reason(site, visit):
    site.configure(
        """[jobs.a]\ncommand = 'echo "{broken" > $LASTGOOD_OUTPUT'\noutput = "o.json"\nretries = 0"""
    )
    site.run("a")
    page = visit()
    assert "/runs/1/rejected/1" in page.get("/runs/1").text
    shown = page.read("/runs/1/rejected/1")
    assert "{broken" in shown and "JSON" in shown
    assert page.get("/runs/1/rejected/1/download").text == "{broken\n"
    page.get("/runs/1/rejected/2", 404)


def test_diff_and_restore(site, made):
    made("o.txt", b"same\n-- one\n")
    page = made("o.txt", b"same\n++ two\n")
    diff = page.get("/versions/2/diff").text
    assert '<span class="removed">--- one</span><span class="added">+++ two</span>' in diff
    assert "No good version came before" in page.read("/versions/1/diff")
    assert '"added">+-- one' in page.get("/versions/1/diff?old=2").text
    assert "now holds version 1. To undo it, restore version 2." in page.post("/versions/1/restore")
    assert site.read("o.txt") == "same\n-- one\n"


def test_a_version_that_was_never_checked_is_validated_before_it_is_restored(site, made):
    site.write("o.json", "{broken by hand")
    page = made("o.json", b"{}")
    assert "not valid" in page.read("/versions/1")
    assert "is not valid" in page.post("/versions/1/restore")
    assert site.read("o.json") == "{}"


def test_a_damaged_version_is_not_restored_and_a_lost_one_says_so(site, made):
    made("o.txt", b"one\n")
    page = made("o.txt", b"two\n")
    archives.path(site.project, versions.get(site.project.ledger, 1)).unlink()
    assert "was not restored" in page.post("/versions/1/restore")
    assert site.read("o.txt") == "two\n"
    assert "no longer kept" in page.read("/versions/1", 404)
    assert "missing from the archive" in page.read("/versions/2/diff", 409)


def test_a_large_diff_is_cut_to_what_changed(made):
    def table(mark):
        rows = (f"{n}," + "same," * 30 + "x" * 500 + mark for n in range(1200))
        return "\n".join([",".join(["id", *(f"c{n}" for n in range(30)), "last"]), *rows]).encode()

    made("o.csv", table("old"))
    page = made("o.csv", table("new")).get("/versions/2/diff").text
    assert "1,200 changed" in page and "Not shown: 20 columns. Only the first 1,000 are shown." in page
    assert f"<del>…{'x' * 40}old</del> <ins>…{'x' * 40}new</ins>" in page


def test_a_long_line_is_shown_where_it_differs(made):
    made("o.txt", b"x" * 5000 + b"old")
    page = made("o.txt", b"x" * 5000 + b"new").read("/versions/2/diff")
    assert f"-…{'x' * 40}old+…{'x' * 40}new" in page
