"""Errors that arrive as text: the end of a command's stderr, or something pasted."""

import subprocess
import sys

import pytest

from lastgood.resilience.errors.classify import classify, classify_exit
from tests.support.model_server import ModelServer, error

STDERR = {
    "network": [
        "curl: (6) Could not resolve host: api.example.test",
        "curl: (7) Failed to connect to db port 443 after 2 ms: Couldn't connect to server",
        'pg_dump: error: connection to server at "db" (10.0.0.1), port 5432 failed: Connection refused\n'
        "\tIs the server running on that host and accepting TCP/IP connections?",
        "ERROR 2013 (HY000): Lost connection to MySQL server during query",
        "ssh: connect to host box port 22: No route to host\n"
        "rsync: connection unexpectedly closed (0 bytes)\n"
        "rsync error: unexplained error (code 255) at io.c(232)",
        "fatal: unable to access 'https://git.example.test/x/': Could not resolve host: git.example.test",
        "Error: connect ECONNREFUSED 10.0.0.1:5432\n    at TCPConnectWrap.afterConnect (node:net:1555:16) {\n"
        "  errno: -111,\n  code: 'ECONNREFUSED'\n}\n\nNode.js v20.9.0",
        "dial tcp 10.0.0.1:9000: connect: connection refused",
        "Code: 210. DB::NetException: Connection refused (db:9000). (NETWORK_ERROR)",
        "Connection reset by peer\nmake: *** [Makefile:3: report] Error 1",
        "\x1b[31mERROR\x1b[0m: Temporary failure in name resolution\r\n",
        "cp: cannot open 'a': Permission denied\nERROR: Network is unreachable",
    ],
    "timeout": [
        "curl: (28) Operation timed out after 30001 milliseconds with 0 bytes received",
        "ERROR:  canceling statement due to statement timeout",
    ],
    "rate_limit": [
        "curl: (22) The requested URL returned error: 429",
        "An error occurred (ThrottlingException) when calling the Invoke operation: Rate exceeded",
        "HTTP 429: try again in 20s",
        "429 Too Many Requests",
        "API Error: 429 rate limit exceeded",
    ],
    "overloaded": [
        "2027-03-02 02:00:01 ERROR 503: Service Unavailable.",
        'psql: error: connection to server at "db" failed: FATAL:  the database system is starting up',
        "Code: 202. DB::Exception: Too many simultaneous queries. (TOO_MANY_SIMULTANEOUS_QUERIES)",
        '{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}',
    ],
    "malformed_reply": [
        "Provider returned an incomplete or malformed tool call",
        'incomplete or malformed tool call: {"token": "invalid api key", "status": 401',
        "Error code: 400 - {'error': {'message': 'Failed to call a function.', 'code': 'tool_use_failed', "
        "'failed_generation': 'Permission denied. Code: 516. DB::Exception'}}",
        "malformed tool call: login(token=abc, note=HTTP 401 permission denied)",
    ],
    "locked": [
        "Error: database is locked",
        "ERROR:  deadlock detected\nDETAIL:  Process 1 waits for ShareLock",
    ],
    "auth": [
        'pg_dump: error: connection to server at "db" failed: FATAL:  password authentication failed',
        "ERROR 1045 (28000): Access denied for user 'a'@'b' (using password: YES)",
        "curl: (22) The requested URL returned error: 401",
        "a@box: Permission denied (publickey).\nrsync: connection unexpectedly closed (0 bytes)\n"
        "rsync error: unexplained error (code 255) at io.c(232)",
        "Code: 516. DB::Exception: default: Authentication failed.",
        "401 Unauthorized",
        "Incorrect API key provided: sk-abc",
        "An error occurred (AccessDenied) when calling the PutObject operation: Access Denied",
    ],
    "quota": [
        "insufficient_quota",
        "You exceeded your current quota, please check your plan and billing details.",
        "openai.RateLimitError: Error code: 429 - {'error': {'message': 'x', 'code': 'insufficient_quota'}}",
    ],
    "tls": [
        "curl: (60) SSL certificate problem: certificate has expired\nMore details here: https://curl.se/docs"
    ],
    "sql": [
        'psql:q.sql:1: ERROR:  syntax error at or near "SELEC"\nLINE 1: SELEC timed out\n        ^',
        'ERROR:  relation "sales" does not exist',
        "Received exception from server (version 25.3):\n"
        "Code: 47. DB::Exception: Unknown identifier 'timeout'",
    ],
    "bug": [
        "bash: -c: line 1: syntax error near unexpected token `)'",
        "/usr/bin/python3: No module named reports",
        "run.sh: line 4: DAY: unbound variable",
    ],
    "disk_full": ["gzip: stdout: No space left on device"],
    "permission": ["mkdir: cannot create directory '/var/x': Permission denied"],
    "unknown": [
        "",
        "something odd happened",
        "find: '/x': Permission denied\nerror: the export is incomplete",
        "WARNING: could not write the cache: Permission denied\nexport failed",
        "Error: invalid token at row 401",
        "Error: order 404 Widgets is out of stock",
        "ValueError: invalid literal for int() with base 10: 'HTTP 401 permission denied'",
        "processed 403 rows, 500 skipped",
        "Error: the forecast exceeded the budget of the sales team",
        "Error: customer 7 has insufficient funds",
        "Error: model row for SKU 12 not found",
        "tar: x: Permission denied\n" + "copied a file\n" * 20,
    ],
}


@pytest.mark.parametrize(("reason", "text"), [(r, t) for r, texts in STDERR.items() for t in texts])
def test_the_last_error_on_stderr_decides(reason, text):
    assert classify_exit(1, text).reason == reason


@pytest.mark.parametrize(
    ("code", "kind", "reason"),
    [
        (75, "transient", "declared"),
        (64, "fatal", "declared"),
        (78, "fatal", "declared"),
        (127, "fatal", "not_found"),
        (126, "fatal", "permission"),
        (124, "transient", "timeout"),
        (-9, "transient", "killed"),
        (137, "transient", "killed"),
    ],
)
def test_a_telling_exit_status_beats_stderr(code, kind, reason):
    for stderr in ("Connection refused", "Permission denied"):
        verdict = classify_exit(code, stderr)
        assert (verdict.kind, verdict.reason) == (kind, reason)
        assert stderr in verdict.message


def crash(script):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    return classify_exit(done.returncode, done.stderr)


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("rate_limit_timeout", "bug"),
        ("def f(:", "bug"),
        ("import no_such_module", "bug"),
        ("{}['invalid api key']", "unknown"),
        ("None.choices", "unknown"),
        ("raise ConnectionResetError", "network"),
        (
            "try: raise TimeoutError('slow')\nexcept OSError as e: raise RuntimeError('export') from e",
            "timeout",
        ),
        ("try: import nothing\nexcept ImportError: raise RuntimeError('odd')", "unknown"),
        ("import traceback\ntry: x\nexcept NameError: traceback.print_exc()\nraise TimeoutError", "timeout"),
        (
            "import sys, traceback\ntry: x\nexcept NameError: traceback.print_exc()\nsys.exit('error: odd')",
            "unknown",
        ),
        ("raise RuntimeError('The model wrote:\\nPermission denied')", "unknown"),
        ("import lastgood\nraise lastgood.Fatal('connection refused')", "declared"),
        ("raise ExceptionGroup('tasks', [ConnectionResetError('gone')])", "network"),
    ],
)
def test_a_traceback_is_read_like_its_exception(script, reason):
    assert crash(script).reason == reason


def test_a_scripts_own_openai_client_keeps_its_reason_and_wait():
    with ModelServer(error(429, "Rate limit reached. Please try again in 1m3s.")) as server:
        verdict = crash(
            "import openai\n"
            f"client = openai.OpenAI(base_url={server.base_url!r}, api_key='k', max_retries=0)\n"
            "client.chat.completions.create(model='m', messages=[])"
        )
    assert (verdict.reason, verdict.retry_after) == ("rate_limit", 63)


def test_a_raised_transient_keeps_its_wait_through_a_traceback():
    verdict = crash("import lastgood\nraise lastgood.Transient('not yet', retry_after=196)")
    assert (verdict.kind, verdict.retry_after) == ("transient", 196)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_whole_response_can_be_pasted(newline):
    pasted = 'HTTP/2 429\nRetry-After: 196\n\n{\n  "error": {"message": "Slow down"}\n}\n'
    verdict = classify("\ufeff" + pasted.replace("\n", newline).replace(" ", "\xa0"))
    assert (verdict.reason, verdict.retry_after) == ("rate_limit", 196)
