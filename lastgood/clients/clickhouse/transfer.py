"""Copying a streamed result, and noticing when it ends in an error or in totals."""

import mmap
import re
from pathlib import Path
from typing import BinaryIO

import urllib3
from clickhouse_connect.driver.exceptions import StreamFailureError

_CHUNK = 1 << 20
_CLOSING_ROWS = 5  # a blank line and the totals, then a blank line and two extremes
_TAIL = 1 << 15  # The server caps its closing message at half of this.
# Once it has sent "200 OK", a server can only append its error: framed, or bare before version 25.11.
# A value that quotes such an error never ends a result like this, as text is followed by a quote mark.
_ENDS_IN_ERROR = re.compile(rb"(?:__exception__\r\n|\(version \d[^\n\"]*\)\n)\Z")
_ERROR = re.compile(rb"Code: (\d+)\. DB::")


def copy(source: urllib3.HTTPResponse, into: BinaryIO) -> None:
    tail, broken = b"", None
    # read1 hands over what has arrived, where read would drop it if the connection then breaks.
    try:
        while chunk := source.read1(_CHUNK):
            into.write(chunk)
            tail = (tail + chunk[-_TAIL:])[-_TAIL:]
    except urllib3.exceptions.HTTPError as error:
        broken = error
    if _ENDS_IN_ERROR.search(tail[-200:]) and (found := list(_ERROR.finditer(tail))):
        raise StreamFailureError(tail[found[-1].start() :].decode(errors="replace"), code=int(found[-1][1]))
    if broken:
        raise ConnectionError(f"ClickHouse's reply was cut short: {broken}") from broken


def drop_totals(csv: Path, start: int) -> None:
    """Cut off the totals and extremes that the engine adds after a blank line, also for a view's query."""
    if csv.stat().st_size == start:
        return
    with csv.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            end = _end_of_rows(data, start)
        file.truncate(end)


def _end_of_rows(data: mmap.mmap, start: int) -> int:
    """Where the first blank line among the last few rows starts, or else the end. It reads backwards."""
    end = line_end = len(data)
    quotes = rows = 0
    while line_end > start and rows < _CLOSING_ROWS:
        line_start = max(start, data.rfind(b"\n", start, line_end - 1) + 1)
        line = data[line_start:line_end]
        quotes += line.count(b'"')
        if quotes % 2 == 0:  # not inside a cell
            rows += 1
            if line in (b"\n", b"\r\n"):
                end = line_start
        line_end = line_start
    return end
