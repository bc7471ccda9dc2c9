"""The classifier's knowledge, as tables. A new rule is one entry here and one test case."""

from lastgood.resilience.verdict import Kind, Verdict

# Reason -> its kind, and how a message puts it.
REASONS: dict[str, tuple[Kind, str]] = {
    "rate_limit": ("transient", "rate limited"),
    "overloaded": ("transient", "the service is overloaded"),
    "server": ("transient", "the service failed"),
    "timeout": ("transient", "timed out"),
    "network": ("transient", "the connection failed"),
    "malformed_reply": ("transient", "the reply is malformed"),
    "locked": ("transient", "locked by something else"),
    "resources": ("transient", "the host is short of resources"),
    "missing_file": ("transient", "a file is missing"),
    "killed": ("transient", "killed"),
    "unknown": ("transient", "failed"),
    "auth": ("fatal", "access was refused"),
    "quota": ("fatal", "the credit or quota is spent"),
    "context_length": ("fatal", "over the size limit"),
    "content_filter": ("fatal", "the content was refused"),
    "not_found": ("fatal", "not found"),
    "bad_request": ("fatal", "the request was refused"),
    "tls": ("fatal", "the TLS set-up is wrong"),
    "permission": ("fatal", "permission was denied"),
    "disk_full": ("fatal", "the disk is full"),
    "sql": ("fatal", "the query is wrong"),
    "too_costly": ("fatal", "the query is over a limit"),
    "bug": ("fatal", "the job's code is wrong"),
}


def decided(reason: str, message: str, rule: str, wait: float | None = None) -> Verdict:
    line = " ".join(message[:2000].split())
    return Verdict(REASONS[reason][0], reason, line if len(line) <= 500 else f"{line[:499]}…", wait, rule)


def _index(**table: str) -> dict[str, str]:
    return {key: reason for reason, keys in table.items() for key in keys.split()}


# A service's error codes and types, in snake case. These mean one thing, whatever the message says.
EXACT_CODES = _index(
    malformed_reply="""tool_use_failed json_validate_failed output_parse_failed malformed_function_call
        invalid_tool_generation model_error""",
    context_length="""context_length_exceeded exceed_context_size_error string_above_max_length
        request_too_large tokens_limit_reached context_window_exceeded_error""",
    quota="""insufficient_quota budget_exceeded billing_error billing_not_active billing_hard_limit_reached
        credit_balance_exhausted insufficient_credits insufficient_balance blocked_api_access arrearage
        billing_disabled exceeded_current_quota_error""",
    content_filter="""content_filter content_policy_violation content_policy_violation_error
        responsible_ai_policy_violation data_inspection_failed""",
    auth="""invalid_api_key api_key_invalid account_deactivated organization_restricted expired_key
        unsupported_country_region_territory""",
    not_found="model_not_found model_decommissioned deployment_not_found invalid_model unknown_model",
    rate_limit="in_flight_budget_exhausted",
    overloaded="server_is_overloaded overloaded_error engine_overloaded capacity_exceeded no_capacity",
)

# These name a family, so the message may overrule them.
BROAD_CODES = _index(
    rate_limit="""rate_limit_exceeded rate_limit_error rate_limited rate_limit_reached too_many_requests
        resource_exhausted throttling throttling_exception slow_down""",
    overloaded="unavailable unavailable_error service_unavailable_error resource_unavailable",
    timeout="timeout timeout_error request_timeout deadline_exceeded",
    server="server_error internal internal_error internal_server_error upstream_error aborted",
    auth="authentication_error permission_error unauthenticated permission_denied access_denied_exception",
    not_found="not_found_error not_found",
    bad_request="not_supported_error unsupported_parameter unsupported_value unknown_parameter",
)

# These are put on anything, so they count only where there is no status, as in a stream.
VAGUE_CODES = _index(
    bad_request="invalid_request_error bad_request_error bad_request invalid_argument failed_precondition",
    server="api_error",
)

_TOOL = r"(?:tool|function)[ _-]?(?:call|use)"

# (name, reason, pattern) on the service's own words. The first match decides, so the narrow come first.
PHRASES = (
    ("request's own history", "bad_request", r"\bmessages(?:\[\d|\.\d).{0,80}tool|tool_call_id|tool_use_id"),
    (
        "bad sample",
        "malformed_reply",
        rf"(?:malformed|incomplete|truncated|unparse?able|invalid) {_TOOL}|{_TOOL} validation failed"
        rf"|(?:pars(?:e|ing)|decod(?:e|ing)) (?:\w+ ){{0,3}}(?:{_TOOL}|model output)|failed to call a function"
        rf"|{_TOOL}.{{0,40}}(?:malformed|incomplete|truncated|not valid json|could not be parsed)"
        r"|model (?:produced|generated|returned|emitted) (?:an? )?(?:invalid|malformed|empty)"
        r"|failed to (?:generate|validate) json|failed to parse input at pos|empty (?:response|completion)",
    ),
    ("requests in flight", "rate_limit", r"in-flight requests|concurren\w+ (?:\w+ )?(?:limit|requests)"),
    ("peak load", "overloaded", r"high (?:demand|traffic|load)|peak load"),
    (
        "too long",
        "context_length",
        r"(?:exceed|longer than|maximum|greater than).{0,50}context[ _](?:length|size|window|limit)"
        r"|context[ _](?:length|size|window).{0,20}exceed|(?:prompt|input|request|payload) (?:is )?too (?:long|large)"
        r"|input token count.{0,30}exceeds|maximum (?:model|prompt) length|reduce the length of"
        r"|max_new_tokens.{0,5} must be <=|too large for model|output limit was reached",
    ),
    (
        "no money",
        "quota",
        r"insufficient (?:\w+ )?(?:balance|credits?|funds)|credit balance|(?:no|more|out of) credits"
        r"|budget.{0,20}exceeded|exceeded.{0,12}budget|(?:spend(?:ing)?|credit|key) (?:limit|cap)"
        r"|specified (?:\w+ )?api usage limits|\blimit: 0(?![.\d])|payment required|billing (?:is )?(?:not |dis)",
    ),
    (
        "content policy",
        "content_filter",
        r"content (?:management |filtering )?polic|usage polic|safety system|flagged (?:by|for|as)"
        r"|requires moderation|content exists risk|inappropriate content",
    ),
    (
        "service's own database",
        "server",
        r"(?:reach|connect to) (?:the )?database|connection pool|all connection attempts failed",
    ),
    (
        "bad key",
        "auth",
        r"(?:invalid|incorrect|missing|expired|wrong|no) (?:x-)?(?:api[ _-]?key|subscription key|credentials)"
        r"|api[ _-]?key.{0,20}(?:not valid|invalid|expired|revoked|leaked)|authentication fail"
        r"|(?:organization|account) has been (?:disabled|deactivated|suspended)|location is not supported",
    ),
    ("for now", "server", r"(?:not |un)available (?:right now|at the moment)"),
    (
        "no such model",
        "not_found",
        r"\bmodel\b.{0,80}(?:does not exist|not found|decommissioned|been (?:deprecated|retired|removed))"
        r"|(?:invalid|unknown|no such|not a valid) model\b(?! output| response)|model not exist|no endpoints found",
    ),
    (
        "bad parameter",
        "bad_request",
        r"(?:unsupported|unrecognized|unknown|invalid) (?:request )?(?:parameter|argument|value|schema|field)"
        r"|does not support|max_(?:completion_)?tokens.{0,30}(?:exceeds|too large|must be)|requires --\w"
        r"|roles must alternate|extra inputs are not",
    ),
    (
        "rate limit",
        "rate_limit",
        r"rate[ -]?limit|too many (?:requests|tokens)|throttl(?:ed|ing)|no deployments available|per[ -]min",
    ),
    (
        "overloaded",
        "overloaded",
        r"overloaded|capacity|(?:server|service) (?:is )?(?:too )?busy|loading model|model is (?:\w+ )?loading"
        r"|(?:temporarily|service) unavailable|queue is full",
    ),
    (
        "proxy lost its upstream",
        "network",
        r"upstream connect error|connection (?:error|reset|refused|closed|lost)|disconnected|socket hang up",
    ),
    ("timed out", "timeout", r"timed out|(?:gateway|request|read|upstream) time-?out|deadline exceeded"),
    ("passing fault", "server", r"internal (?:server )?error|(?:try again|retry) (?:later|shortly|in a )"),
)

# A limit that no short wait lifts, and one that it does.
LONG_WINDOW = r"per[ _-]?(?:day|week|month)|daily|weekly|monthly|\b[rt]pd\b|/ ?(?:day|month)"
SHORT_WINDOW = r"per[ _-]?(?:sec|min)|\b[rt]p[ms]\b"

STATUSES = _index(
    auth="401 403 407 451",
    quota="402",
    not_found="301 308 404 410",
    timeout="408 504 522 524",
    context_length="413",
    rate_limit="420 429",
    overloaded="498 503 529",
    server="409 421 423 424 425 499",
    bad_request="501 505",
)

# By class name, so that no client library is imported. The nearest class in an error's ancestry decides.
CLASSES = _index(
    timeout="""TimeoutError Timeout TimeoutException TimeoutExpired APITimeoutError ReadTimeout ConnectTimeout
        WriteTimeout PoolTimeout ReadTimeoutError ConnectTimeoutError""",
    network="""ConnectionError APIConnectionError TransportError NetworkError ConnectError ReadError WriteError
        ProtocolError RemoteProtocolError ProxyError NewConnectionError ChunkedEncodingError IncompleteRead
        RemoteDisconnected BadStatusLine URLError gaierror herror SSLError ClientConnectionError
        ClientPayloadError ConnectionRefusedError ConnectionResetError BrokenPipeError""",
    tls="SSLCertVerificationError",
    bad_request="UnsupportedProtocol InvalidURL MissingSchema InvalidSchema",
    malformed_reply="JSONDecodeError APIResponseValidationError DecodingError ContentDecodingError",
    context_length="LengthFinishReasonError",
    content_filter="ContentFilterFinishReasonError",
    resources="MemoryError BlockingIOError",
    missing_file="FileNotFoundError",
    permission="PermissionError",
    bug="""SyntaxError IndentationError TabError NameError ImportError ModuleNotFoundError TypeError
        AttributeError NotImplementedError IsADirectoryError NotADirectoryError""",
    # Subclasses of the above that bad data or a swallowed failure raise as often as bad code does.
    unknown="UnboundLocalError ParseError",
)

ERRNOS = _index(
    network="ECONNREFUSED ECONNRESET ECONNABORTED ENETDOWN ENETUNREACH ENETRESET EHOSTDOWN EHOSTUNREACH EPIPE",
    timeout="ETIMEDOUT",
    locked="EBUSY ETXTBSY EDEADLK",
    resources="EAGAIN ENOMEM EMFILE ENFILE ENOBUFS",
    missing_file="ENOENT ESTALE",
    permission="EACCES EPERM EROFS",
    disk_full="ENOSPC EDQUOT",
)

# 159 (timeout) and 241 (memory) are either load or the query, and doubt means another try.
CLICKHOUSE_CODES = _index(
    overloaded="202 203 241 252 439 745",
    timeout="159 209",
    network="210 279",
    server="242 285 999",
    auth="164 192 193 194 195 497 516",
    sql="6 32 36 41 42 43 46 47 53 60 62 81 153 184 215 386 558",
    too_costly="158 307 396",
)

# SQLSTATE codes, or their two-character classes.
SQLSTATES = _index(
    network="08",
    locked="40 55P03 55006",
    overloaded="53 57P03",
    server="57 58",
    timeout="57014",
    auth="28 42501",
    sql="42 3D 3F",
    disk_full="53100",
)

# (name, reason, pattern) on what the system, a shell or a database driver prints.
SYSTEM_PHRASES = (
    (
        "certificate",
        "tls",
        r"certificate[ _]verify[ _]failed|ssl certificate problem|self.signed certificate|wrong_version_number"
        r"|x509: certificate|certificate has expired|host key verification failed",
    ),
    (
        "login",
        "auth",
        r"authentication failed|access denied for user|permission denied \(publickey|no pg_hba\.conf entry",
    ),
    (
        "lock",
        "locked",
        r"database (?:table )?is locked|deadlock|lock (?:wait )?timeout|could not (?:serialize|\w+ lock)"
        r"|resource busy",
    ),
    ("database busy", "overloaded", r"too many (?:connections|clients)|database system is|connection slots"),
    (
        "name look-up",
        "network",
        r"name resolution|could not (?:resolve|translate) host|name or service not known|nodename nor servname",
    ),
    (
        "connection",
        "network",
        r"connection (?:refused|reset|closed|aborted|unexpectedly closed)|(?:network|host) is (?:unreachable|down)"
        r"|no route to host|broken pipe|(?:could ?n.t|can.t|failed to|unable to) connect|lost connection"
        r"|server (?:has gone away|closed the connection)|empty reply from server|transfer closed",
    ),
    ("timed out", "timeout", r"timed out|statement timeout"),
    ("disk", "disk_full", r"no space left on device|disk quota exceeded|disk is full"),
    (
        "resources",
        "resources",
        r"out of memory|cannot allocate memory|too many open files|resource temporarily",
    ),
    ("permission", "permission", r"permission denied|read-only file system|operation not permitted"),
    (
        "SQL",
        "sql",
        r"syntax error at (?:or near|end)|error in your sql syntax|no such (?:table|column):|near\s+: syntax error"
        r"|\b(?:relation|column)\s+does not exist",
    ),
    (
        "script",
        "bug",
        r"syntax error(?: near unexpected|: unexpected)|unexpected eof while looking|: unbound variable"
        r"|: command not found|: no module named|can't open file",
    ),
    ("missing file", "missing_file", r"no such file or directory"),
)
