from datetime import date, datetime
from types import SimpleNamespace

import openpyxl
import pytest

from lastgood.jobs.report import render, workbook
from lastgood.jobs.report.section import Section
from lastgood.resilience.errors.verdict import Fatal


def test_numbers_and_dates_are_true_ones_under_a_frozen_header(report):
    sql = """SELECT 1234567 AS sold, 2027 AS year, toDecimal64('12.5', 2) AS price, {date:Date} AS day,
        {start:DateTime} + 60 AS at, true AS open, NULL AS nothing, 'a long name of a shop' AS shop"""
    made = report(".xlsx", sql, 'timezone = "Asia/Tokyo"')
    first = made.path.read_bytes()
    (sheet,) = openpyxl.load_workbook(made.path)
    day, at = datetime(2027, 3, 2), datetime(2027, 3, 2, 0, 1)  # noqa: DTZ001 (Excel has no zones)
    assert list(sheet.values)[1] == (1234567, 2027, 12.5, day, at, True, None, "a long name of a shop")
    assert [cell.number_format for cell in sheet[2][:4]] == ["#,##0", "0", "#,##0.00", "yyyy-mm-dd"]
    assert sheet.freeze_panes == "A2" and sheet["A1"].font.bold
    assert sheet.column_dimensions["H"].width > 21 > sheet.column_dimensions["A"].width > 9
    assert report(".xlsx", sql, 'timezone = "Asia/Tokyo"').path.read_bytes() == first


def test_text_stays_text_and_so_does_what_excel_would_alter(report):
    texts = ["=1+1", "{=A1}", "007", "https://example.org", "<r><t>x</t></r>", " a\nb "]
    cells = ", ".join(repr(text) for text in texts)
    sql = f"SELECT {cells}, 1234567890123456789 AS id, toDecimal128('12345678901234.56', 2), 0 / 0, "
    (sheet,) = openpyxl.load_workbook(report(".xlsx", sql + "toDate32('1900-01-01')").path)
    assert [cell.value for cell in sheet[2]] == [
        *texts,
        "1234567890123456789",
        "12345678901234.56",
        "nan",
        "1900-01-01",
    ]
    assert {cell.data_type for cell in sheet[2]} == {"s"} and not sheet["D2"].hyperlink


def test_each_query_has_a_sheet_whatever_its_title_and_the_sql_only_if_asked(report):
    titles = ["'In/out: [all]?'", "x" * 40, "X" * 40, "History", "Notes", "?"]
    queries = (
        "queries = [" + ", ".join(f'{{ title = "{one}", sql = "SELECT 1 AS n" }}' for one in titles) + "]"
    )
    names = ["In out all", "x" * 31, "X" * 29 + " 2", "History 2", "Notes", "Sheet"]
    assert openpyxl.load_workbook(report(".xlsx", None, queries).path).sheetnames == names
    book = openpyxl.load_workbook(report(".xlsx", None, f"{queries}\nshow_sql = true").path)
    assert book["Notes 2"]["A2"].value == "SELECT 1 AS n"


def test_past_excels_limits_the_run_fails(report, tmp_path):
    with pytest.raises(Fatal, match="Row 2, column 1 of 'daily' has 32,768 characters"):
        report(".xlsx", "SELECT repeat('x', 32768)")
    one = Section.of("Orders", "", SimpleNamespace(columns=["n"], types=["Int8"], rows=[(1,)]))
    many = Section(one.title, "", one.columns, one.rows * 1_048_576)
    with pytest.raises(Fatal, match="1,048,576 rows, and an Excel sheet holds 1,048,575"):
        workbook.write(render.Report("", "", date(2027, 3, 2), [many]), tmp_path / "many.xlsx")
