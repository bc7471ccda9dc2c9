"""One judgement, and how to find the sound ones in a model's reply."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from lastgood.config.judge import verdict_in
from lastgood.fences import unfenced

_OPENING = re.compile(r'\{\s*"')
_MAX_STARTS = 2000  # places where an answer may begin: ten times the largest batch


def _whole(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    # 87.5 is a fair answer. 0.9 is on another scale, and stays invalid.
    return round(value) if isinstance(value, float) and 1 < value < 100 else value


Percent = Annotated[int, BeforeValidator(_whole), Field(ge=0, le=100)]


class Judgement(BaseModel):
    """Reasoning comes first, so that the model writes it before it commits to a verdict."""

    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    reasoning: Annotated[str, Field(min_length=1)]
    verdict: str
    score: Percent
    confidence: Percent
    notes: Annotated[str, BeforeValidator(lambda notes: notes or "")] = ""


class Answers(BaseModel):
    """A reply, read leniently: one bad answer must not cost the batch its good ones."""

    found: list[dict[str, Any]]

    @classmethod
    def model_validate_json(cls, json_data: str | bytes | bytearray, **options: Any) -> Self:
        return cls(found=list(_answers(str(json_data))))

    def judgement(self, item_id: str, verdicts: Sequence[str]) -> Judgement | str:
        """The judgement of one item, or what is wrong with it."""
        mine = [answer for answer in self.found if str(answer["id"]).strip().lower() == item_id]
        if not mine:
            return "the reply has no answer with its id"
        if len(mine) > 1:
            return "the reply answers it more than once"
        if (verdict := verdict_in(mine[0].get("verdict"), verdicts)) is None:
            return f"the verdict must be one of: {', '.join(verdicts)}"
        try:
            return Judgement.model_validate(mine[0] | {"verdict": verdict})
        except ValidationError as error:
            return "; ".join(f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())


@cache
def answers_to(count: int, verdicts: tuple[str, ...]) -> type[Answers]:
    """Answers, with the strict schema that the server is asked to keep to."""
    text, percent = {"type": "string"}, {"type": "integer", "minimum": 0, "maximum": 100}
    verdict = {"type": "string", "enum": list(verdicts)}
    answer = _closed(id=text, reasoning=text, verdict=verdict, score=percent, confidence=percent, notes=text)
    schema = _closed(judgements={"type": "array", "items": answer, "minItems": count, "maxItems": count})

    class Asked(Answers):
        @classmethod
        def model_json_schema(cls, *args: Any, **options: Any) -> dict[str, Any]:
            return schema

    return Asked


def _closed(**fields: Any) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _answers(text: str) -> Iterator[dict[str, Any]]:
    """Each whole object that has an id, whatever surrounds it: an envelope, a fence, a broken neighbour."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_once)
    at = 0
    for _ in range(_MAX_STARTS):
        if not (start := _OPENING.search(text, at)):
            return
        try:
            value, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            value, end = {}, start.end()
        if "id" in value:
            yield value
            at = end
        else:
            at = start.end()  # The answers may be inside it.


def unnamed(text: str, item_id: str) -> Answers:
    """A reply that is one object and nothing else. Asked about one item, models often leave its id out."""
    try:
        value = json.loads(unfenced(text), strict=False, object_pairs_hook=_once)
    except (ValueError, RecursionError):
        value = None
    if isinstance(value, dict) and "verdict" in value:
        return Answers(found=[value | {"id": item_id}])
    return Answers(found=[])


def _once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key, or two answers run together could give one item the other's verdict."""
    if len(value := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return value
