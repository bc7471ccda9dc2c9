"""What is wrong with a configuration, as data."""

from dataclasses import dataclass
from pathlib import Path

MAX_MISTAKES = 200  # that are looked for

Rule = tuple[str, object, str]  # a key, whether the rule is broken, and what to say then


@dataclass(frozen=True)
class Mistake:
    key: str  # empty if it concerns a whole file
    text: str
    job: str | None = None  # whose table it is in
    file: Path | None = None

    def __str__(self) -> str:
        if self.key:
            return f"{self.file}: {self.key}: {self.text}"
        return f"{self.file} {self.text}"


def in_job(name: str, field: str, text: str) -> Mistake:
    return Mistake(f"jobs.{name}.{field}".removesuffix("."), text, name)
