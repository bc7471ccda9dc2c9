import errno
import json
import pickle
import socket
import sqlite3
import subprocess
import sys
import urllib.request
from pathlib import Path
from xml.etree import ElementTree

import httpx
import openai
import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st

from lastgood.errors import UsageError
from lastgood.resilience.errors.classify import classify, classify_exit, classify_http, rule_fault
from lastgood.resilience.errors.reasons import REASONS
from lastgood.resilience.errors.verdict import Fatal, Transient, UserRule
from tests.support.model_server import RESET, ModelServer, Response, error, stream


def raised(action):
    with pytest.raises(BaseException) as caught:
        action()
    return caught.value


def own_openai(url, **options):
    client = openai.OpenAI(base_url=url, api_key="k", max_retries=0)
    return client.chat.completions.create(model="m", messages=[], **options)


CLIENTS = {
    "openai": own_openai,
    "httpx": lambda url: httpx.post(url, json={}).raise_for_status(),
    "requests": lambda url: requests.post(url, json={}).raise_for_status(),
    "urllib": lambda url: urllib.request.urlopen(url, b"{}"),
}


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(
    ("step", "reason", "wait"),
    [
        (error(429, retry_after=196), "rate_limit", 196),
        (error(429, code="insufficient_quota"), "quota", None),
        (error(400, "Provider returned an incomplete or malformed tool call"), "malformed_reply", None),
        (error(401), "auth", None),
        (RESET, "network", None),
    ],
)
def test_errors_from_a_users_own_client(client, step, reason, wait):
    with ModelServer(step) as server:
        verdict = classify(raised(lambda: CLIENTS[client](server.base_url)))
    assert (verdict.reason, verdict.retry_after) == (reason, wait)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_refused_connection_is_transient_and_wrong_tls_is_fatal(client):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        assert classify(raised(lambda: CLIENTS[client](url))).reason == "network"
    with ModelServer() as server:
        url = server.base_url.replace("http:", "https:")
        assert classify(raised(lambda: CLIENTS[client](url))).reason == "tls"


def test_what_the_sdk_raises_on_a_broken_reply_is_transient():
    events = stream('data: {"error": {"message": "x", "type": "overloaded_error"}}\n\n')
    with ModelServer(events, Response(chunks=['{"choices": null}']), Response(chunks=["\n"])) as server:
        assert classify(raised(lambda: list(own_openai(server.base_url, stream=True)))).reason == "overloaded"
        for _ in range(2):
            assert classify(raised(lambda: own_openai(server.base_url).choices[0])).kind == "transient"


@pytest.mark.parametrize(
    ("exception", "reason"),
    [
        (socket.gaierror(-2, "Name or service not known"), "network"),
        (socket.gaierror(8, "nodename nor servname provided"), "network"),
        (TimeoutError(), "timeout"),
        (OSError(errno.EHOSTUNREACH, "x"), "network"),
        (OSError(errno.ENOSPC, "x"), "disk_full"),
        (OSError(errno.EMFILE, "x"), "resources"),
        (PermissionError(errno.EACCES, "x", "timed out.txt"), "permission"),
        (FileNotFoundError(errno.ENOENT, "x", "permission denied"), "missing_file"),
        (MemoryError(), "resources"),
        (NameError("name 'timeout' is not defined"), "bug"),
        (TypeError("f() got an unexpected keyword argument 'rate_limit'"), "bug"),
        (UnboundLocalError("reply"), "unknown"),
        (ElementTree.ParseError("no element found"), "unknown"),
        (ValueError("unexpected token"), "unknown"),
        (KeyError("Unauthorized"), "unknown"),
        (UsageError("no such model"), "config"),
        (SystemExit(75), "declared"),
        (subprocess.CalledProcessError(22, "curl", stderr=b"The requested URL returned error: 401"), "auth"),
        (subprocess.TimeoutExpired("curl", 3), "timeout"),
        (ExceptionGroup("tasks", [NameError("x"), TimeoutError()]), "timeout"),
        (ExceptionGroup("tasks", [NameError("x")]), "bug"),
    ],
    ids=repr,
)
def test_exceptions(exception, reason):
    assert classify(exception).reason == reason


def test_a_locked_database_is_transient_and_bad_sql_is_not(tmp_path):
    holder, other = (sqlite3.connect(tmp_path / "db", timeout=0) for _ in range(2))
    assert classify(raised(lambda: other.execute("SELEC 1"))).reason == "sql"
    holder.execute("BEGIN EXCLUSIVE")
    assert classify(raised(lambda: other.execute("CREATE TABLE t (x)"))).reason == "locked"


def test_postgresql_and_clickhouse_go_by_their_codes():
    from clickhouse_connect.driver.exceptions import DatabaseError, OperationalError
    from psycopg import errors

    assert classify(errors.SerializationFailure("permission denied")).reason == "locked"
    assert classify(errors.UndefinedColumn("timed out")).reason == "sql"
    assert classify(OperationalError("Code: 47. DB::Exception: Unknown identifier")).reason == "sql"
    assert classify(DatabaseError("HTTP driver received HTTP status 502")).kind == "transient"


def chained(outer, inner, *, stated):
    setattr(outer, "__cause__" if stated else "__context__", inner)
    return outer


def test_a_cause_decides_for_an_unknown_error_and_both_are_named():
    verdict = classify(chained(RuntimeError("export failed"), Fatal("no such account"), stated=True))
    assert (verdict.kind, verdict.message) == ("fatal", "RuntimeError: export failed (no such account)")


def test_an_error_that_was_handled_does_not_make_the_next_one_fatal():
    assert classify(chained(RuntimeError(), ImportError("ujson"), stated=False)).kind == "transient"


def test_a_bug_in_the_handler_of_an_outage_is_still_the_outage():
    assert classify(chained(NameError("log"), TimeoutError(), stated=False)).reason == "timeout"


def test_an_exception_that_resists_inspection_is_unknown():
    class Awkward(Exception):
        response = property(lambda self: 1 / 0)

        def __str__(self):
            raise ValueError

    loop = Awkward()
    loop.__cause__ = loop
    assert classify(loop).reason == "unknown"


def test_a_declared_failure_survives_a_process_pool():
    copy = pickle.loads(pickle.dumps(Transient("later", retry_after=5)))
    assert (type(copy), classify(copy).retry_after) == (Transient, 5)


MIGRATING = UserRule(
    r"tenant \w+ is migrating", "transient", "HTTP 403: tenant acme is migrating", "migrating"
)


def test_a_users_rule_comes_first_everywhere():
    body = {"error": {"message": "Tenant acme is migrating", "code": "invalid_api_key"}}
    for verdict in (
        classify_http(403, {}, body, [MIGRATING]),
        classify(PermissionError("tenant acme is migrating"), [MIGRATING]),
        classify_exit(77, "starting\ntenant acme is migrating", [MIGRATING]),
    ):
        assert (verdict.kind, verdict.reason, verdict.rule) == ("transient", "migrating", MIGRATING.name)


def test_a_users_rule_does_not_see_echoed_output_or_overrule_the_job():
    body = {"error": {"code": "tool_use_failed", "failed_generation": "tenant acme is migrating"}}
    assert classify_http(400, {}, body, [MIGRATING]).reason == "malformed_reply"
    assert classify(Fatal("tenant acme is migrating"), [MIGRATING]).kind == "fatal"


def test_a_rule_is_checked_against_its_example():
    wide, wrong = UserRule("tenant", "fatal", "tenant"), UserRule("E42", "fatal", "E43")
    assert rule_fault(MIGRATING, [MIGRATING, wide]) is None
    assert "earlier" in rule_fault(MIGRATING, [wide, MIGRATING])
    assert "does not match" in rule_fault(wrong)


@pytest.mark.parametrize("match", ["(", "a|", ""])
def test_a_rule_that_cannot_work_is_refused(match):
    with pytest.raises(ValueError, match="match"):
        UserRule(match, "fatal", "a")


KEYS = st.sampled_from(["error", "message", "code", "raw", "details", "retry_after", "status", "param"])
BODIES = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=20) | st.sampled_from(["{", "429", "1e999"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(BODIES, st.sampled_from([None, 200, 400, 429, 500]), st.text(max_size=12))
def test_any_body_gets_a_verdict(body, status, header):
    for form in (body, json.dumps(body), repr(body).encode()):
        verdict = classify_http(status, {"Retry-After": header, "Date": header}, form)
        assert verdict.kind == REASONS[verdict.reason][0]
    assert classify(json.dumps(body)).reason in REASONS


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.sampled_from(
        ["invalid api key", "HTTP 401", "insufficient credits", "prompt is too long", "retry in 2h"]
    ),
    st.sampled_from(
        ["'{}'", '"{}"', "`{}`", '{{"a": "{}', "raw={}", '{{"error": {{"message": "{}"}}}}', "{}"]
    ),
)
def test_echoed_text_never_counts(words, wrapping):
    body = {"error": {"message": f"Failed to parse tool call: {wrapping.format(words)}"}}
    verdict = classify_http(400, {}, body)
    assert (verdict.reason, verdict.retry_after) == ("malformed_reply", None)


def test_the_library_loads_no_client():
    script = "import sys, lastgood; lastgood.classify('x'); lastgood.retry; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"openai", "httpx2", "requests", "pydantic", "sqlalchemy", "tenacity", "structlog"} & set(
        loaded
    )


def test_the_manual_lists_every_reason_with_its_kind():
    manual = (Path(__file__).parents[3] / "docs/reference/errors.md").read_text()
    assert [reason for reason, (kind, _) in REASONS.items() if f"| `{reason}` | {kind} |" not in manual] == []
