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
    output: Annotated[float, Meta(ge=0)]


class Model(Struct, frozen=True, forbid_unknown_fields=True):
    model: str
    base_url: str = "https://api.openai.com/v1"
    api_key: str = ""
    stream: bool = False
    timeout: Duration = Duration(600)
    stall_timeout: Duration = Duration(120)
    fallback: str | None = None
    concurrency: Annotated[int, Meta(ge=1, le=256)] = 4
    count_prompt: bool = True
    price: Price | None = None
    headers: dict[str, str] = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)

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
