"""A server's accounts, with the limits and settings that administrators give them."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lastgood.clients.clickhouse.errors import QueryError
from lastgood.jobs.report.export import export
from lastgood.resilience.errors.verdict import Failure
from tests.support.site import until

SLOW = "SELECT count() AS unending FROM system.numbers WHERE NOT ignore(sleep(0.05))"


def running(server):
    sql = (
        "SELECT count() FROM system.processes WHERE query LIKE 'SELECT % AS unending%' AND user != 'default'"
    )
    return int(server.execute(sql))


@pytest.mark.parametrize("account", ["reporter", "readonly1"])
def test_a_query_ends_with_its_attempt(server, site, account):
    """A timeout stops an attempt as `cancel` does."""
    site.configure(
        f'{server.toml(account=account)}[jobs.slow]\nsql = "{SLOW}"\noutput = "slow.json"\ntimeout = 100'
    )
    with ThreadPoolExecutor(1) as pool:
        pool.submit(site.cli, "run", "slow", status=None)
        until(lambda: running(server))
        site.cli("cancel", "slow")
    assert until(lambda: not running(server))


@pytest.mark.parametrize("account", ["reporter", "readonly1"])
def test_a_query_that_the_client_gives_up_is_killed(server, connect, account):
    endless = "SELECT number AS unending FROM system.numbers"
    with pytest.raises(QueryError, match="more than 10 rows"):
        connect(server.settings(account, max_rows=10)).query(endless)
    assert until(lambda: not running(server))


@pytest.mark.parametrize(("timeout", "sent"), [(3600, 60), (30, 31)])
def test_the_timeout_keeps_within_the_accounts_maximum(server, connect, timeout, sent):
    clickhouse = connect(server.settings("capped"), timeout)
    assert clickhouse.query("SELECT getSetting('max_execution_time')").rows == [(sent,)]


def test_table_functions_work_unless_the_account_forbids_them(server, connect):
    sql = f"SELECT n FROM url('{server.url}/?query=SELECT+7', TSV, 'n UInt8')"
    assert connect(server.settings()).query(sql).rows == [(7,)]
    for forbidden in (sql, "SELECT 1 SETTINGS join_use_nulls = 1"):
        with pytest.raises(QueryError, match="need an account with readonly = 2") as caught:
            connect(server.settings("readonly1")).query(forbidden)
        assert caught.value.verdict.reason == "sql"


@pytest.mark.parametrize(
    ("account", "text"), [("semicolons", "a,b\n1,2\n"), ("semicolons_readonly1", "a;b\n1;2\n")]
)
def test_a_csv_report_has_one_delimiter(server, connect, tmp_path, account, text):
    export(connect(server.settings(account)), "SELECT 1 AS a, 2 AS b", {}, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == text


@pytest.mark.parametrize("account", ["cutting", "cutting_readonly2"])
def test_an_accounts_limit_is_made_to_raise(server, connect, account):
    with pytest.raises(QueryError) as caught:
        connect(server.settings(account)).query("SELECT * FROM numbers(90000)")
    assert caught.value.code == 396


def test_an_account_that_cuts_results_and_cannot_be_changed_is_refused(server, connect):
    with pytest.raises(Failure, match="cuts results short"):
        connect(server.settings("cutting_readonly1")).query("SELECT 1")


def test_an_error_long_after_200_ok_fails_a_csv_report(server, connect, tmp_path):
    sql = "SELECT number, throwIf(number = 3000000) AS t FROM numbers(4000000)"
    with pytest.raises(QueryError) as caught:
        export(connect(server.settings()), sql, {}, tmp_path / "out.csv")
    assert caught.value.code == 395
