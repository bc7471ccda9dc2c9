"""A user's files as tables of the embedded engine."""

from pathlib import Path

from clickhouse_connect.driver import Client
from clickhouse_connect.driver.binding import format_str, quote_identifier


def attach(client: Client, name: str, file: Path, scratch: Path) -> None:
    client.command(f"CREATE TABLE {quote_identifier(name)} ENGINE = File(auto, {format_str(str(file))})")
