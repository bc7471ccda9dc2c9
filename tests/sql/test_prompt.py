from lastgood.sql.catalog import Catalog, Column, Table
from lastgood.sql.prompt import SCHEMA_BUDGET, instructions, schema_text


def table(*names, comment=""):
    return Table({name: Column("String") for name in names}, comment)


def test_a_large_schema_is_cut_to_the_tables_that_bear_on_the_question():
    tables = {f"log_{n}": table("created", "name", *(f"field_{k}" for k in range(20))) for n in range(500)}
    tables["t_4711"] = table("amount", "shopper_id", comment="Refunds, one row each")
    tables["shoppers"] = table("id", "name")
    text = schema_text(Catalog("db", tables, {}), "largest refund by name")
    assert "t_4711 -- Refunds, one row each\n  amount String" in text
    assert "shoppers\n  id String" in text
    assert len(text) < SCHEMA_BUDGET * 1.1
    assert text.endswith(" more")


def test_a_wide_table_keeps_the_columns_that_bear_on_it():
    wide = table(*(f"field_{k}" for k in range(5000)), "refund_total")
    text = schema_text(Catalog("db", {"wide": wide}, {}), "total refunds")
    assert "refund_total" in text
    assert text.endswith("more columns")
    assert len(text) < SCHEMA_BUDGET


def test_yesterday_follows_the_date_offset():
    catalog = Catalog("db", {"t": table("a")}, {})
    assert "yesterday is {date:Date} - 1." in instructions(catalog, "", [], 0)
    assert "today is {date:Date} + 1 and yesterday is {date:Date}." in instructions(catalog, "", [], -1)
