import csv
import json
from datetime import date
from decimal import Decimal

import pytest
from markdown_it import MarkdownIt

from lastgood.errors import UsageError
from lastgood.jobs.report.preflight import preflight
from lastgood.resilience.errors.verdict import Failure
from tests.support.model_server import ModelServer

MARKUP = r"<img src=x onerror=alert(1)> | [a](javascript:b) *c* `d` _e_ &amp; {{ 7*7 }} \\"


def test_markdown_has_the_days_rows_and_the_sql(report):
    made = report(".md", more='title = "Sales"')
    assert made.text.startswith(
        "# Sales\n\n2027-03-02\n\n| shop | sold |\n| --- | ---: |\n| east | 30085 |\n"
    )
    assert "```sql\nSELECT shop" in made.text
    assert made.notes["records"] == 3
    (table,) = json.loads(json.dumps(made.notes["report"]))["tables"]
    assert (table["columns"], table["rows"][0], table["total_rows"]) == (
        ["shop", "sold"],
        ["east", "30,085"],
        3,
    )


def test_a_day_with_no_rows_has_no_records(report):
    made = report(".html", day=9)
    assert made.notes["records"] == 0 and "No rows." in made.text


def test_markdown_shows_data_as_it_is(report):
    text = report(".md", f"SELECT '{MARKUP}\\nz' AS `a|b`, '```' AS fence").text
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    cells = [token.children for token in tokens if token.type == "inline"][-4:]
    assert [[part.type for part in cell] for cell in cells] == [["text"]] * 4
    assert [cell[0].content for cell in cells] == ["a|b", "fence", f"{MARKUP[:-1]} z", "```"]
    assert tokens[-1].type == "fence"


def test_json_keeps_values_exact(report):
    sql = """SELECT 18446744073709551615 AS big, toDecimal128('12345678901234567890.12', 2) AS money,
        0 / 0 AS nan, toFloat32(0.1) AS small, NULL AS nothing, {start:DateTime} AS at,
        toFixedString('a', 3) AS fixed, map(1, ['x']) AS nested,
        toIPv4('127.0.0.1') AS ip, {region:String} AS region"""
    made = report(".json", sql, 'params = { region = "it\'s" }')
    (query,) = json.loads(made.text, parse_float=Decimal)["queries"]
    assert query["rows"] == [
        {"big": 2**64 - 1, "money": Decimal("12345678901234567890.12"), "nan": None, "small": Decimal("0.1")}
        | {"nothing": None, "at": "2027-03-02T00:00:00Z", "fixed": "a", "nested": {"1": ["x"]}}
        | {"ip": "127.0.0.1", "region": "it's"}
    ]


def rows_of(made):
    with made.path.open(newline="") as file:
        return list(csv.reader(file))


def test_no_text_in_a_csv_is_a_formula(report):
    risky = ["=1+1", "+1", "-1", "@a", "\t=1", "\r=1", " \n=1", "\uff1d1"]
    safe = ["a=1", "", 'a,"b"\nc', " a", "\uff21"]
    cells = (
        json.dumps(risky + safe, ensure_ascii=False).replace('\\"', "\0").replace('"', "'").replace("\0", '"')
    )
    rows = rows_of(report(".csv", f"SELECT arrayJoin({cells}) AS `=text`, -5 AS n"))
    assert rows == [["'=text", "n"], *([f"'{one}", "-5"] for one in risky), *([one, "-5"] for one in safe)]


def test_every_type_is_one_safe_csv_cell(report):
    sql = """SELECT toLowCardinality(toNullable('=a')), toFixedString('=b', 2), CAST('=c' AS Enum('=c')),
        '=d'::Dynamic, ('=e', 1), ['=f'], CAST(NULL AS Nullable(Int8)), toNullable(-1.5),
        NULL, {date:Date}, 1 AS a, a, (SELECT 2), (SELECT '=g')"""
    header, row = rows_of(report(".csv", sql))
    assert row == [
        "'=a",
        "'=b",
        "'=c",
        "'=d",
        "('=e',1)",
        "['=f']",
        "",
        "-1.5",
        "",
        "2027-03-02",
        "1",
        "1",
        "2",
        "'=g",
    ]
    assert len(header) == len(row)


def test_a_csv_has_no_row_limit_and_keeps_the_order(report):
    rows = rows_of(
        report(".csv", "SELECT toString(number) AS s FROM numbers_mt(200000) ORDER BY number DESC")
    )
    assert rows == [["s"], *([str(n)] for n in range(199_999, -1, -1))]


def test_a_csv_with_no_rows_has_its_header(report):
    assert report(".csv", day=9).text == "shop,sold\n"


def test_the_change_since_the_last_good_run(report):
    first = report(".md", day=1)
    text = report(".md", after=first).text
    assert "Since 2027-03-01: north sold +25.0%.\nNew rows: 1.\nNo longer listed: west." in text
    page = report(".html", after=first).text
    assert 'title="Was 1,000">▲&nbsp;25.0%' in page and "east <mark>new</mark>" in page


def test_figures_of_another_query_are_not_compared(report):
    other = "SELECT shop, sum(amount) * 100 AS sold FROM sales GROUP BY shop"
    assert "Since" not in report(".md", other, after=report(".md", day=1)).text


def test_a_failing_query_is_named_with_a_fix_and_not_changed(report, configure):
    more = "[[jobs.daily.queries]]\ntitle = 'Busy'\n"
    more += "sql = 'SELECT shop FROM sales WHERE count() > 1 GROUP BY shop'"
    with pytest.raises(Failure, match=r"(?s)'Busy' failed.*Suggested fix.*HAVING"):
        report(".md", None, more)
    (fault,) = preflight(configure(".md", None, more), "daily", date(2027, 3, 2))
    assert "HAVING" in fault


def test_preflight_scans_nothing_and_reads_the_template(configure):
    assert (
        preflight(
            configure(".md", "SELECT throwIf(number = 5), {date:Date} FROM numbers(9)"),
            "daily",
            date(2027, 3, 2),
        )
        == []
    )
    (fault,) = preflight(configure(".md", "SELECT 1", 'template = "gone.md"'), "daily", date(2027, 3, 2))
    assert "gone.md does not exist" in fault


@pytest.mark.parametrize("suffix", [".md", ".csv"])
def test_a_question_becomes_a_table(report, suffix):
    sql = "SELECT sum(amount) AS sold FROM sales WHERE day = {date:Date}"
    with ModelServer({"reasoning": "Sum them.", "sql": sql}) as server:
        made = report(suffix, None, f'ask = "total sales on the day"\n{server.toml()}')
    assert "31735" in made.text


def test_a_template_can_stand_alone_or_extend_the_built_in_one(report, tmp_path):
    (tmp_path / "own.md").write_text(
        "\ufeff{% for r in sections[0].records %}{{ r.t }} {{ r.n | number }}{% endfor %}"
    )
    assert report(".md", "SELECT '*a*' AS t, 1234 AS n", 'template = "own.md"').text == r"\*a\* 1,234"
    (tmp_path / "own.html").write_text(
        '{% extends "lastgood/report.html" %}{% block footer %}<i>{{ params.team }}</i>{% endblock %}'
    )
    page = report(".html", more='template = "own.html"\nparams = { team = "<R&D>" }').text
    assert "<i>&lt;R&amp;D&gt;</i>" in page and "<svg" in page


@pytest.mark.parametrize("mistake", ["{{ titel }}", "{% if %}", "{{ 1 / 0 }}", "{% include 'gone' %}"])
def test_a_templates_mistake_has_its_line(report, tmp_path, mistake):
    (tmp_path / "own.md").write_text(f"# Title\n{mistake}")
    with pytest.raises(UsageError, match=r"own\.md, line 2"):
        report(".md", "SELECT 1", 'template = "own.md"')


@pytest.mark.parametrize(
    ("suffix", "sql", "more", "key"),
    [
        (".pdf", "SELECT 1", "", "output"),
        (".csv", None, "queries = [{ sql = 'SELECT 1' }, { sql = 'SELECT 2' }]", "queries"),
        (".csv", "SELECT 1", "summary = 'Well?'", "summary"),
        (".json", "SELECT 1", "template = 't'", "template"),
        (".html", "SELECT 1", "append = true", "append"),
    ],
)
def test_keys_that_do_not_suit_the_format_are_refused_at_once(configure, suffix, sql, more, key):
    with pytest.raises(UsageError, match=rf"jobs\.daily\.{key}"):
        configure(suffix, sql, more)


def test_figures_under_other_params_are_not_compared(report):
    sql = "SELECT sum(number) AS n FROM numbers({top:UInt32})"
    first = report(".html", sql, "params = { top = 10, team = 'a' }", day=1)
    assert "2027-03-01" in report(".html", sql, "params = { top = 10, team = 'b' }", after=first).text
    assert "2027-03-01" not in report(".html", sql, "params = { top = 100, team = 'a' }", after=first).text


def test_the_hour_that_comes_twice_has_its_offsets_and_its_chart(report):
    sql = "SELECT toDateTime('2026-10-25', 'Europe/Warsaw') + number * 3600 AS h, number AS n FROM numbers(5)"
    page = report(".html", sql).text
    assert all(text in page for text in ("<svg", "25 01:00<", "25 02:00+02:00<", "25 02:00+01:00<"))


@pytest.mark.parametrize("suffix", [".md", ".html", ".json"])
def test_recipients_get_the_sql_only_if_asked(report, suffix):
    deliver = 'deliver = { to = "json://127.0.0.1/" }\n'
    for more, shown in ((deliver, False), (f"{deliver}show_sql = true", True), ("show_sql = false", False)):
        assert ("SELECT" in report(suffix, "SELECT 1 AS n", more).text) is shown
