import json
from datetime import date

import pytest

from lastgood.clients.clickhouse.client import Result
from lastgood.jobs.report.facts import facts_of
from lastgood.jobs.report.section import Section
from lastgood.jobs.report.summary import faults_in, vocabulary
from tests.support.local_model import LocalModel
from tests.support.model_server import ModelServer, error

ASKED = 'summary = "How were sales?"\n'
SECTION = Section.of(
    "Latency",
    "SELECT service, count() AS requests, quantile(0.95)(ms) AS p95_ms FROM t GROUP BY service",
    Result(
        ("service", "requests", "p95_ms"),
        ("String", "UInt64", "Float64"),
        [("ec2", 30, 7.5), ("up 900", 10, 7.5)],
    ),
)


def test_code_renders_the_figures(report):
    reply = "Sales were {sold.total_of_rows}.\n"
    reply += "1. {sold.highest_is} led with {east.sold.share}%.\n2. North: {north.sold.change}"
    with ModelServer(reply) as server:
        text = report(".md", more=ASKED + server.toml(), after=report(".md", day=1)).text
    assert "Sales were 31,735.\n\n- east led with 94.8%.\n- North: +25.0%\n" in text
    assert len(server.requests) == 1


def test_a_fence_round_the_summary_is_dropped(report):
    with ModelServer("```text\nSales were {sold.total_of_rows}.\n```") as server:
        assert json.loads(report(".json", more=ASKED + server.toml()).text)["summary"] == "Sales were 31,735."


def test_a_figure_of_the_models_own_is_sent_back_once(report):
    with ModelServer("Sales were 774,650.", "Sales were {sold.total_of_rows}.") as server:
        assert "Sales were 31,735." in report(".md", more=ASKED + server.toml()).text
    assert "774,650" in server.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("reply", "requests", "why"),
    [
        ("Sales were 774,650.", 2, "could not be traced"),
        (error(503), 3, "model failed"),
        (error(401), 1, "auth"),
    ],
)
def test_without_a_summary_the_tables_still_go_out(report, reply, requests, why):
    with ModelServer(reply) as server:
        made = report(".html", more=ASKED + server.toml())
    assert "The summary was left out" in made.text and why in made.text
    assert "30,085" in made.text and "774" not in made.text.split("<svg")[0].split("</style>")[1]
    assert len(server.requests) == requests
    assert "summary_left_out" in [event["event"] for event in made.events]


def test_the_reader_is_told_when_the_model_saw_only_some_rows(report):
    sql = "SELECT toString(number) AS k, count() AS n FROM numbers(5000) GROUP BY k"
    with ModelServer("<b>All</b> {n.total_of_rows}.") as usual, ModelServer() as other:
        more = f'{ASKED}summary_llm = "writer"\n{usual.toml("writer")}{other.toml()}'
        data = json.loads(report(".json", sql, more).text)
        assert "&lt;b&gt;All" in report(".html", sql, more).text
    assert data["summary"] == "<b>All</b> 5,000."
    assert "only the first 50 of the 5,000 rows" in data["summary_note"]
    assert len(usual.prompts[0]) < 10_000 and not other.requests


def faults(text):
    return faults_in(text, facts_of([SECTION], date(2027, 3, 1)), vocabulary("Well?", [SECTION]))


@pytest.mark.parametrize(
    "text",
    [
        "It served 30 requests.",  # true, but only code may say so
        "It rose 900 percent.",  # from a label
        "It took 95 ms.",
        "Twenty-one failed.",
        "Traffic doubled.",
        "About a third failed.",
        "Some ½ or \uff13 failed.",
        "It served {ec2.request}.",
        "It served {ec2.requests}{ec2.requests}.",
        "It served {ec2.requests}k.",
        "It served {ec2.requests} million.",
        "It served {ec2.requests}0.",
        "It served {ec2.requests * 2}.",
        "EC2 served {up_900.requests}.",  # another row's
        "EC2 served {up_900.requests} and {up_900.service} served {ec2.requests}.",  # swapped
        "The sum is {p95_ms.total_of_rows}.",  # percentiles have none
    ],
)
def test_what_counts_as_a_figure(text):
    assert faults(text)


def test_names_are_not_figures():
    assert not faults("EC2 is the one to watch: its p95 (95th percentile) is {{ ec2.p95_ms }} ms, as often.")


@pytest.mark.parametrize(
    "text",
    [
        "EC2 served {ec2.requests} requests, while {up_900.service} served {up_900.requests}.",
        "EC2 and {up_900.service} served {ec2.requests} and {up_900.requests}.",
    ],
)
def test_a_comparison_may_name_two_rows(text):
    assert not faults(text)


def test_a_tie_names_every_row():
    assert facts_of([SECTION], date(2027, 3, 1)).values["p95_ms.highest_is"] == "ec2 and up 900"


@pytest.mark.model
def test_a_real_models_summary_has_only_the_tables_figures(report):
    import re

    with LocalModel("360M") as model:
        data = json.loads(report(".json", more=ASKED + model.toml()).text)
    true = {"30,085", "1,250", "400", "31,735", "3", "94.8", "3.9", "1.3", "2027", "03", "02"}
    assert set(re.findall(r"\d+(?:[.,]\d+)*", data["summary"] or "")) <= true
    assert data["summary"] or "left out" in data["summary_note"]
    assert len(data["queries"][0]["rows"]) == 3
