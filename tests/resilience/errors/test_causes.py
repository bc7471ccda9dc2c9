"""The message says why, wherever the tool put that. dbt_stdout.jsonl is captured from dbt 1.9 on DuckDB."""

from pathlib import Path

import pytest

from lastgood.resilience.errors.classify import classify_exit, classify_http
from lastgood.resilience.errors.tar import changed_files
from lastgood.resilience.errors.verdict import UserRule
from tests.support.replay_server import load_cases

DBT = load_cases(Path(__file__).with_name("dbt_stdout.jsonl"))
SKEWED = "The difference between the request time and the current time is too large."
DENIED = "me@box: Permission denied (publickey)."
CHANGED = "tar: site/app.log: file changed as we read it"


@pytest.mark.parametrize("case", DBT, ids=lambda case: case["id"])
@pytest.mark.parametrize("stderr", ["", "a.py:1: UserWarning: old", "make: *** [Makefile:2: all] Error 1"])
def test_dbts_cause_is_quoted_from_stdout(case, stderr):
    verdict = classify_exit(case["exit_code"], stderr, stdout=case["stdout"])
    assert verdict.message == f"exit status {case['exit_code']}: {case['cause']}"


@pytest.mark.parametrize("place", ["stdout", "staged"])
@pytest.mark.parametrize(
    "said",
    [
        "Invalid API key · Fix external API key",
        "Credit balance is too low",
        "cp: Permission denied",
        '[ERROR] API Error: 401 {"type":"error","message":"Invalid key"}',
        "HTTP 429: try again in 9000s",
        '{"type":"result","is_error":true,"result":"Invalid API key"}',
    ],
)
def test_ordinary_output_is_quoted_and_decides_nothing(place, said):
    verdict = classify_exit(1, "", **{place: said + "\n"})
    assert (verdict.kind, verdict.reason, verdict.retry_after) == ("transient", "unknown", None)
    assert verdict.message == f"exit status 1: {said}"


def test_a_rule_of_the_users_own_may_decide_by_the_quoted_error():
    rules = [UserRule("invalid api key", "fatal", "Invalid API key")]
    assert classify_exit(1, "", rules, stdout="Invalid API key").kind == "fatal"


@pytest.mark.parametrize("place", ["stdout", "staged"])
@pytest.mark.parametrize(
    "data",
    [
        "id,state\n7,failed\n",
        "7,failed",
        "id\tstate\n7\tfailed\n",
        '{"a": 1}\n{"error": "x"}\n',
        "\x1f\0\0 error",
    ],
)
def test_data_is_not_quoted(place, data):
    assert classify_exit(1, "", **{place: data}).message == "exit status 1"


def test_an_error_on_stderr_comes_first_and_a_plain_last_line_comes_last():
    assert classify_exit(1, "error: odd", stdout="Error: other").message == "exit status 1: error: odd"
    said = classify_exit(1, "", stdout="Error: survived\n" + "copied\n" * 30 + "No rows today\n").message
    assert said == 'exit status 1: its last line was "No rows today"'


@pytest.mark.parametrize(
    ("cause", "closing", "reason"),
    [
        ("pg_dump: error: FATAL: password authentication failed", "Pg_dump failed, exiting...", "auth"),
        ("curl: (6) Could not resolve host: box", "[02:00:01] Copy to S3 failed, exiting", "network"),
        ("the bucket has no such prefix", "failed, exiting", "unknown"),
        (
            "tar: x: Cannot open: Permission denied",
            "tar: Exiting with failure status due to previous errors",
            "permission",
        ),
        ("gzip: stdout: No space left on device", "mysqldump: Got errno 32 on write", "disk_full"),
        ("find: '/x': Permission denied", "error: the export is incomplete", "unknown"),
        ("find: '/x': Permission denied", "Error: no rows today, exiting", "unknown"),
    ],
)
def test_a_closing_line_does_not_hide_the_cause(cause, closing, reason):
    verdict = classify_exit(1, f"starting\n{cause}\n{closing}\n")
    assert (verdict.reason, verdict.message) == (reason, f"exit status 1: {cause} ({closing})")


@pytest.mark.parametrize(
    ("stderr", "reason", "words"),
    [
        (f"RequestTimeTooSkewed: {SKEWED}\n\tstatus code: 403, request id: A, host id: B=", "clock", SKEWED),
        (
            f"An error occurred (RequestTimeTooSkewed) when calling the PutObject operation: {SKEWED}",
            "clock",
            SKEWED,
        ),
        (
            "An error occurred (SignatureDoesNotMatch) when calling the GetCallerIdentity operation: "
            "Signature expired: 20151221T200419Z is now earlier than 20151221T201450Z",
            "clock",
            "Signature expired",
        ),
        ("AccessDenied: Access Denied status code: 403, request id: A", "auth", "Access Denied"),
        (
            "Bucket is closed (Service: Amazon S3; Status Code: 403; Request ID: A)",
            "auth",
            "Bucket is closed",
        ),
        ("upload of the invoices failed: HTTP 503", "overloaded", "upload of the invoices"),
        (
            f"sign_and_send_pubkey: signing failed: agent refused operation\n{DENIED}",
            "network",
            "agent refused",
        ),
        (
            'sign_and_send_pubkey: signing failed for RSA "k" from agent: communication with agent failed\r\n'
            f"{DENIED}\r\nfatal: Could not read from remote repository.\n\n"
            "Please make sure you have the correct access rights\nand the repository exists.",
            "network",
            "communication with agent",
        ),
        (DENIED, "auth", DENIED),
        ("mysqldump: Got errno 28 on write", "disk_full", "errno 28"),
        ("Code: 241. DB::Exception: Query memory limit exceeded: would use 12.11 MiB", "too_costly", "12.11"),
        (
            "Code: 241. DB::Exception: Memory limit (for query) exceeded: would use 9 GiB",
            "too_costly",
            "9 GiB",
        ),
        ("Code: 241. DB::Exception: Memory limit (for user) exceeded", "overloaded", "for user"),
        ("Code: 241. DB::Exception: Memory limit (total) exceeded", "overloaded", "total"),
        (
            """403  {"errors":["Request blocked: parameter 'reasoning' is not allowed"]}""",
            "bad_request",
            "'reasoning'",
        ),
    ],
)
def test_a_real_failure_gets_its_reason_and_keeps_its_words(stderr, reason, words):
    verdict = classify_exit(1, stderr)
    assert (verdict.reason, words in verdict.message) == (reason, True), verdict


def test_clock_skew_in_an_answer_is_tried_again():
    body = f"<?xml?><Error><Code>RequestTimeTooSkewed</Code><Message>{SKEWED}</Message></Error>"
    assert classify_http(403, {}, body).kind == "transient"


@pytest.mark.parametrize(
    ("status", "stderr", "only_changed"),
    [
        (
            1,
            f"tar: Removing leading `/' from member names\n{CHANGED}\nsite/error.log\ntar: s: socket ignored",
            True,
        ),
        (2, f"{CHANGED}\ntar: x: Cannot open: Permission denied", False),
        (1, f"{CHANGED}\ngzip: stdout: No space left on device", False),
        (1, f"{CHANGED}\nupload failed", False),
        (1, "", False),
    ],
)
def test_a_changed_file_excuses_only_tars_own_status(status, stderr, only_changed):
    assert bool(changed_files(status, stderr)) == only_changed
