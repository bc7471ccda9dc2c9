"""What exceptions, the system, shells and databases mean by their errors. A new rule is one entry here."""

from lastgood.resilience.errors.reasons import index
from lastgood.resilience.errors.service_rules import SKEW

# By class name, so that no client library is imported. The nearest class in an error's ancestry decides.
CLASSES = index(
    timeout="""TimeoutError Timeout TimeoutException TimeoutExpired APITimeoutError ReadTimeout
        ConnectTimeout WriteTimeout PoolTimeout ReadTimeoutError ConnectTimeoutError""",
    network="""ConnectionError ConnectionRefusedError ConnectionResetError BrokenPipeError APIConnectionError
        TransportError NetworkError ConnectError ReadError WriteError ProtocolError RemoteProtocolError
        ProxyError NewConnectionError ChunkedEncodingError IncompleteRead RemoteDisconnected BadStatusLine
        URLError gaierror herror SSLError ClientConnectionError ClientPayloadError""",
    tls="SSLCertVerificationError",
    bad_request="UnsupportedProtocol InvalidURL MissingSchema InvalidSchema",
    malformed_reply="JSONDecodeError APIResponseValidationError DecodingError ContentDecodingError",
    context_length="LengthFinishReasonError",
    content_filter="ContentFilterFinishReasonError",
    resources="MemoryError BlockingIOError",
    missing_file="FileNotFoundError",
    permission="PermissionError",
    bug="""SyntaxError IndentationError TabError NameError ImportError ModuleNotFoundError TypeError
        AttributeError ReferenceError NotImplementedError IsADirectoryError NotADirectoryError""",
    # Subclasses of the above that bad data or a swallowed failure raise as often as bad code does.
    unknown="UnboundLocalError ParseError",
)

ERRNOS = index(
    network="""ECONNREFUSED ECONNRESET ECONNABORTED ENETDOWN ENETUNREACH ENETRESET EHOSTDOWN EHOSTUNREACH
        ENOTFOUND EPIPE""",
    timeout="ETIMEDOUT",
    locked="EBUSY ETXTBSY EDEADLK",
    resources="EAGAIN ENOMEM EMFILE ENFILE ENOBUFS",
    missing_file="ENOENT ESTALE",
    permission="EACCES EPERM EROFS",
    disk_full="ENOSPC EDQUOT",
)

# 159 (timeout) and 241 (memory) are either load or the query, and doubt means another try.
# This is 241 with no doubt: the limit is the query's own, and not the user's or the server's.
QUERY_MEMORY = r"Memory limit \(for query\) exceeded|Query memory limit exceeded"
CLICKHOUSE_CODES = index(
    overloaded="202 203 241 252 439 745",
    timeout="159 209",
    network="210 279",
    server="242 285 999",
    auth="164 192 193 194 195 497 516",
    sql="6 32 36 41 42 43 46 47 53 60 62 81 153 184 215 386 558",
    too_costly="158 307 396",
)

# SQLSTATE codes, or their two-character classes.
SQLSTATES = index(
    network="08",
    locked="40 55P03 55006",
    overloaded="53 57P03",
    server="57 58",
    timeout="57014",
    auth="28 42501",
    sql="42 3D 3F",
)

# (reason, pattern) on a mail or FTP reply. Here 4xx passes, and FTP's 550 may be a file that is late.
REPLY_CODES = (("server", r"4"), ("auth", r"53[045]"), ("bad_request", r"55\d\D+5\.1\."))

# (name, reason, pattern) on a message in lower case. The first match decides.
PHRASES = (
    ("clock skew", "clock", SKEW),
    (
        "certificate",
        "tls",
        r"certificate[ _]verify[ _]failed|ssl certificate problem|self.signed certificate"
        r"|wrong_version_number|x509: certificate|certificate has expired|host key verification failed",
    ),
    (
        "login",
        "auth",
        r"(?:password|peer|ident) authentication failed|access denied for user|permission denied \(publickey"
        r"|no pg_hba\.conf entry|no password supplied|unable to locate credentials|missing credentials"
        r"|fatal: authentication failed|pull access denied|\((?:invalidaccesskeyid|signaturedoesnotmatch)\)",
    ),
    (
        "lock",
        "locked",
        r"database (?:table )?is locked|deadlock|lock (?:wait )?timeout|could not (?:serialize|\w+ lock)"
        r"|resource busy|conflict with recovery",
    ),
    (
        "server busy",
        "overloaded",
        r"(?:too many|max) (?:connections|clients)|database system is|connection slots|system is booting",
    ),
    (
        "name look-up",
        "network",
        r"name resolution|could not (?:resolve|translate) host|name or service not known|nodename nor serv"
        r"|dial tcp: lookup",
    ),
    (
        "connection",
        "network",
        r"connection (?:refused|reset|closed|aborted|unexpectedly closed)|no route to host|broken pipe"
        r"|(?:network|host) is (?:unreachable|down)|lost connection|empty reply from server|transfer closed"
        r"|(?:could ?n.t|can.t|cannot|failed to|unable to) connect|terminating connection|early eof"
        r"|server (?:has gone away|closed the connection)|is the server running|ssl_error_syscall",
    ),
    (
        "timed out",
        "timeout",
        r"timed out|(?:statement|connect|i/?o) timeout|timeout in data|not responding|\w timeout\.?$",
    ),
    ("shared memory", "resources", r"shared memory segment"),  # PostgreSQL words it as a full disk
    ("disk", "disk_full", r"no space left on device|disk quota exceeded|disk is full"),
    (
        "resources",
        "resources",
        r"out of memory|cannot allocate memory|too many open files|resource temporarily unavailable",
    ),
    ("permission", "permission", r"permission denied|read-only file system|operation not permitted"),
    (
        "SQL",
        "sql",
        r"syntax error at (?:or near|end)|error in your sql syntax|no such (?:table|column):"
        r"|near\s+: syntax error|\b(?:relation|column)\s+does not exist",
    ),
    (
        "script",
        "bug",
        r"syntax error(?: near unexpected|: unexpected)|unexpected eof while looking|: unbound variable"
        r"|: command not found|: no module named|can't open file|error: cannot find module",
    ),
    (
        "wrong name",
        "not_found",
        r"unknown database|fatal: (?:database|role|repository)\s+(?:does not exist|not found)|nosuchbucket",
    ),
    ("missing file", "missing_file", r"no such file or directory|file has vanished"),
)
