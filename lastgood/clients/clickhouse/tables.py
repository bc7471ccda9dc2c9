"""A user's files as tables of the embedded engine."""

import glob
import re
from pathlib import Path

from clickhouse_connect.driver import Client
from clickhouse_connect.driver.binding import format_str
from clickhouse_connect.driver.exceptions import DatabaseError

from lastgood.clients.clickhouse.errors import plain
from lastgood.clients.clickhouse.names import FILES, quoted
from lastgood.logs import one_line
from lastgood.resilience.errors.verdict import Fatal, Transient

_FORMATS = {"csv": "CSV", "tsv": "CSV", "txt": "CSV", "parquet": "Parquet"}
_FORMATS |= dict.fromkeys(("jsonl", "ndjson", "json"), "JSONEachRow")
# By default types are judged from the first 25,000 rows, and a later row that differs stops the query.
_WHOLE_FILE = (
    "input_format_max_rows_to_read_for_schema_inference = 1000000000000, "
    "input_format_max_bytes_to_read_for_schema_inference = 1000000000000000, "
    "input_format_try_infer_datetimes_only_datetime64 = 1, schema_inference_mode = 'union', "
    "input_format_parquet_local_time_as_utc = 0"
)
_NO_ZONE = r"DateTime64\((\d)\)"
_HALF_ZONED = """
SELECT c.path FROM file({source:String}, ParquetMetadata) ARRAY JOIN columns AS c
WHERE c.logical_type LIKE 'Timestamp%' GROUP BY 1 HAVING uniq(c.logical_type LIKE '%UTC=true%') > 1"""


def attach(client: Client, name: str, root: Path, pattern: str, scratch: Path) -> dict[str, str]:
    """Make a table of one file, or of all that match a pattern. `scratch` is an empty folder for it alone.

    Returns the columns that had to stay text, each with the cell that is the cause, or "" if it is blank.
    """
    path = root / Path(pattern).expanduser()
    matches = glob.glob(str(Path(pattern).expanduser()), root_dir=root, recursive=True)  # noqa: PTH207
    files = [path] if path.is_file() else sorted(filter(Path.is_file, (root / one for one in matches)))
    if not files:  # It may be on its way.
        raise Transient(f"Table {name}: there is no file {path}.", reason="missing_file")
    suffix = re.search(r"\.(\w+)(\.gz)?$", files[0].name.lower())
    if not suffix or suffix[1] not in _FORMATS:
        raise Fatal(f"Table {name}: {files[0]} is not .csv, .tsv, .parquet or .jsonl.", reason="config")
    try:
        if _FORMATS[suffix[1]] == "CSV":
            from lastgood.clients.clickhouse.sheets import attach_csv

            return attach_csv(client, name, files, scratch)
        return _attach_typed(client, name, files, scratch, _FORMATS[suffix[1]], suffix[0])
    except (DatabaseError, ValueError, EOFError) as error:
        what = re.sub(r"\s*\(in file/uri .*?\):?", "", one_line(plain(error)))
        what = re.sub(rf"{re.escape(str(scratch))}/(\d+)[\w.]*", lambda at: str(files[int(at[1])]), what)
        raise Fatal(f"Table {name} cannot be read from {path}: {what[:500]}", reason="bad_data") from None


def _attach_typed(
    client: Client, name: str, files: list[Path], scratch: Path, kind: str, suffix: str
) -> dict[str, str]:
    # Links with plain names, because the engine reads *, ? and {} anywhere in a path as a pattern.
    for n, file in enumerate(files):
        (scratch / f"{n:06}{suffix}").symlink_to(file.absolute())
    source = format_str(f"{scratch}/*")
    described = client.query(f"DESCRIBE file({source}, {kind}) SETTINGS {_WHOLE_FILE}").result_rows
    stored = {row[0]: row[1] for row in described}  # each column's type in the files
    shown = {column: quoted(column) for column in stored}  # SQL for its value in the view
    if kind == "Parquet":
        if mixed := client.query(_HALF_ZONED, {"source": f"{scratch}/*"}).result_rows:
            raise ValueError(f"the times in {mixed[0][0]!r} have a zone in some files and none in others")
        for column, type_ in stored.items():
            stored[column], shown[column] = _in_the_jobs_zone(shown[column], type_)
    table = f"{FILES}.{quoted(name)}"
    columns = ", ".join(f"{quoted(column)} {type_}" for column, type_ in stored.items())
    client.command(f"CREATE TABLE {table} ({columns}) ENGINE = File({kind}, {source})")
    values = ", ".join(f"{value} AS {quoted(column)}" for column, value in shown.items())
    client.command(f"CREATE VIEW {quoted(name)} AS SELECT {values} FROM {table}")
    if kind == "Parquet":  # The file states its types, so a column with no value has one too.
        return {}
    texts = [column for column, type_ in stored.items() if type_ == "Nullable(String)"]
    return dict.fromkeys(_without_values(client, table, texts), "")


def _without_values(client: Client, table: str, columns: list[str]) -> list[str]:
    if not columns:
        return []
    counts = ", ".join(f"count({quoted(column)})" for column in columns)
    filled = client.query(f"SELECT {counts} FROM {table}").result_rows[0]
    return [column for column, count in zip(columns, filled, strict=True) if not count]


def _in_the_jobs_zone(column: str, type_: str) -> tuple[str, str]:
    """The type to read a Parquet column as, and SQL for its value. With no zone, a type has the job's."""
    local = re.sub(r"(DateTime64\(\d), '[^']*'", r"\1", type_)
    if not re.search(_NO_ZONE, type_):
        return local, column
    # A time with no zone is stored as if it were in UTC, so its text in UTC is what the clock showed.
    clock = f"CAST({column}, {format_str(re.sub(_NO_ZONE, 'String', type_))})"
    return re.sub(_NO_ZONE, r"DateTime64(\1, 'UTC')", type_), f"CAST({clock}, {format_str(local)})"
