"""Failures of ordinary jobs, where the costly mistake is to give up on one that would have passed."""

import ftplib
import smtplib
from pathlib import Path

import pytest

from lastgood.resilience.errors.classify import classify, classify_exit, classify_http
from lastgood.resilience.errors.verdict import Fatal, Transient
from tests.support.replay_server import load_cases

CASES = load_cases(Path(__file__).with_name("job_failures.jsonl"))
MISJUDGED = {"pg_dump-4", "pip-2"}


def test_only_the_known_cases_are_misjudged():
    verdicts = {case["id"]: classify_exit(case["exit_code"], case["text"]) for case in CASES}
    assert {case["id"] for case in CASES if verdicts[case["id"]].kind != case["expect"]} == MISJUDGED


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        (smtplib.SMTPAuthenticationError(454, b"Try later"), "server"),
        (smtplib.SMTPAuthenticationError(535, b"Bad login"), "auth"),
        (smtplib.SMTPRecipientsRefused({"a@example.test": (550, b"5.1.1 User unknown")}), "bad_request"),
        (ftplib.error_temp("451 Local error"), "server"),
        (ftplib.error_perm("550 Failed to open file."), "unknown"),
    ],
)
def test_a_mail_or_ftp_reply_is_not_an_http_status(error, reason):
    assert classify(error).reason == reason


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (429, "You have used up your requests for this minute"),
        (429, "You have exhausted your rate limit"),
        (429, "You have sent more than 40000 tokens in the last minute"),
        (429, "No slots available for your account"),
        (503, "Service temporarily unavailable in your region"),
        (500, "Error fetching chat template from hub: timed out"),
        (400, "The model did not return a valid tool call"),
    ],
)
def test_words_near_those_of_a_lasting_fault_do_not_end_the_run(status, message):
    assert classify_http(status, {}, {"error": {"message": message}}).kind == "transient"


@pytest.mark.parametrize(
    ("failure", "rule"),
    [
        (Transient("not yet"), "the job raised lastgood.Transient"),
        (Fatal("no"), "the job raised lastgood.Fatal"),
        (Transient("timed out", reason="timeout"), "the job's timeout"),
        (Transient("nothing written", reason="no_output"), "a job must write its output"),
        (Fatal("no items", reason="bad_input"), "bad input check"),
    ],
)
def test_a_raised_failure_names_what_decided(failure, rule):
    assert classify(failure).rule == rule
