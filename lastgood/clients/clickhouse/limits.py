"""Making a connection read-only, with limits that raise, as far as its account allows."""

import math

from clickhouse_connect.driver import Client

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


def restrict(client: Client, readonly: int, timeout: float) -> None:
    known = client.server_settings

    def value(name: str, default: str = "0") -> str:
        return client.get_client_setting(name) or (known[name].value if name in known else default)

    def change(name: str, to: object) -> bool:
        if allowed := name in known and not known[name].readonly and value("readonly") != "1":
            client.set_client_setting(name, to)
        return allowed

    for mode, limits in _MODES.items():
        if value(mode, "throw") != "throw" and not change(mode, "throw"):
            for limit in limits:
                if value(limit) != "0":
                    raise Fatal(
                        f"This ClickHouse account cuts results short without an error ({limit} = "
                        f"{value(limit)}, {mode} = {value(mode)}). Set its {mode} to 'throw'.",
                        reason="config",
                    )
    if math.isfinite(timeout) and value("max_execution_time") == "0":
        # The server should not go on with a query whose attempt has been stopped.
        change("max_execution_time", math.ceil(timeout) + 1)
    if value("readonly") == "0":
        change("readonly", readonly)  # last: nothing can be set after it
