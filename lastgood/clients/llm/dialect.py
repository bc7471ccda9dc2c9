"""The request fields that a reply can do without, and which of them a refusal may be about."""

from lastgood.clients.llm.reply import Json

_RENAMED = {"max_tokens": "max_completion_tokens"}
# A schema is also shown in the prompt and checked here, and missing usage is estimated.
_OPTIONAL = ("response_format", "temperature", "stream_options")
# Servers refuse these for their value, in any words. An unknown field, by contrast, is refused by its name.
_SUSPECT_UNNAMED = ("response_format", "temperature")


def without(body: Json, refused: set[str], shaped: bool) -> Json:
    """The request as a server that refuses these fields can take it."""
    kept = dict(body)
    for key in refused & set(_dispensable(body, shaped)):
        value = kept.pop(key)
        if key in _RENAMED:
            kept[_RENAMED[key]] = value
    return kept


def suspect(body: Json, refusal: str, shaped: bool) -> str | None:
    """The field to try without next: one that the refusal names, or else one that it may mean."""
    present = _dispensable(body, shaped)
    named = [key for key in present if _RENAMED.get(key, key) in refusal.lower()]
    unnamed = [key for key in present if key in _SUSPECT_UNNAMED]
    return next(iter(named + unnamed), None)


def _dispensable(body: Json, shaped: bool) -> list[str]:
    present = [key for key in (*_OPTIONAL, *_RENAMED) if key in body]
    # The caller's own response_format stays: without a shape, nothing here could check the reply.
    return [key for key in present if shaped or key != "response_format"]
