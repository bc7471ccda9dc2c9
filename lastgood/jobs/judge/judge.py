"""A judge: a rubric, a model, and a store of what it has already been paid to say."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol
from unicodedata import normalize

import msgspec

from lastgood.clients.llm.client import LLM
from lastgood.config.config import Config
from lastgood.config.judge import Batching
from lastgood.config.llm import Model
from lastgood.errors import suggest
from lastgood.jobs.judge.batches import Asker
from lastgood.jobs.judge.judgement import Judgement
from lastgood.jobs.judge.prompt import check_columns, fenced, instructions, shown
from lastgood.masking import Masker
from lastgood.resilience.errors.verdict import Failure, Verdict

if TYPE_CHECKING:
    from lastgood.jobs.context import Run

Row = Mapping[str, Any]
Status = Literal["judged", "review", "unjudged"]
JUDGEMENTS = "judgements"  # the topic of the memos
BLANK = "it is blank"  # why an item with nothing to show is unjudged
_PAGE = 200
_HOPELESS = 20  # unjudged items, with none judged, that show that the model or the rubric is at fault


class Store(Protocol):
    def get_many(self, topic: str, keys: Iterable[str]) -> dict[str, Any]: ...
    def put(self, topic: str, values: Mapping[str, Any]) -> None: ...


@dataclass(frozen=True)
class Result:
    item: Row
    status: Status
    judgement: Judgement | None
    error: str | None  # why it is unjudged
    model: str | None
    key: str  # of what the model saw


class Judge:
    """Judges items in batches. `rubric` takes the keys of [jobs.NAME.judge] that describe the judge.

    Given a `run`, it uses that job's model, budget and store. Otherwise the model is `model` at `base_url`,
    or else `llm` in lastgood.toml, and judgements are kept in the folder `store`, or else in memory.
    """

    def __init__(
        self,
        run: "Run | None" = None,
        *,
        model: str | None = None,
        base_url: str | None = None,
        api_key: str | None = None,
        store: str | Path | None = None,
        **rubric: Any,
    ) -> None:
        self.settings = _settings(rubric)
        self.llm = _llm(run, self.settings.llm, model, base_url, api_key)
        self.store = _store(run, store)
        self.mask = Masker(run.config.secrets if run else ())  # for all text that is stored
        self.system = instructions(self.settings)
        self.fingerprint = _digest([self.system, self.llm.settings.model])[:12]
        self.asked = 0  # items sent to the model, as against those found in the store
        self._unjudged: dict[str, str] = {}  # why, by key
        self._pending: set[str] = set()  # sent, or about to be
        self._finished: list[str] = []  # the pending ones whose request has ended
        self._any_stored = False

    def __call__(self, items: Iterable[Row | str]) -> list[Result]:
        """A result for each item, in order. Raises Failure if the model cannot be reached or cannot judge."""
        if isinstance(items, str | Mapping):
            raise TypeError("A judge takes a list of items; put a single one in a list.")
        rows = [item if isinstance(item, Mapping) else {"text": item} for item in items]
        if rows:
            check_columns(self.settings, {name for row in rows for name in row})
        self.ask(rows)
        return list(self.results(rows))

    def ask(
        self,
        rows: Iterable[Row],
        most_unjudged: float = float("inf"),
        seen: Callable[[int], None] | None = None,
    ) -> None:
        """Have every row judged that is not in the store. Memory does not grow with the rows."""
        asker = Asker(self.llm, self.system, self.settings.verdicts, self._keep)
        under_way: dict[Future[dict[str, str]], list[str]] = {}
        self._unjudged, self._pending, self._finished = {}, set(), []

        def collect(room: int) -> None:
            """Wait until no more than `room` batches are under way."""
            while len(under_way) > room:
                for future in wait(under_way, return_when=FIRST_COMPLETED).done:
                    self._finished += under_way.pop(future)
                    self._unjudged |= future.result()
                hopeless = len(self._unjudged) >= _HOPELESS and not (asker.answered or self._any_stored)
                if hopeless or len(self._unjudged) > most_unjudged:
                    raise self.too_many(len(self._unjudged))

        with ThreadPoolExecutor(self.llm.settings.concurrency, "judge") as pool:
            try:
                for batch in self._batches(self._new(rows, seen)):
                    # One batch at a time until the model has answered, so that a wrong key fails only once.
                    collect(self.llm.settings.concurrency - 1 if asker.answered else 0)
                    if asker.hopeless:
                        raise self._nonsense()
                    under_way[pool.submit(asker.ask, batch)] = list(batch)
                    self.asked += len(batch)
                collect(0)
            finally:
                asker.stop.set()  # requests under way still finish, and are kept

    def results(self, rows: Iterable[Row]) -> Iterator[Result]:
        """What is known of each row, in order. It asks nothing."""
        for page, stored in self._pages(rows):
            for row, _, key in page:
                if known := stored.get(self.fingerprint + key):
                    judgement = Judgement.model_validate(known)
                    doubtful = judgement.confidence < self.settings.review_below
                    status: Status = "review" if doubtful else "judged"
                    yield Result(row, status, judgement, None, known["model"], key)
                else:
                    yield Result(row, "unjudged", None, self._unjudged.get(key, BLANK), None, key)

    def too_many(self, count: int) -> Failure:
        example = next(iter(self._unjudged.values()), BLANK)
        text = f"too many items could not be judged ({count:,} so far). One of them: {example}"
        # Each of them has had its retries.
        return Failure(Verdict("transient", "unjudged", text, rule="max_unjudged", spent=True))

    def _nonsense(self) -> Failure:
        example = next(iter(self._unjudged.values()))
        text = f"{self.llm.settings.model} gave no usable judgement in three requests: {example}"
        return Failure(Verdict("transient", "unjudged", text, rule="the judge's first requests", spent=True))

    def _keep(self, judgements: dict[str, Any]) -> None:
        # A model may quote a secret from the item.
        masked = {
            self.fingerprint + key: said | {name: self.mask(said[name]) for name in ("reasoning", "notes")}
            for key, said in judgements.items()
        }
        self.store.put(JUDGEMENTS, masked)

    def _pages(
        self, rows: Iterable[Row]
    ) -> Iterator[tuple[list[tuple[Row, dict[str, Any], str]], dict[str, Any]]]:
        """Each row with what the model sees of it and its key, and what the store has for them."""
        rest = iter(rows)
        while page := list(islice(rest, _PAGE)):
            keyed = [(row, data := shown(row, self.settings), _digest(data)) for row in page]
            yield keyed, self.store.get_many(JUDGEMENTS, {self.fingerprint + key for _, _, key in keyed})

    def _new(self, rows: Iterable[Row], seen: Callable[[int], None] | None) -> Iterator[tuple[str, str]]:
        """The key and the text of each item that is still to be asked, once."""
        for page, stored in self._pages(rows):
            self._any_stored |= bool(stored)
            for _, data, key in page:
                known = self.fingerprint + key in stored or key in self._pending or key in self._unjudged
                if not known and any(value is not None and str(value).strip() for value in data.values()):
                    self._pending.add(key)
                    yield key, fenced(data)
            # Not before the page ends: it was looked up in the store before these were put there,
            # so a duplicate in it would be asked again.
            self._pending.difference_update(self._finished)
            self._finished.clear()
            if seen:
                seen(len(page))

    def _batches(self, items: Iterable[tuple[str, str]]) -> Iterator[dict[str, str]]:
        batch: dict[str, str] = {}
        size = 0
        for key, text in items:
            if batch and (
                len(batch) == self.settings.batch_size or size + len(text) > self.settings.batch_chars
            ):
                yield batch
                batch, size = {}, 0
            batch[key] = text
            size += len(text)
        if batch:
            yield batch


def _digest(value: Any) -> str:
    text = normalize("NFC", json.dumps(value, sort_keys=True, ensure_ascii=False, default=str))
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def _settings(rubric: dict[str, Any]) -> Batching:
    try:
        return msgspec.convert(rubric, Batching)
    except msgspec.ValidationError as error:
        unknown = next((key for key in rubric if key not in Batching.__struct_fields__), "")
        raise ValueError(f"Judge: {error}{suggest(unknown, Batching.__struct_fields__)}") from None


def _llm(run: "Run | None", name: str | None, model: str | None, url: str | None, key: str | None) -> LLM:
    if run and (model or url or key):
        raise ValueError('Judge: inside a run, name a model of lastgood.toml, as in llm="default".')
    if run:
        return LLM.for_run(run, name)
    if model:
        # OPENAI_API_KEY is never sent to a base_url that the caller gave.
        if not key and not url:
            key = os.environ.get("OPENAI_API_KEY")
        url = url or os.environ.get("OPENAI_BASE_URL") or Model(model).base_url
        return LLM.from_config(
            Config(Path("lastgood.toml"), models={"default": Model(model, url, key or "")})
        )
    from lastgood.config.load import load

    config = load(Path(os.environ.get("LASTGOOD_CONFIG") or "lastgood.toml"))
    return LLM.from_config(config, name or "default")


def _store(run: "Run | None", folder: str | Path | None) -> Store:
    if folder:
        return _on_disk(Path(folder))
    if run:
        return run.memos
    return _InMemory()


def _on_disk(folder: Path) -> Store:
    from lastgood.storage.ledger.connection import Ledger
    from lastgood.storage.ledger.memos import Memos

    return Memos(Ledger(folder.expanduser().absolute()), "judge")


class _InMemory(dict[str, Any]):
    def get_many(self, topic: str, keys: Iterable[str]) -> dict[str, Any]:
        return {key: self[key] for key in keys if key in self}

    def put(self, topic: str, values: Mapping[str, Any]) -> None:
        self.update(values)
