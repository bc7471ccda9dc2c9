"""The HTTP path, with faults."""

import socket

import pytest

from lastgood.clients.clickhouse.errors import QueryError
from lastgood.config.clickhouse import Database
from lastgood.errors import UsageError
from lastgood.resilience.errors.verdict import Failure
from tests.support.clickhouse_front import RESET, cut, error, http, midstream
from tests.support.clickhouse_server import PASSWORD, USER

SQL = "SELECT number, 'row' FROM numbers(5000)"
RUN = "FROM numbers"
PASSING = {
    "bad gateway": http(502),
    "unavailable": http(503),
    "too many queries": error(202),
    "memory": error(241),
    "reset": RESET,
    "cut": cut,
    "error in mid-stream": midstream(210),
    "error in mid-stream from an older server": midstream(210, framed=False),
}


@pytest.mark.parametrize("fault", PASSING)
def test_a_passing_fault_is_retried_and_leaves_no_trace(front, connect, waits, tmp_path, fault):
    clickhouse, file = connect(front.settings()), tmp_path / "out.csv"
    front.fail(RUN, PASSING[fault])
    assert clickhouse.query(SQL).rows == [(n, "row") for n in range(5000)]
    front.fail(RUN, PASSING[fault])
    file.write_text("n,text\n")
    clickhouse.stream(SQL, None, file)
    assert file.read_text() == "n,text\n" + "".join(f'{n},"row"\n' for n in range(5000))
    assert waits == [10, 10]


@pytest.mark.parametrize("fault", [http(429), http(503), RESET, error(202, status=503)])
def test_a_server_that_always_fails_sees_three_requests(front, connect, fault):
    front.fail(RUN, *[fault] * 9)
    with pytest.raises(Failure) as caught:
        connect(front.settings()).query(SQL)
    assert (caught.value.verdict.kind, caught.value.verdict.spent) == ("transient", True)
    assert not isinstance(caught.value, QueryError)
    assert len(front.seen(RUN)) == 3


def test_the_stated_wait_is_kept_also_during_the_handshake(front, connect, waits):
    front.fail("version()", http(503, retry_after=196))
    front.fail(RUN, error(202, status=429, retry_after=45))
    assert len(connect(front.settings()).query(SQL).rows) == 5000
    assert waits == [196, 45]


@pytest.mark.parametrize("framed", [True, False])
def test_an_sql_error_in_mid_stream_is_not_retried(front, connect, waits, tmp_path, framed):
    clickhouse, file = connect(front.settings()), tmp_path / "out.csv"
    file.touch()
    for request in (lambda: clickhouse.query(SQL), lambda: clickhouse.stream(SQL, None, file)):
        front.fail(RUN, midstream(153, framed))
        with pytest.raises(QueryError) as caught:
            request()
        assert caught.value.code == 153
    assert waits == []


def test_data_that_quotes_an_error_is_data(front, connect, tmp_path):
    text, file = "Code: 210. DB::Exception: Lost. (NETWORK_ERROR) (version 26.1.1.1)\n", tmp_path / "out.csv"
    file.touch()
    connect(front.settings()).stream("SELECT {text:String}", {"text": text}, file)
    assert file.read_text() == f'"{text}"\n'


def test_a_wrong_password_is_fatal_at_once(front, connect):
    with pytest.raises(Failure, match="Authentication failed") as caught:
        connect(front.settings(password="wrong")).query(SQL)
    assert (caught.value.verdict.kind, caught.value.verdict.reason, len(front.requests)) == (
        "fatal",
        "auth",
        1,
    )


def test_a_wrong_database_is_no_fault_of_the_query(front, connect, waits):
    with pytest.raises(Failure, match="nowhere") as caught:
        connect(front.settings(database="nowhere")).query(SQL)
    assert not isinstance(caught.value, QueryError) and waits == []


def test_a_server_that_is_down_is_named(connect, waits):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(Failure, match=address) as caught:
            connect(Database(url=f"http://{address}")).ping()
    assert (caught.value.verdict.reason, waits) == ("network", [10, 10])


def test_the_url_can_hold_the_login_and_the_database(front, connect):
    url = front.url.replace("//", f"//{USER}:{PASSWORD.replace('-', '%2D')}@")
    assert connect(Database(url=f"{url}/system")).database == "system"


@pytest.mark.parametrize("url", ["", "localhost:8123", "tcp://127.0.0.1:9000", "http://127.0.0.1:port"])
def test_a_wrong_url_is_a_configuration_error(connect, waits, url):
    with pytest.raises((Failure, UsageError), match="HTTP interface"):
        connect(Database(url=url)).ping()
    assert waits == []


def test_the_server_is_told_the_jobs_timeout(front, connect):
    connect(front.settings(), timeout=90).query(SQL)
    ((_, options),) = front.seen(RUN)
    assert (options["readonly"], options["max_execution_time"]) == ("2", "91")
