"""What HTTP services, and model providers above all, mean by their errors. A new rule is one entry here."""

from lastgood.resilience.errors.reasons import index

# (reason, pattern) on an error's code or type, in snake case. These decide, whatever the message says.
EXACT_CODES = (
    (
        "malformed_reply",
        r"tool_use_failed|(json_validate|output_parse)_failed|malformed_(function|tool)_call",
    ),
    ("malformed_reply", r"invalid_tool_generation|^model_error$"),
    ("context_length", r"context_(length|window|size)|above_max_length|(request|payload)_too_large"),
    ("context_length", r"(prompt|input)_too_l|tokens_limit_reached"),
    ("clock", r"time_too_skewed"),
    ("rate_limit", r"in_flight|concurren"),
    ("quota", r"insufficient_(\w+_)?(quota|credit|balance|fund)|(credit|balance)s?_(exhausted|depleted)"),
    (
        "quota",
        r"budget_exceeded|^billing_(error|not_|hard|dis)|spend(ing)?_limit|enough_balance|payment_required|arrearage",
    ),
    ("quota", r"blocked_api_access|exceeded_current_quota"),
    ("content_filter", r"content_filter(ed)?$|policy_violation|prohibited_content|^safety$|^blocklist$"),
    ("content_filter", r"data_inspection_failed|moderation_blocked"),
    ("auth", r"(invalid|expired|revoked)_(api_)?key|key_(invalid|expired)|unsupported_country"),
    ("auth", r"(account|access|organization)_(deactivated|terminated|restricted|suspended)"),
    ("not_found", r"(model|deployment)_(not_found|decommissioned|deprecated|retired)"),
    ("not_found", r"^(invalid|unknown)_model$"),
    ("overloaded", r"overloaded|capacity"),
)

# These name a family, so the message may overrule them.
BROAD_CODES = (
    ("rate_limit", r"rate_?limit|too_many_requests|resource_exhausted|throttl|slow_down"),
    ("rate_limit", r"usage_limit|quota_exceeded"),
    ("overloaded", r"unavailable|not_ready"),
    ("timeout", r"timeout|timed_out|deadline_exceeded"),
    ("network", r"^(api_)?connection_error"),
    ("server", r"server_error|^internal(_error)?$|^aborted$"),
    ("auth", r"authenticat|^auth_error|^unauthorized|permission_(error|denied)|access_denied"),
    ("not_found", r"^not_found"),
    ("bad_request", r"not_supported|^unsupported_|unknown_parameter"),
)

# These are put on anything, so they count only where their sender gives no status, as in a stream.
VAGUE_CODES = (
    ("bad_request", r"^invalid_(request|argument)|^bad_request|^failed_precondition|^validation"),
    ("server", r"^(api|upstream|provider)_error"),
)

# A limit that no short wait lifts, one that it does, and one that is an allowance unless a wait is stated.
LONG_WINDOW = r"per[ _-]?(?:day|week|month)|daily|weekly|monthly|\b[rt]pd\b|/ ?(?:day|month)|24.hour"
SHORT_WINDOW = r"(?:per[ _-]?|/ ?)(?:sec|min)|\b[rt]p[ms]\b"
ALLOWANCE = (
    r"exceeded your (?:current )?quota|usage limit|quota (?:\w+ ){0,2}(?:exhausted|used up)"
    r"|out of .{0,20}quota|used (?:up|all) .{0,30}(?:usage|allocation|quota)|been paused"
)

# AWS says so with a 403. A clock that is off after a sleep or a boot is soon set right.
SKEW = r"between the request time and the|signature expired: \w+ is now earlier"

_CALL = r"(?:tool|function)[ _-]?(?:call|use)"
_SAMPLE = rf"(?:{_CALL}|(?:tool|function) arguments|model(?:'s)? (?:output|response)|generated \w+)"
_BROKEN = r"(?:malformed|incomplete|truncated|unparse?able|invalid|empty|cut off|corrupt)"
_CAP = r"(?:budget|(?:spend(?:ing)?|credit|key|billing hard) (?:limit|cap))"
_MONEY = r"(?:balance|credits?|funds)"

# (name, reason, pattern) on the service's own words, in lower case. The first match decides.
PHRASES = (
    (
        "the request's own history",
        "bad_request",
        rf"^(?:(?!{_BROKEN} {_CALL}).){{0,300}}?"
        r"(?:\bmessages(?:\[\d|\.\d).{0,80}tool|tool_(?:call|use)_id|(?:tool|function) call (?:id|turn))",
    ),
    (
        "a bad sample",
        "malformed_reply",
        rf"{_BROKEN} (?:json in (?:the )?)?{_SAMPLE}|(?:pars|decod)(?:e|ing) (?:\w+ ){{0,3}}{_SAMPLE}"
        rf"|{_SAMPLE}.{{0,40}}(?:{_BROKEN}|(?:validation|parsing) fail|ended (?:early|unexp))"
        rf"|{_SAMPLE}.{{0,40}}not (?:be )?(?:valid|parsed|match|decoded|read|completed?\b)"
        rf"|model (?:produced|generated|emitted|called|did not (?:call|return|produce))\b"
        rf"|returned (?:an? )?{_BROKEN}"
        rf"|{_BROKEN} (?:response|completion)\b(?![ _](?:format|schema))|eof while parsing"
        r"|failed to (?:call a function|(?:generate|validate) json|parse input at pos)"
        r"|no valid (?:tool call|response)|unexpected tokens? (?:remaining|\d+ while)"
        r"|unknown (?:channel|recipient)",
    ),
    ("clock skew", "clock", SKEW),
    ("requests in flight", "rate_limit", r"in-flight requests|concurren\w+ (?:\w+ )?(?:limit|requests)"),
    ("peak load", "overloaded", r"high (?:demand|traffic|load)|peak load"),
    (
        "too long",
        "context_length",
        r"(?:exceed|longer than|maximum|greater than|less than).{0,50}context[ _](?:length|size|window|limit)"
        r"|context[ _](?:length|size|window).{0,20}exceed|maximum (?:model|prompt|input) length"
        r"|(?:prompt|input|request|payload|messages?|tokens\)) (?:is |was )?too (?:long|large)"
        r"|too large (?:for model|to process)|must (?:have|be) (?:less|fewer) than \d+ tokens"
        r"|input (?:token count|tokens|length).{0,30}exceeds? (?!.{0,40}(?:rate|per.min|quota))"
        r"|reduce the length of|max_new_tokens must be <=|output limit was reached|at least 1, got -"
        r"|(?:prompt|input) cannot exceed|exceeded model token limit|range of input length"
        r"|context.{0,10}overflow",
    ),
    ("a limit of zero", "quota", r"\blimit: 0(?!\.?\d)"),
    (
        "no money",
        "quota",
        rf"(?:insufficient|not enough|\bno|requires more|out of|(?:all|your) available|have any) "
        rf"(?:\w+ )?{_MONEY}"
        r"(?!s? (?:\w+ ){1,2}(?:charged|deducted|consumed|billed))"
        rf"|{_MONEY} (?:\w+ ){{0,2}}(?:depleted|exhausted|insufficient|too low|used up)"
        rf"|{_CAP}.{{0,20}}(?:exceeded|exhausted|reached)|(?:exceeded|reached).{{0,30}}{_CAP}"
        r"|specified (?:\w+ )?api usage limits|account is not active|pay .{0,20}invoice"
        r"|(?:payment|extra usage|subscription|paid plan) (?:is )?required|billing (?:is )?(?:not |dis)",
    ),
    (
        "a closed account",
        "auth",
        r"(?:organization|account|access|resource) (?:\S+ )?(?:has been|was|is) (?:temporarily )?"
        r"(?:disabled|deactivated|suspended|terminated|blocked)|location is not supported"
        r"|service unavailable for (?:this |your )?account",
    ),
    (
        "content policy",
        "content_filter",
        r"content (?:management |filtering )?polic|usage polic|safety system|flagged (?:by|for|as)"
        r"|requires moderation|content exists risk|(?:inappropriate|unsafe|sensitive) content"
        r"|blocked by .{0,20}(?:guardrail|safety|content filter)|prompt injection",
    ),
    (
        "the service's own database",
        "server",
        r"(?:reach|connect to|query) (?:the )?database|connection pool|all connection attempts failed"
        r"|query engine|prisma|database (?:connection|error)",
    ),
    ("for now", "overloaded", r"temporarily (?:un|not )available"),
    ("for now", "server", r"(?:not |un)available (?:right now|at the moment)"),
    (
        "a bad key",
        "auth",
        r"(?:invalid|incorrect|missing|expired|wrong|\bno) (?:x-)?(?:(?:api|subscription).?key|credentials)"
        r"|api[ _-]?key.{0,20}(?:not valid|invalid|expired|revoked|leaked)|authentication fail"
        r"|not (?:allowed|authorized|permitted) to (?:access|use|perform)",
    ),
    (
        "no such model",
        "not_found",
        r"\bmodel\b.{0,80}(?:does not exist|not found|decommissioned|been (?:deprecated|retired|removed))"
        r"|(?:invalid|unknown|no such|not a valid|non-serverless) model\b|model not exist"
        r"|no endpoints found|(?:unexpected|unknown) endpoint",
    ),
    # As good as gone, so that a fallback takes over.
    ("a model that its host cannot hold", "not_found", r"\bmodel requires more (?:\w+ )?memory"),
    (
        "a bad parameter",
        "bad_request",
        r"(?:unsupported|unrecognized|unknown|invalid) (?:request )?(?:parameter|argument|value|schema|field)"
        r"|(?<!object )does not support|(?:is|are) not supported|requires --\w"
        r"|jinja (?:exception|template)|at row \d+, column|input validation error"
        r"|(?:system|assistant|user|tool) (?:messages?|outputs?|role) (?:must|at the)|found tool (?:out|res)"
        r"|roles must alternate|must be one of|extra inputs are not"
        r"|missing required (?:parameter|field)|parameter\s+is not allowed"
        r"|max_(?:completion_)?tokens.{0,30}(?:exceeds|too large|must be|>)",
    ),
    (
        "a rate limit",
        "rate_limit",
        r"rate[ -]?limit|too many (?:requests|tokens)|throttl(?:ed|ing)|no deployments available|per[ -]min",
    ),
    ("an allowance", "rate_limit", ALLOWANCE),
    (
        "overloaded",
        "overloaded",
        r"overloaded|capacity|(?:server|service|model) (?:is )?(?:too )?busy|service unavailable"
        r"|loading model|model is (?:\w+ )?(?:loading|not ready)|no healthy (?:deployments|upstream)"
        r"|queue is full|is degraded|degraded (?:function|service|state)",
    ),
    (
        "a lost upstream",
        "network",
        r"upstream connect error|connection (?:error|reset|refused|closed|lost)|disconnected|socket hang up"
        r"|^terminated|fetch failed|other side closed|premature close",
    ),
    (
        "timed out",
        "timeout",
        r"timed out|(?:gateway|request|read|upstream|idle|second) time-?out|timeout (?:while|after)"
        r"|deadline exceeded",
    ),
    (
        "its own fault",
        "server",
        r"internal (?:server |service )?error|server had an error|bad gateway|crashed"
        r"|out of memory|(?:operation|request|generation|stream) (?:was )?(?:cancell?ed|aborted|interrupted)"
        r"|(?:no|(?:get|read|receive) (?:a |the )?) ?response from|model (?:is |was )?(?:un|re)loaded",
    ),
)

# The service expects the fault to pass.
PASSING = (
    r"(?:try again|retry) (?:later|shortly|soon|in a |after a )|please retry|transient"
    # A sentence of its own that asks for the same request again, and finds no fault with it.
    r"|^(?!.*\b(?:invalid|must)\b)(?:.*[.!] )?(?:please )?try (?:(?:your|the) request )?again\b(?! with)"
)

STATUSES = index(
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

# These say more than a catch-all code such as "server_error" beside them does.
TELLING_STATUSES = (401, 402, 403, 404, 408, 413, 429, 504, 529)
