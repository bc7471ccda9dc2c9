"""Making a connection read-only, with limits that raise, as far as its account allows."""

import math
from collections.abc import Sequence

from clickhouse_connect.driver import Client

from lastgood.clients.clickhouse.server import ServerError
from lastgood.resilience.errors.verdict import Fatal

# In any mode but "throw", reaching one of its limits gives part of the result and no error.
_MODES = {
    "read_overflow_mode": ("max_rows_to_read", "max_bytes_to_read"),
    "read_overflow_mode_leaf": ("max_rows_to_read_leaf", "max_bytes_to_read_leaf"),
    "result_overflow_mode": ("max_result_rows", "max_result_bytes"),
    "timeout_overflow_mode": ("max_execution_time",),
    "timeout_overflow_mode_leaf": ("max_execution_time_leaf",),
    "group_by_overflow_mode": ("max_rows_to_group_by",),
    "sort_overflow_mode": ("max_rows_to_sort", "max_bytes_to_sort"),
    "distinct_overflow_mode": ("max_rows_in_distinct", "max_bytes_in_distinct"),
    "set_overflow_mode": ("max_rows_in_set", "max_bytes_in_set"),
    "join_overflow_mode": ("max_rows_in_join", "max_bytes_in_join"),
    "transfer_overflow_mode": ("max_rows_to_transfer", "max_bytes_to_transfer"),
}
_TIME = "max_execution_time"
_TIME_BOUNDS = f"SELECT min, max FROM system.settings WHERE name = '{_TIME}'"
_CONSTRAINT_VIOLATION = 452
_SESSION = "SELECT serverTimezone(), timezone(), currentDatabase()"
# How an account may have the engine write values otherwise than it does by default.
_WRITING = {
    "format_csv_delimiter": ",",
    "output_format_csv_crlf_end_of_line": "0",
    "date_time_output_format": "simple",
    "bool_true_representation": "true",
    "bool_false_representation": "false",
    "output_format_decimal_trailing_zeros": "0",
    "output_format_json_quote_64bit_integers": "0",
}


def setting(client: Client, name: str, default: str = "0") -> str:
    known = client.server_settings
    return client.get_client_setting(name) or (known[name].value if name in known else default)


def prefer(client: Client, name: str, value: object) -> bool:
    """Change a setting if the account may. Returns whether it may."""
    if allowed := _may_set(client, name):
        client.set_client_setting(name, value)
    return allowed


def _may_set(client: Client, name: str) -> bool:
    known = client.server_settings
    return name in known and not known[name].readonly


def suit_server(client: Client, zone: str, timeout: float) -> Sequence[str]:
    """Have a server behave as the embedded engine does, and end a query whose attempt has been stopped.

    Returns the server's zone, the session's zone and the current database.
    """
    prefer(client, "session_timezone", zone)
    for name, usual in _WRITING.items():
        if setting(client, name, usual) != usual:
            prefer(client, name, usual)
    if not math.isfinite(timeout) or setting(client, _TIME) != "0" or not _may_set(client, _TIME):
        return client.query(_SESSION).result_rows[0]
    seconds: float = math.ceil(timeout) + 1
    try:
        session = client.query(_SESSION, settings={_TIME: seconds}).result_rows[0]
    except ServerError as error:
        if error.code != _CONSTRAINT_VIOLATION:
            raise
        # Reading the account's bounds costs the server more than a small report does, so it comes second.
        least, most = client.query(_TIME_BOUNDS).result_rows[0]
        seconds = min(max(seconds, float(least or 0)), float(most or 0) or math.inf)
        session = client.query(_SESSION).result_rows[0]
    prefer(client, _TIME, f"{seconds:.10g}")
    return session


def restrict(client: Client, readonly: int) -> None:
    """Make the client read-only, and have each limit raise. Fatal if a limit would cut results silently."""
    for mode, limits in _MODES.items():
        now = setting(client, mode, "throw")
        if now == "throw" or prefer(client, mode, "throw"):
            continue
        for limit in limits:
            if setting(client, limit) != "0":
                raise Fatal(
                    f"This ClickHouse account cuts results short without an error ({limit} = "
                    f"{setting(client, limit)}, {mode} = {now}). Set its {mode} to 'throw'.",
                    reason="config",
                )
    if setting(client, "readonly") == "0":
        prefer(client, "readonly", readonly)  # last: nothing can be set after it
