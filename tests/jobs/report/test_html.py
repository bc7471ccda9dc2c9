import re
import shutil
from xml.etree import ElementTree

import pytest

from lastgood.clients.clickhouse.client import Result
from lastgood.jobs.report.charts import chart_of
from lastgood.jobs.report.section import Section

MARKUP = "</svg></script><img src=x onerror=alert(1)>"
HOURS = "{start:DateTime} + 3600 * number AS hour"


@pytest.mark.parametrize(
    ("sql", "caption", "bars", "lines"),
    [
        (
            "SELECT toString(number) AS k, 7 AS n, 40 - number AS ms FROM numbers(40)",
            "ms, the first 15 of 40 rows",
            15,
            0,
        ),
        ("SELECT toString(number) AS k, number - 1 AS gain FROM numbers(3)", "gain", 3, 0),
        ("SELECT toString(number) AS k, 0 AS n FROM numbers(2)", "n", 2, 0),
        (f"SELECT {HOURS}, 1 AS p50_ms, number AS p95_ms, 9 AS n FROM numbers(24)", "by hour", 0, 2),
        (
            f"SELECT {HOURS}, arrayJoin(range(9)) AS id, id AS n FROM numbers(5)",
            "n by hour, the largest 6 of 9",
            0,
            6,
        ),
        ("SELECT number AS hour, if(number = 4, nan, -1e-7) AS n FROM numbers(5)", "n by hour", 0, 1),
        ("SELECT 1 AS n", None, 0, 0),
        ("SELECT number AS hour, (number - 1) * 1e308 AS n FROM numbers(3)", None, 0, 0),
        ("SELECT toString(number) AS k FROM numbers(3)", None, 0, 0),
        ("SELECT 'same' AS k, number AS n FROM numbers(3)", None, 0, 0),
        ("SELECT toString(number) AS k, nan AS n FROM numbers(3)", None, 0, 0),
    ],
)
def test_the_chart_fits_the_table(report, sql, caption, bars, lines):
    page = report(".html", sql).text
    assert re.findall("<figcaption>(.*)", page) == ([caption] if caption else [])
    if caption:
        svg = ElementTree.fromstring(re.search(r"(?s)<svg.*?</svg>", page)[0])
        classes = [node.get("class", "").split()[:2] for node in svg.iter()]
        assert (classes.count(["bar"]), classes.count(["line", "reactive"])) == (bars, lines)


def test_a_long_series_is_thinned_and_keeps_its_spike():
    rows = [(n, 900 if n == 12_345 else 1) for n in range(20_000)]
    chart = chart_of(Section.of("T", "", Result(("minute", "n"), ("UInt32", "UInt32"), rows)))
    assert len(chart.wide) < 30_000
    heights = re.findall(r"[\d.]+ ([\d.]+)", re.search(r'd="M([^"]*)" class="line reactive', chart.wide)[1])
    assert len(set(heights)) == 2


def test_the_same_data_gives_the_same_bytes(report):
    assert report(".html").text == report(".html").text


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_in_a_browser_it_is_self_contained_fits_a_phone_and_prints_every_row(report):
    from playwright.sync_api import sync_playwright

    sql = f"SELECT concat(toString(number), '{MARKUP}') AS `{MARKUP}`, number * 1e9 AS n FROM numbers(40)"
    made, requests = report(".html", sql, f'title = "{MARKUP}"'), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.set_viewport_size({"width": 360, "height": 700})
        page.goto(made.path.as_uri())
        assert requests == [made.path.as_uri()] and page.locator("img, script").count() == 0
        assert page.locator("td").first.inner_text() == f"0{MARKUP}"
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.locator("svg:visible").count() == 1 and not page.locator("pre").is_visible()
        page.emulate_media(media="print")
        assert page.locator(".table").evaluate("box => box.scrollHeight <= box.clientHeight")
