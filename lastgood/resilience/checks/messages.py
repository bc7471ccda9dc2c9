"""How tools, servers and models say that they failed. Text in, the telling words out."""

import json
import re
from typing import Any

CLICKHOUSE = r"Code: \d+\. DB::\w*Exception: "
# The start of a line that reports an error. "Mean error: 0.3" and "Error: none" report none.
_ERROR_LINE = (
    rf"{CLICKHOUSE}|__exception__|Traceback \(most recent|Exception in thread |curl: \(\d+\) "
    r"|(?:ORA|SP2)-\d+: |Msg \d+, Level \d+|ERROR \d+ \(|(?:Killed|Terminated|Segmentation fault.*)$"
    r"|(?:[\w.]+Error|[\w.]*Exception|panic): |(?:\S*/)?(?:ba|da|z)?sh: "
    r"|(?i:(?:[\w./-]+: )?(?:(?:api|http|php|fatal|parse|runtime|server|internal|unexpected|got) ){0,2}"
    r"(?:error|fatal)(?: code| \(?\d+\)?)?:"
    r"(?! *(?:none\b|n/a|null\b|false\b|\"\"|\[\]|\d\d? ?%?$|0\b|-?\d+\.\d)))"
)
# What follows such a line: a stack, or a database's details.
_MORE = r"\s|(?:DETAIL|HINT|CONTEXT|STATEMENT|LINE \d+|Caused by|[\w-]+: (?:detail|hint)):|Node\.js v"
# An error only if it is all that the output says.
_PHRASES = (
    r"(?:[a-z'\d-]+ ){0,4}(?:limit|quota) (?:reached|exceeded)",
    r"you(?:'ve| have)? (?:hit|reached|exceeded) your|too many requests|prompt is too long",
    r"(?:your )?credit balance is too low|insufficient[ _](?:quota|credits?|balance)",
    r"(?:invalid|incorrect|missing) (?:api[ _-]?key|token|credentials)",
    r"authentication (?:failed|required)|not logged in|(?:access|permission) denied",
    r"(?:request|connection|operation) (?:timed out|refused|failed)",
    r"(?:failed|unable) to (?:connect|fetch|authenticate)",
    r"internal server error|bad gateway|service (?:temporarily )?unavailable|gateway time-?out",
    r"upstream connect error|no healthy upstream",
    r"an? (?:\w+ )?error (?:has )?occurred|something went wrong",
    r"no such file or directory|command not found",
    r"(?:(?:page )?not found|unauthori[sz]ed|forbidden|bad request|overloaded)\W*$",
    r"(?:execution |connection )?error\W*$",
)
_LEAD = r"(?!no (?!healthy|such)|zero |0 )(?:\S+: ){0,3}(?:(?:HTTP\S* )?[45]\d\d[ :-]+)?"
_PHRASE = f"(?i){_LEAD}(?:{'|'.join(_PHRASES)})"
_APOLOGY = r"(?:I'm |I am )?(?:\w+ )?sorry|I apologi[sz]e|unfortunately|I'm afraid|as an AI[^,]*"
_CANNOT = r" (?:can't|cannot|can not|won't|couldn't|could not)|(?:'m| am| was)(?: un| not |n't )able to"
_TASK = (
    r"help(?! but| notic| think)|assist|comply|fulfil|provide|complete|do that|access|browse|generate"
    r"|create|write|produce|continue|proceed|summari[sz]e"
)
_REFUSAL = (
    rf"(?i)(?:{_APOLOGY})?[,.! ]*(?:but )?I(?:(?:{_CANNOT})(?: be able to)? (?:{_TASK})| must decline"
    r"| (?:don't|do not) have (?:access|permission|the ability|real-time)| need (?:your )?permission)"
)
_PAGE = r"(?is)(?:<\?xml[^>]*>\s*|<!--(?:(?!-->).)*-->\s*){0,9}<(?:!doctype html|html|head|body)[\s>]"
_BAD_TITLE = (
    r"(?i)(?:(?:http )?(?:error|status) )?[45]\d\d(?:$| ?[-:|(\u2013]| (?:bad|not|forb|unauth|internal"
    r"|service|gateway|too many|error))|(?:server |application |proxy )?error(?:$| ?[-:|(]| response)"
    r"|just a moment|attention required|(?:sign|log) ?in(?:$| to | ?[-|\u00b7])"
    r"|(?:site |down for |under )maintenance|(?:page|file) not found|.*\| [45]\d\d: "
)
_ERROR_KEYS = {"error", "errors", "exception", "fault", "errormessage", "errormsg", "errmsg", "errorcode"}
# What else an API puts beside its error. Any other key with a value makes the object a record.
_BESIDE = (
    "message msg detail details description errordescription errortype reason title type code status"
    " statuscode ok success requestid traceid timestamp path instance documentationurl stack stacktrace"
    " trace hint object param"
)
_FEW_LINES = 30  # past this, a text that starts with an error and is no stack trace is a report of errors


def whole_error(text: str) -> str | None:
    """The first line of a text that is nothing but an error message. None for any other text."""
    lines = [line for line in text.splitlines() if line.strip()]
    if not lines:
        return None
    first = _bare(lines[0])
    if re.match(_ERROR_LINE, first):
        own = [line for line in lines if not re.match(_MORE, line)]
        return first if len(own) <= _FEW_LINES else None
    if len(lines) <= 3 and re.match(_PHRASE, first):
        return first
    return None


def last_error(text: str) -> tuple[list[str], list[str]] | None:
    """If a text ends in its only error: the lines before the error, and the error's own lines."""
    lines = [line for line in text.splitlines() if line.strip()]
    start = None
    for at in reversed(range(len(lines))):
        if re.match(_ERROR_LINE, lines[at]):
            start = at
        elif not re.match(_MORE, lines[at]):
            break
    if not start or any(re.match(_ERROR_LINE, line) for line in lines[:start]):
        return None
    return lines[:start], lines[start:]


def refusal(text: str) -> str | None:
    """The first line of a text that opens with a model's refusal in English. None for any other text."""
    first = _bare(text[:1000].partition("\n")[0])
    opens = first.lower().startswith(("i ", "i'", "sorry", "unfortunately", "as a"))
    return first if opens and re.match(_REFUSAL, first) else None


def page_title(text: str) -> str | None:
    """The title of a web page, which may be empty. None for any other text."""
    if not text.startswith("<") or not re.match(_PAGE, text):
        return None
    title = re.search(r"(?i)<(?:title|h1)[^<>]*>([^<]*)", text)
    return " ".join(title[1].split()) if title else ""


def error_title(title: str) -> bool:
    return bool(re.match(_BAD_TITLE, title) or re.match(_PHRASE, title))


def xml_error(text: str) -> bool:
    """As S3 and SOAP servers answer."""
    start = text[:2000]
    root = r"(?i)(?:<\?xml[^>]*>\s*)?<error(?:response)?[\s>]"
    return text.startswith("<") and bool(re.match(root, start) or re.search(r":Body>\s*<\w+:Fault\b", start))


def parsed(text: str) -> Any:
    """The JSON value that a text is, or None."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def error_body(value: Any) -> bool:
    """Whether a JSON value says that a request failed, and holds nothing else."""
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if not isinstance(value, dict):
        return False
    fields = {key.lower().replace("_", "").replace("-", ""): one for key, one in value.items()}
    filled = {key for key, one in fields.items() if one}
    if not filled <= {*_ERROR_KEYS, *_BESIDE.split()}:
        return False
    if fields.get("ok") is False or fields.get("success") is False:
        return True
    return any(_tells_of_failure(key, fields[key]) for key in filled)


def _tells_of_failure(key: str, value: Any) -> bool:
    if key in _ERROR_KEYS:
        return key == "errorcode" or value is True or not isinstance(value, int | float)  # not a count
    if key in ("status", "statuscode", "code", "type", "object"):
        return bool(re.fullmatch(r"(?i)[45]\d\d|error|fail(ed|ure)?", str(value)))
    if key in ("message", "msg", "detail", "title"):
        words = r"(?i)rate limit|credentials|not authenticated|(token|key).{0,20}(expired|invalid)"
        return isinstance(value, str) and bool(whole_error(value) or re.search(words, value))
    return False


def _bare(line: str) -> str:
    """Without a terminal's colours, and with plain spaces and apostrophes."""
    if "\x1b" in line:
        line = re.sub(r"\x1b\[[\d;]*m", "", line)
    return " ".join(line.split()).replace("\u2019", "'")
