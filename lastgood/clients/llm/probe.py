"""What `check` asks a model: a short request of the kind that its jobs will send."""

from collections.abc import Iterable

from lastgood.clients.llm.reply import Json
from lastgood.clients.llm.typed import DATA_FORMATS, Shape
from lastgood.config.config import Config
from lastgood.config.settings import Job
from lastgood.resilience.suffixes import meaning

_QUESTION = {"role": "user", "content": "Say OK."}
_INSTRUCTION = {"role": "system", "content": "Be brief."}
_SCORED = {
    "type": "object",
    "properties": {"score": {"type": "integer", "minimum": 0, "maximum": 100}},
    "required": ["score"],
    "additionalProperties": False,
}


def sample(config: Config, name: str) -> tuple[list[Json], Shape | None, Json]:
    """The messages, the reply's shape and the options, for the most demanding job that uses this model."""
    jobs = config.jobs.values()
    if name in _with_fallbacks(config, (model for job in jobs for model in _judges(job))):
        temperature = config.model(name).options.get("temperature", 0)
        return [_INSTRUCTION, _QUESTION], Shape(_SCORED), {"temperature": temperature}
    if name in _with_fallbacks(config, (model for job in jobs for model in _instructed(job))):
        return [_INSTRUCTION, _QUESTION], None, {}
    return [_QUESTION], None, {}


def _judges(job: Job) -> list[str]:
    return [rubric.llm or job.llm for rubric in (job.judge, job.validate.judge) if rubric]


def _instructed(job: Job) -> list[str]:
    """The models that get a system message, which some refuse."""
    models = [query.llm or job.llm for query in job.report_queries if query.ask]
    if job.summary:
        models.append(job.summary_llm or job.llm)
    if job.prompt and (job.system or meaning(job.output or "").plain in DATA_FORMATS):
        models.append(job.llm)
    return models


def _with_fallbacks(config: Config, names: Iterable[str]) -> set[str]:
    found, rest = set(), list(names)
    while rest:
        name = rest.pop()
        if name not in found and name in config.models:
            found.add(name)
            rest.append(config.models[name].fallback or name)
    return found
