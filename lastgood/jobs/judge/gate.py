"""validate.judge: a model scores an output before it is published. Only a confident good score passes."""

import io
import re
from pathlib import Path

from lastgood.config.judge import Gate, Rubric, plain
from lastgood.errors import UsageError
from lastgood.jobs.context import Run
from lastgood.jobs.judge.judge import Judge
from lastgood.resilience.checks.tabular import encoding_of
from lastgood.resilience.checks.validate import Invalid
from lastgood.resilience.errors.verdict import Failure
from lastgood.resilience.suffixes import Format, meaning, unpacked
from lastgood.storage.ledger.rows import Notes

# A verdict and a score that contradict each other leave the decision to a person.
_GOOD = 70  # too high for "fail"
_BAD = 30  # too low for "pass": most often the model has scored out of ten
_MARKUP = 5_000_000  # characters of an HTML page that may be styles and drawings, which are not counted


class _Unreadable(Exception):
    pass


def check(run: Run) -> None:
    settings = run.settings.validate.judge
    assert settings
    try:
        item = _item(run.output, settings)
        if run.settings.validate.allow_empty and not any(map(str.strip, item.values())):
            return
        (result,) = Judge(run, **{key: getattr(settings, key) for key in Rubric.__struct_fields__})([item])
    except (Failure, UsageError, _Unreadable) as error:
        return run.hold(f"the judge could not check it: {error}")
    if not (said := result.judgement):
        return run.hold(f"the judge could not check it: {result.error}")
    run.log.info("gate", **said.model_dump())
    run.note(Notes(gate=said.model_dump()))
    critique = f"{said.reasoning} {said.notes}".strip()[:2000]
    if result.status == "review":
        run.hold(f"the judge is unsure (score {said.score}, confidence {said.confidence}): {critique}")
    elif plain(said.verdict) == "pass" and said.score <= _BAD and said.score < settings.min_score:
        run.hold(f"the judge passed it, yet scored it {said.score} of 100: {critique}")
    elif said.score < settings.min_score:
        raise Invalid(f"the judge scored it {said.score}, and min_score is {settings.min_score}: {critique}")
    elif plain(said.verdict) == "fail" and said.score >= _GOOD:
        run.hold(f"the judge failed it, yet scored it {said.score}: {critique}")


def _item(output: Path, settings: Gate) -> dict[str, str]:
    """All of the output, or nothing: a judge that has seen only the start cannot vouch for the end."""
    files = {"output": output}
    if output.is_dir():
        found = sorted(path for path in output.rglob("*") if path.is_file() and not path.is_symlink())
        files = {str(path.relative_to(output)): path for path in found}
    item, room = {}, settings.max_chars
    for name, path in files.items():
        item[name] = _text(path, name, room)
        room -= len(item[name])
        if room < 0:
            raise _Unreadable(f"it is longer than max_chars ({settings.max_chars:,})")
    return item


def _text(path: Path, name: str, room: int) -> str:
    with unpacked(path) as binary:
        encoding = encoding_of(binary)
    page = meaning(path).format is Format.HTML
    limit = room + _MARKUP if page else room
    with io.TextIOWrapper(unpacked(path), encoding, "replace") as file:
        text = file.read(limit + 1)
    if "\0" in text:
        raise _Unreadable(f"the {name} is not text" if name == "output" else f"{name} is not text")
    if page and len(text) <= limit:  # styles and drawings are most of a page, and say nothing to a model
        text = re.sub(r"(?is)<(style|svg)\b(?:(?!<\1\b).)*?</\1>", "", text)
    return text
