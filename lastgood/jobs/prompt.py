"""The prompt job kind: one model reply is the output."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, meta
from jinja2.sandbox import SandboxedEnvironment

from lastgood.clients.llm.typed import DATA_FORMATS
from lastgood.config.settings import Job
from lastgood.errors import suggest
from lastgood.fences import unfenced, unwrapped
from lastgood.jobs.context import Run
from lastgood.resilience.errors.verdict import Failure, Fatal, Transient
from lastgood.resilience.suffixes import Format, meaning
from lastgood.units import show_size

MAX_FILE = 20_000_000  # several times any model's context
_NAMES = ("date", "slot", "job", "previous", "inputs", "params")
JINJA = SandboxedEnvironment(undefined=StrictUndefined)


def produce(run: Run) -> None:
    job = run.settings
    if faults := template_faults(job):
        raise Fatal(f"jobs.{run.job}.{faults[0]}", reason="config")
    previous = _text(run.previous) if run.previous else ""
    wanted = meaning(run.output).plain
    text = run.llm.chat(_messages(run, previous, wanted)).text
    text = unfenced(text) if wanted in DATA_FORMATS else unwrapped(text, markdown=wanted is Format.MARKDOWN)
    if job.append:
        text = _new_part(text, previous)
    if not text.strip():
        raise Transient("the model's reply holds nothing new to write", reason="malformed_reply")
    run.output.write_text(text, encoding="utf-8")


def template_faults(job: Job) -> list[str]:
    """What is wrong with a job's templates, as far as can be told without running it."""
    faults = []
    for key in ("prompt", "system"):
        try:
            names = meta.find_undeclared_variables(JINJA.parse(getattr(job, key) or ""))
        except TemplateSyntaxError as error:
            faults.append(f"{key}, line {error.lineno}: {error.message}")
            continue
        for name in sorted(names - set(_NAMES)):
            hint = suggest(name, _NAMES) or f" A template has {', '.join(_NAMES)}."
            faults.append(f"{key}: there is no {name!r}.{hint}")
    return faults


def _messages(run: Run, previous: str, wanted: Format) -> list[dict[str, str]]:
    values = {
        "date": run.date,
        "slot": run.slot,
        "job": run.job,
        "params": run.params,
        "previous": previous,
        "inputs": _Texts(run.inputs),
    }
    rules = [_render(run, "system", values)]
    if wanted in DATA_FORMATS:
        rules.append(_format_rule(run, wanted.title))
    question = _render(run, "prompt", values)
    if not question.strip():
        raise Fatal(f"jobs.{run.job}.prompt is empty once its values are filled in.", reason="config")
    if run.complaint:
        question += f"\n\nYour last reply was refused: {run.complaint}\nReply again, with that put right."
    messages = []
    if system := "\n\n".join(filter(None, rules)):
        messages.append({"role": "system", "content": system})
    return [*messages, {"role": "user", "content": question}]


def _render(run: Run, key: str, values: Mapping[str, Any]) -> str:
    try:
        return JINJA.from_string(getattr(run.settings, key) or "").render(values)
    except (Failure, OSError):
        raise
    except Exception as error:  # a template's expressions can raise anything
        raise Fatal(f"jobs.{run.job}.{key}: {error}", reason="config") from error


def _format_rule(run: Run, data_format: str) -> str:
    rule = f"Reply with {data_format} only."
    schema = run.settings.validate.schema
    if schema is None or run.settings.append:
        return rule
    shown = _text(run.config.path(schema)) if isinstance(schema, str) else json.dumps(schema)
    return f"{rule} It is checked against this JSON Schema: {shown}"


def _new_part(text: str, previous: str) -> str:
    """A model that is shown the file often writes it out again, which would double it every night."""
    old, new = previous.replace("\r\n", "\n").strip(), text.replace("\r\n", "\n").strip("\n")
    if old and new.startswith(old + "\n"):
        new = new.removeprefix(old).lstrip("\n")
    elif new == old and "\n" in old:  # one line alone may rightly be the same as last night's
        new = ""
    return new + "\n"


def _text(path: Path) -> str:
    if path.is_dir():
        raise Fatal(f"{path.name} is a folder, and a prompt can only hold a file.", reason="config")
    if path.stat().st_size > MAX_FILE:
        raise Fatal(
            f"{path.name} is over {show_size(MAX_FILE)}, the limit for a prompt.", reason="context_length"
        )
    return path.read_text(encoding="utf-8-sig", errors="replace")


class _Texts(Mapping[str, str]):
    """Upstreams' outputs, each read only if the template asks for it."""

    def __init__(self, paths: Mapping[str, Path]) -> None:
        self._paths = paths

    def __getitem__(self, job: str) -> str:
        return _text(self._paths[job])

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)
