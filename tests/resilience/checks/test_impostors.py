import gzip
import json

import pytest

from lastgood.resilience.checks.impostors import likeness
from lastgood.resilience.checks.validate import Invalid, Rules, validate

BRIEF = "# Brief\n" + "".join(f"- news item {n} of today\n" for n in range(40))
TRACEBACK = (
    "Traceback (most recent call last):\n" + '  File "a.py", line 1\n    f()\n' * 400 + "KeyError: 'a'\n"
)
PAGE = "<!DOCTYPE html>\n<html><head><title>{}</title></head><body><p>Words</p></body></html>"


@pytest.fixture
def saved(tmp_path):
    def saved(name, text, encoding="utf-8"):
        content = text.encode(encoding)
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return tmp_path / name

    return saved


SUSPECT = {
    "an error message": [
        "API Error: Rate limit reached\n",
        'API Error: 529 {"type":"error","error":{"type":"overloaded_error"}}',
        "\x1b[31mError:\x1b[0m model not found",
        "Invalid API key · Please run /login",
        "Credit balance is too low",
        "You\u2019ve hit your limit · resets 3am",
        "Daily usage limit reached|1767225600",
        "Execution error",
        "502 Bad Gateway",
        "404: Not Found",
        "error code: 1020",
        "curl: (6) Could not resolve host: example.com",
        "bash: line 1: report: command not found",
        "cat: in.txt: No such file or directory",
        "psql: error: connection to server failed\n\tIs the server running?",
        "ERROR 1045 (28000): Access denied for user 'a'",
        TRACEBACK,
    ],
    "a refusal": [
        "I'm sorry, but I can't help with that.",
        "I cannot provide a summary of this.\n\n" + "Here is why. " * 9000,
        "As an AI language model, I don't have access to today's news.",
        "Unfortunately, I was unable to access the file.",
    ],
    "a server's error": [
        '{"error":"unauthorized"}',
        '{"type": "error", "error": {"message": "Overloaded"}, "request_id": "r1"}',
        '{"message": "Bad credentials", "documentation_url": "x"}',
        '{"detail": "Not Found"}',
        '{"ok": false, "description": "x"}',
        '{"data": null, "errors": [{"message": "x"}]}',
        '{"status": 503, "title": "Later"}',
        '[{"errorCode": "INVALID_SESSION_ID", "message": "x"}]',
        json.dumps({"error": {"trace": "x" * 100_000}}),
        '<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code></Error>',
    ],
    "an error page": [PAGE.format(title) for title in ("404 Not Found", "Just a moment...", "Sign in")],
    "a web page": [PAGE.format("Welcome")],
    "it ends in an error message": [BRIEF + "API Error: Connection error.\n", BRIEF * 200 + TRACEBACK],
}


@pytest.mark.parametrize("kind", SUSPECT)
@pytest.mark.parametrize(
    ("name", "encoding"), [("a.md", "utf-8"), ("a.txt", "utf-16"), ("a.gz", "utf-8-sig")]
)
def test_what_may_be_an_error_is_named(saved, kind, name, encoding):
    for text in SUSPECT[kind]:
        found = likeness(saved(name, text.replace("\n", "\r\n"), encoding))
        assert found and found.kind == kind, text[:100]


def test_the_sentence_quotes_the_output(saved):
    said = likeness(saved("brief.md", "API Error: Rate limit reached\n")).sentence
    assert said == 'the output looks like an error message: "API Error: Rate limit reached"'


ORDINARY = [
    ("a.md", BRIEF),
    ("a.md", "# Errors last night\n\nError: disk full, on two hosts\n\nBoth are mended.\n"),
    ("a.md", "It failed so:\n\n```\n" + TRACEBACK + "```\n"),
    ("a.md", "Error rates fell by a third."),
    ("a.md", "No request timed out, and no quota exceeded."),
    ("a.md", "I can't help but notice that sales rose."),
    ("a.md", "I could not find anything new today."),
    ("a.txt", "Mean error: 0.3\n"),
    ("a.txt", "Rows: 12\nError: none\n"),
    ("a.txt", "Error: 0.03\n"),
    ("a.txt", "404 orders\n"),
    ("a.txt", "ERROR: one\nretrying\n" * 40 + "ERROR: two\n"),
    ("a.txt", "2027-03-01 02:00:00 ERROR: disk full\n"),
    ("a.log", "ERROR: disk full\n"),
    ("a.csv", "error,count\ntimeout,3\n"),
    ("a.json", '{"error": null, "status": "ok"}'),
    ("a.json", '{"errors": 3, "timestamp": 17}'),
    ("a.json", '{"errors": ["x"], "checked": 120}'),
    ("a.json", '{"message": "Good morning"}'),
    ("a.html", PAGE.format("Error budget")),
    ("a.html", PAGE.format("500 best customers")),
    ("a.bin", "\0\1\nError: x"),
    ("a.txt", ""),
]


def test_a_log_a_report_of_errors_and_prose_about_them_are_ordinary(saved, tmp_path):
    for name, text in ORDINARY:
        assert likeness(saved(name, text)) is None, text[:100]
    assert likeness(tmp_path) is None


def test_a_page_that_closes_every_element_but_itself_may_be_cut(saved):
    page = saved("a.html", PAGE.format("Sales").removesuffix("</body></html>"))
    assert "cut short" in likeness(page).sentence


FAILURE = "Code: 241. DB::Exception: Memory limit exceeded, would use 9 GiB. (MEMORY_LIMIT_EXCEEDED)"
RECORDS = '{"n": 1}\n' * 9
REFUSED = [
    ("hosts", PAGE.format("404 Not Found")),
    ("a.txt", PAGE.format("example.com | 502: Bad gateway")),
    ("a.sql", PAGE.format("Welcome")),
    ("a.sql", "pg_dump: error: connection to server failed\n"),
    ("a.sql", '{"error": "unauthorized"}'),
    ("a.sql", "INSERT INTO t VALUES (1);\nmysqldump: Error 2013: Lost connection\n"),
    ("a.csv", "API Error: Rate limit reached\n"),
    ("a.csv", "Too Many Requests\n"),
    ("a.csv", "a\n" + "1\n" * 9 + FAILURE),
    ("a.csv", "a,b\n" + "1,2\n" * 9 + FAILURE + "\n"),
    ("a.csv.gz", "a\n" + "1\n" * 99_999 + "ERROR:  canceling statement\nCONTEXT:  COPY t\n"),
    ("a.txt", "a\tb\n" + "1\t2\n" * 9 + TRACEBACK),
    ("a.native", f"\0\1\r\n__exception__\r\ntag\r\n{FAILURE}\n90 tag\r\n__exception__\r\n"),
    ("a.jsonl", RECORDS + json.dumps({"exception": FAILURE})),
    ("a.jsonl", RECORDS + '{"error": {"message": "timeout"}}\n'),
    ("a.jsonl", "[1]\n" + json.dumps([FAILURE])),
    ("a.json", json.dumps({"meta": [], "data": [{"n": 1}], "exception": FAILURE}, indent=1)),
    ("a.json", json.dumps([{"n": 1}, {"exception": FAILURE}])),
    ("a.xml", f"<result><data/><exception>{FAILURE}</exception>\n</result>\n"),
]


def test_what_cannot_be_the_promised_format_is_invalid(saved):
    for name, text in REFUSED:
        with pytest.raises(Invalid, match=r"error|web page"):
            validate(saved(name, text))


KEPT = [
    ("a.xls", PAGE.format("Sales")),
    ("a.html", PAGE.format("404 Not Found")),
    ("a.md", "API Error: Rate limit reached\n"),
    ("a.log", "1\n" * 9 + FAILURE),
    ("a.txt", "10:00\tINFO\tworking\n" * 9 + TRACEBACK),
    ("a.txt", "Last night's one failure was this\n" + FAILURE),
    ("a.csv", "exception\nnone\n" + FAILURE),
    ("a.csv", f'id,stack\n1,"in query\n{FAILURE}"\n'),
    (
        "a.jsonl",
        json.dumps({"query": "a", "exception": ""}) + "\n" + json.dumps({"query": "b", "exception": FAILURE}),
    ),
    ("a.jsonl", (json.dumps({"exception": FAILURE}) + "\n") * 2),
    ("a.jsonl", (RECORDS + '{"error": "timeout"}\n') * 2),
    ("a.json", json.dumps({"meta": [], "data": [{"n": 1}, {"n": 2, "exception": FAILURE}]})),
]


def test_what_only_history_can_tell_is_valid(saved):
    for name, text in KEPT + ORDINARY[:-1]:
        assert validate(saved(name, text)).size, text[:100]
    assert validate(saved("a.txt", PAGE.format("404 Not Found")), Rules(format="text")).size
