import os

import pytest

from lastgood.config.load import load
from lastgood.daemon.reload import Watcher
from lastgood.errors import UsageError

JOBS = """
    [jobs.uses]
    command = 'echo "it is $WORD" >&2; exit 64'
    env.WORD = "${file:secrets/word}"
    [jobs.other]
    command = "true"
"""


@pytest.mark.parametrize("saved", [b"open sesame", b"open sesame\n", b"\xef\xbb\xbfopen sesame\r\n"])
def test_a_file_gives_its_text_without_the_line_break(site, saved):
    site.write("secrets/word", "").write_bytes(saved)
    assert load(site.write("lastgood.toml", JOBS)).jobs["uses"].env == {"WORD": "open sesame"}


def test_it_is_masked_under_any_name(site):
    site.write("secrets/word", "sesame\n")
    assert "it is ***" in site.configure(JOBS).run("uses").error.message
    stored = [file.read_bytes() for file in (site / ".lastgood").rglob("*") if file.is_file()]
    assert not any(b"sesame" in content for content in stored)


def test_a_mistake_does_not_quote_it(site):
    site.write("word", "sesame")
    with pytest.raises(UsageError, match=r"'\*\*\*' is not a duration"):
        load(site.write("lastgood.toml", 'jobs.a = { command = "true", timeout = "${file:word}" }'))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda path: None, "cannot be read: No such file"),
        (lambda path: path.write_text("\n"), "is empty"),
        (lambda path: path.write_bytes(b"\xff\xfe"), "is not UTF-8"),
        (lambda path: path.write_text("x" * 200_000), "is over the limit"),
        (os.mkfifo, "is not a plain file"),
    ],
)
def test_a_file_that_cannot_be_used_stops_only_what_uses_it(site, make, words):
    (site / "secrets").mkdir()
    make(site / "secrets/word")
    site.configure(JOBS)
    assert f"needs the file {site / 'secrets/word'}, which {words}" in site.run("uses").error.message
    assert site.run("other").status == "succeeded"


def test_its_path_may_hold_a_variable_and_its_text_is_not_expanded(site):
    site.write("keys/pg", "a${HOME}b")
    site.write(".env", "KEYS=keys")
    toml = 'jobs.a = { command = "true", env = { A = "<${file:${KEYS}/pg}>", B = "${file:-none}" } }'
    assert load(site.write("lastgood.toml", toml)).jobs["a"].env == {"A": "<a${HOME}b>", "B": "none"}


def test_a_reload_follows_a_secret_that_arrives_and_is_rotated(site):
    config, watcher = load(site.write("lastgood.toml", JOBS)), Watcher()
    watcher.look(config)
    for word in ("first", "second"):
        site.write("secrets/word", word)
        config = watcher.look(config)
        assert (config.jobs["uses"].env, config.unusable) == ({"WORD": word}, {})


def test_shell_text_is_left_as_typed_and_so_cannot_read_a_file(site):
    toml = """jobs.a = { command = "true", skip_if = 'grep -q "${LASTGOOD_DATE}" days' }"""
    assert "${LASTGOOD_DATE}" in load(site.write("lastgood.toml", toml)).jobs["a"].skip_if
    with pytest.raises(UsageError, match=r"jobs\.a\.command: .* in env"):
        load(site.write("lastgood.toml", 'jobs.a.command = "login ${file:/run/secrets/key}"'))
