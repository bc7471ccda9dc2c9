"""[llm.NAME] in lastgood.toml."""

import re
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from lastgood.units import Duration

_URL = r"(?i)https?://([^\s/@]+@)?([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?([/?]\S*)?"
_NOT_OPTIONS = {"model", "stream", "timeout", "messages"}


class Price(Struct, frozen=True, forbid_unknown_fields=True):
    """For a million tokens, in the currency that max_cost is in."""

    input: Annotated[float, Meta(ge=0)]
    """The price of a million prompt tokens."""
    output: Annotated[float, Meta(ge=0)]
    """The price of a million reply tokens."""


class Model(Struct, frozen=True, forbid_unknown_fields=True):
    model: str
    """The model's name, or Azure's deployment."""
    base_url: str = "https://api.openai.com/v1"
    """The address up to `/chat/completions`. Redirects are not followed."""
    api_key: str = ""
    """Sent as a bearer token. `OPENAI_API_KEY` is used only where you name it."""
    stream: bool = False
    """Stream the reply, which keeps proxies from closing a slow request."""
    timeout: Duration = Duration(600)
    """The deadline for one request."""
    stall_timeout: Duration = Duration(120)
    """The longest gap between a stream's tokens."""
    fallback: str | None = None
    """Another `[llm.NAME]`, for when this one is down or out of credit."""
    concurrency: Annotated[int, Meta(ge=1, le=256)] = 4
    """Requests at a time, within one run."""
    count_prompt: bool = True
    """Refuse a reply to a prompt that the server cut. Turn it off if it counts too few tokens."""
    price: Price | None = None
    """What tokens cost, in the currency of `max_cost`."""
    headers: dict[str, str] = field(default_factory=dict)
    """Headers to add to each request."""
    query: dict[str, str] = field(default_factory=dict)
    """URL parameters to add to each request."""
    options: dict[str, Any] = field(default_factory=dict)
    """Request fields, such as `{ temperature = 0, max_tokens = 2000 }`."""

    def __post_init__(self) -> None:
        if not re.fullmatch(_URL, self.base_url.strip()):
            raise ValueError("base_url must be an address such as https://api.example.com/v1.")
        if not (self.timeout and self.stall_timeout):
            raise ValueError('timeout and stall_timeout must be over 0; "none" is no limit.')
        # An HTTP library would refuse these with an error that quotes the secret.
        for name, value in {"api_key": self.api_key, **self.headers}.items():
            if not (value.isascii() and value.strip().isprintable()):
                raise ValueError(f"{name} holds a line break or a character outside ASCII.")
        if misplaced := _NOT_OPTIONS & self.options.keys():
            raise ValueError(f"options cannot hold {min(misplaced)}, which lastgood sets.")
