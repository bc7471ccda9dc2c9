"""[llm.NAME] in lastgood.toml."""

from typing import Any

from msgspec import Struct, field

from lastgood.units import Duration


class Model(Struct, frozen=True, forbid_unknown_fields=True):
    model: str
    base_url: str = "https://api.openai.com/v1"
    api_key: str = ""
    stream: bool = False
    timeout: Duration = Duration(600)
    fallback: str | None = None
    concurrency: int = 4
    headers: dict[str, str] = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
