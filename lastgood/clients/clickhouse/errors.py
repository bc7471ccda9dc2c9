"""Telling a fault in the SQL, which a repair may mend, from a fault of the server or the data."""

import re

from lastgood.resilience.errors.verdict import Fatal

BAD_ARGUMENTS, READONLY, TOO_MANY_ROWS = 36, 164, 396
# The engine hands a throwIf() back only as text. This starts that of a column with two meanings.
AMBIGUOUS = "In the column"

# No change to the query would help with these. The classifier says which of them are worth another try.
_NOT_THE_QUERY = {
    *(159, 201, 202, 203, 241, 252, 364, 373, 394, 439, 745),  # load, quotas, cancellation
    *(3, 32, 33, 95, 96, 198, 209, 210, 279, 297, 519),  # the network
    *(225, 236, 242, 244, 254, 285, 286, 289, 369, 415, 473, 999),  # replicas and Keeper
    *(40, 74, 75, 76, 107, 173, 243, 246, 499, 500),  # memory, disks and object stores
    *(192, 193, 194, 195, 291, 452, 497, 516),  # the account
    *(1000, 1001, 1002),  # errors from the server's own libraries
}
TOO_COSTLY = frozenset({158, 307, TOO_MANY_ROWS})
_CUT_SHORT = 32  # also what toInt32('') gives


class QueryError(Fatal):
    """The engine refused the SQL, or the SQL failed on the data. Trying it again cannot help."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message, reason="too_costly" if code in TOO_COSTLY else "sql")
        self.code = code


def plain(error: BaseException | str) -> str:
    """The engine's own words, without the client's preamble or the version."""
    text = re.sub(r"(?s)^.*?(?=Code: \d+\. DB::)", "", str(error), count=1)
    text = re.sub(r"(?s)\W*In scope SELECT formatQuery\(.*(?=\. \([A-Z_]+\))", "", text)
    return re.sub(r"(?s)\s*\(version \d.*$", "", text).replace("DB::Exception: ", "").strip()


def as_fatal(error: Exception) -> Fatal | None:
    """The error as a fault in the SQL or in a table's file, if it is one."""
    code, message = getattr(error, "code", None), plain(error)
    if not isinstance(code, int):
        return None
    if doubt := re.match(rf"(?s)Code: 395\. ({AMBIGUOUS} .*?): while executing", message):
        return Fatal(f"A table's file is ambiguous. {doubt[1]}.", reason="bad_data")
    if "(in file/uri " in message and "while executing 'FUNCTION" not in message:
        return Fatal(f"A table's file cannot be read: {message[:600]}", reason="bad_data")
    if code == READONLY:
        fix = "On a server, SETTINGS and table functions such as url() need an account with readonly = 2."
        return QueryError(f"{message} {fix}", code)
    if code in _NOT_THE_QUERY and not (code == _CUT_SHORT and "Cannot parse" in message):
        return None
    return QueryError(message, code)
