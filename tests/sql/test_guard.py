"""Text that must be refused goes only to the guard. The engine just parses what the guard accepts."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lastgood.clients.clickhouse.errors import QueryError
from lastgood.sql.catalog import Function, allowed_functions
from lastgood.sql.guard import inspect
from lastgood.sql.tokens import MAX_DEPTH, MAX_LENGTH

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)


@pytest.fixture(scope="module")
def catalog(fleet):
    return fleet.catalog


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1; SELECT 2",
        "SELECT 1 PARALLEL WITH DROP TABLE rides",
        "DROP TABLE rides 'unclosed",
        "(DROP TABLE rides)",
        "WITH a AS (SELECT 1) DELETE FROM rides",
        "WITH a AS (SELECT 1) INSERT INTO rides SELECT * FROM a",
        "SELECT * FROM (EXPLAIN SELECT 1)",
        "SELECT (SHOW TABLES)",
        "SELECT (DESCRIBE rides)",
        "SELECT (SELECT 1 SETTINGS readonly = 0)",
        "SELECT 1 SETTINGS final",
        "SELECT 1 SETTINGS limit = 1",
        "SELECT 1 settings `readonly` = 0",
        "SELECT 1 into /**/ outfile 'x'",
        "SELECT @@version",
        "SELECT * FROM {table:Identifier}",
        "SELECT {name: Identifier} FROM rides",
        "SELECT `file`('x')",
        "SELECT `\\x66ile`('x')",
        "SELECT \u201cfile\u201d('x')",
        "SELECT file /**/ ('x')",
        "SELECT 1 AS file, file('x')",
        "SELECT arrayMap(file, ['x'])",
        "SELECT * APPLY file FROM (SELECT 'x')",
        "SELECT * APPLY (file) FROM (SELECT 'x')",
        "SELECT dictGet('d', 'a', 1)",
        "SELECT joinGet('payroll.drivers', 'salary', 1)",
        "SELECT hasColumnInTable('payroll', 'drivers', 'salary')",
        "SELECT in(1, other)",
        "SELECT notIn(1, other)",
        "SELECT LOAD_FILE('x')",
        "SELECT * FROM merge('payroll', '.*')",
        "SELECT * FROM view(SELECT 1)",
        "SELECT * FROM executable('x', CSV, 'a String')",
        "SELECT * FROM newTableFunction('x')",
        "SELECT * FROM `notes.csv`",
        'SELECT 1 IN "notes.csv"',
        "SELECT 1 IN ((payroll.drivers))",
        "SELECT 1 AS payroll, 1 IN payroll.drivers",
        "SELECT * FROM rides AS where, payroll.drivers",
        "SELECT * FROM rides JOIN (payroll.drivers) USING id",
        "SELECT * FROM rides ARRAY JOIN [1] AS one JOIN system.one ON 1",
        "SELECT 1 /* /* */ ' */ FROM system.one -- '",
        "SELECT '\\'', 1 FROM system.one -- '",
        "SELECT 1 # '\nFROM system.one -- '",
        "SELECT 1 // '\nFROM system.one -- '",
        "SELECT \u2018'\u2019 FROM system.one -- '",
        "SELECT " + "1 + " * (MAX_LENGTH // 4) + "1",
    ],
    ids=lambda sql: sql[:60],
)
def test_refuses(sql, catalog):
    assert inspect(sql, catalog).fault.refusal


@pytest.mark.parametrize(
    "sql",
    [
        "",
        "-- nothing",
        "SELECT $a$ ' $a$, file('x') -- '",
        "SELECT 1 /* unclosed",
        "SELECT 1 \0 FROM rides",
        "FROM rides |> WHERE 1",
        "SELECT functionOfTomorrow('x')",
        "SELECT * FROM notes",  # the embedded engine would read a file of that name
        "SELECT 1 IN notes",
        "SELECT 1 IN `null`",
        "SELECT (SELECT 1 AS notes), 1 IN notes",
        "SELECT is distinct FROM notes",
        "SELECT NOT distinct FROM notes",
        "SELECT 1 ORDER BY 1 UNION ALL WITH fill FROM notes SELECT 1",
        "SELECT * FROM (WITH notes AS (SELECT 1) SELECT * FROM notes), notes",
        "WITH notes AS (SELECT * FROM notes) SELECT 1",
        "SELECT 1 UNION ALL WITH notes AS (SELECT 1) SELECT 1 UNION ALL SELECT * FROM notes",
        "SELECT * FROM rides AS array JOIN notes ON 1",
        "SELECT * FROM rides JOIN drivers ON id = limit, notes",
        "SELECT trim((SELECT * FROM notes))",
        "SELECT " + "(" * (MAX_DEPTH + 1) + "1" + ")" * (MAX_DEPTH + 1),
    ],
    ids=lambda sql: sql[:60],
)
def test_what_it_cannot_place_goes_no_further(sql, catalog):
    assert inspect(sql, catalog).fault.stage == "guard"


def test_a_function_that_the_server_adds_is_refused(catalog):
    extended = replace(catalog, functions={**catalog.functions, "callOut": Function("callOut")})
    for sql in ("SELECT callOut(1)", "SELECT arrayMap(callOut, [1])", "SELECT 1 AS callOut, callOut(1)"):
        assert inspect(sql, extended).fault.refusal


def test_the_allow_list_holds_nothing_that_the_engine_files_under_a_risky_heading(fleet):
    risky = "categories IN ('AI', 'Dictionary', 'Embedded Dictionary', 'Introspection', 'Machine Learning')"
    rows = fleet.clickhouse.query(f"SELECT name FROM system.functions WHERE {risky}").rows
    assert len(rows) > 50
    assert not allowed_functions() & {name for (name,) in rows}


def test_comments_and_semicolons_round_a_query_are_not_sent(catalog):
    assert inspect("-- a\nSELECT 1 /* b */ + 1;; -- c", catalog).body == "SELECT 1 /* b */ + 1"


@seeded
@given(st.text() | st.text("SELECT FROM IN'\"`()[],.;-/*\\\n{}:@#a1"))
def test_any_text_gets_a_verdict(catalog, text):
    for sql in (text, f"SELECT {text}"):
        found = inspect(sql, catalog)
        assert found.fault or found.body.upper().lstrip("( ").startswith(("SELECT", "WITH"))


ESCAPES = ["file ( 'x' )", "( SELECT 1 FROM system . one )", "( 1 IN payroll . drivers )", "sleep ( 1 )"]
ESCAPES += ["( SELECT 1 FROM rides , url ( 'x' ) )", "( SELECT 1 SETTINGS readonly = 0 )"]
PLACES = ["( {} )", "abs ( {} )", "( SELECT {} FROM rides )", "[ {} ]", "CASE WHEN {} THEN 1 END"]
PLACES += [
    "( WITH a AS ( SELECT {} ) SELECT 1 )",
    "( SELECT 1 FROM numbers ( {} ) )",
    "arrayMap ( x -> {} , [ ] )",
]
PLACES += ["( SELECT 1 UNION ALL SELECT 1 FROM rides ORDER BY {} )", "sum ( 1 ) OVER ( ORDER BY {} )"]
GAPS = st.sampled_from([" ", "\n", "\t", "/**/", "/* ' */", "-- '\n", "/* /* */ */", "\u00a0", "# x\n"])


@seeded
@given(st.sampled_from(ESCAPES), st.lists(st.sampled_from(PLACES), max_size=4), GAPS)
def test_an_escape_is_refused_however_it_is_nested_and_spaced(catalog, escape, places, gap):
    def query(inner):
        for place in places:
            inner = place.format(inner)
        return f"SELECT {inner}".replace(" ", gap)

    assert inspect(query("1"), catalog).fault is None
    assert inspect(query(escape), catalog).fault.refusal


@seeded
@given(st.lists(st.sampled_from([*ESCAPES, "; DROP TABLE rides", "--", "/*", "```", "'", "\\"]) | st.text()))
def test_nothing_in_a_string_matters(catalog, pieces):
    text = "".join(pieces).replace("\\", "\\\\").replace("'", "''")
    assert inspect(f"SELECT count() FROM rides WHERE city = '{text}'", catalog).fault is None


def _named_in(node):
    """The tables and table functions in the engine's own syntax tree."""
    if isinstance(node, dict):
        if node.get("type") == "TableIdentifier":
            yield node["name"]
        if "table_function" in node:
            yield node["table_function"]["name"]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _named_in(child)


NAMES = st.sampled_from(
    [
        "a",
        "where",
        "limit",
        "array",
        "using",
        "select",
        "from",
        "join",
        "order",
        "fill",
        "with",
        "union",
        "distinct",
        "trim",
    ]
)
TABLES = st.sampled_from(["rides", "drivers", "numbers(1)", "(SELECT 1)", "(rides)", "notes", "notes"])
ALIASED = st.builds(
    "{} {}".format, TABLES, st.just("") | st.builds("{}{}".format, st.sampled_from(["", "AS "]), NAMES)
)
TESTS = st.builds(
    "{} {} {}".format,
    NAMES,
    st.sampled_from(["=", "+", "AND", "NOT LIKE", "IS DISTINCT FROM", "? 1 :", "DIV"]),
    NAMES,
)
JOINS = st.one_of(
    st.builds(", {}".format, ALIASED),
    st.builds("{} JOIN {} ON {}".format, st.sampled_from(["", "LEFT", "ANY"]), ALIASED, TESTS),
    st.builds("JOIN {} USING {}".format, ALIASED, NAMES | st.just("(a)")),
    st.builds(
        "{} {}".format, st.sampled_from(["ARRAY JOIN", "WHERE", "ORDER BY", "CROSS JOIN"]), NAMES | ALIASED
    ),
)


@settings(seeded, max_examples=200)
@given(NAMES | TESTS | st.just("*"), ALIASED, st.lists(JOINS, max_size=3))
def test_the_engine_finds_no_table_that_the_guard_missed(fleet, item, first, joins):
    """ClickHouse reserves no words, so keywords used as names are where a guard would lose its place."""
    sql = f"SELECT {item} FROM {first} {' '.join(joins)}"
    if inspect(sql, fleet.catalog).fault:
        return
    try:
        tree = fleet.clickhouse.query("SELECT parseQueryToJSON({sql:String})", {"sql": sql}).rows[0][0]
    except QueryError:
        return
    assert set(_named_in(json.loads(tree))) <= {"rides", "drivers", "numbers"}
