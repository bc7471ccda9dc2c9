"""The judge job kind: read the items, ask for the new ones, write every row, queue the doubtful."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from lastgood.config.judge import Batching, Judging, verdict_in
from lastgood.jobs.context import Run
from lastgood.jobs.judge import output, reviews
from lastgood.jobs.judge.agreement import sentence
from lastgood.jobs.judge.items import Items, read
from lastgood.jobs.judge.judge import BLANK, JUDGEMENTS, Judge, Result
from lastgood.jobs.judge.prompt import cell, check_columns, shown
from lastgood.jobs.judge.summary import Summary
from lastgood.resilience.errors.verdict import Fatal
from lastgood.resilience.suffixes import Format, meaning
from lastgood.storage.ledger.rows import Notes

_PAGE = 200
_PROGRESS_EVERY = 30  # seconds
_TREND = 60  # nights
_FOREVER = 36_500  # days


def produce(run: Run) -> None:
    settings = run.settings.judge
    assert settings
    judge = Judge(run, **{key: getattr(settings, key) for key in Batching.__struct_fields__})
    with closing(Items(read(run, settings), settings.sample, settings.seed)) as items:
        if items.count:
            check_columns(settings, items.columns)
        elif not run.settings.validate.allow_empty:
            raise Fatal("the judge's input has no items", reason="bad_input")
        allowed = _most_unjudged(settings, items.count)
        judge.ask(items, allowed, _progress(run, items.count))
        summary = Summary(settings)
        night = _write(run, judge, items, summary)
    unjudged = summary.statuses["unjudged"]
    if unjudged > allowed or unjudged == items.count > 0:
        raise judge.too_many(unjudged)
    _log(run, summary, night, judge.asked)
    run.note(Notes(records=items.count))
    run.note(Notes(judge=night))
    run.remember_if_published(reviews.NIGHTS, night["date"], night)
    if (days := run.config.top.keep_runs / 86400) < _FOREVER:
        for topic in (JUDGEMENTS, reviews.WAITING):
            run.memos.forget(topic, before=datetime.now(UTC) - timedelta(days))


def _most_unjudged(settings: Judging, items: int) -> float:
    if not settings.max_unjudged:
        return 0
    return max(settings.max_unjudged * items, 1)  # One odd item should not fail the run of a short input.


def _write(run: Run, judge: Judge, items: Items, summary: Summary) -> dict[str, Any]:
    """Fill the output. Returns the night's figures."""
    rows = _outcomes(run, judge, items, summary)
    wanted = meaning(run.output).plain
    added = list(output.OUTCOME)
    if summary.settings.compare:
        added.append("matches")
    # backslashreplace: half a character in the input comes out as JSON's own escape for it.
    with run.output.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        if wanted is Format.HTML:
            for _ in rows:
                pass  # The page shows only the summary, which reading the rows fills.
        else:
            output.write_rows(file, rows, items.columns, added, as_csv=wanted is Format.CSV)
        night = {"date": str(run.date), "judge": judge.fingerprint, "available": items.available}
        night |= summary.figures() | {"people": reviews.agreement(run.memos, judge.fingerprint)}
        if wanted is Format.HTML:
            earlier = [one for one in reviews.nights(run.memos) if one["date"] < night["date"]]
            output.write_report(
                file,
                title=run.settings.title or run.job,
                job=run.job,
                model=judge.llm.settings.model,
                night=night,
                nights=[*earlier, night][-_TREND:],
                summary=summary,
            )
    return night


def _outcomes(run: Run, judge: Judge, items: Items, summary: Summary) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Each row with its outcome. Reading them also updates the summary, and the items that await review."""
    settings, memos, results = summary.settings, run.memos, judge.results(items)
    while page := list(islice(results, _PAGE)):
        keys = {result.key for result in page}
        reviewed, queued = memos.get_many(reviews.REVIEWED, keys), memos.get_many(reviews.WAITING, keys)
        waiting, rejudged = {}, {}
        for result in page:
            review = reviewed.get(result.key)
            if review and review["verdict"] not in settings.verdicts:
                review = None  # The verdicts have changed since the person chose one.
            outcome = _outcome(result, review, settings)
            summary.add(result, outcome)
            if outcome["status"] != "judged" and result.error != BLANK:
                waiting[result.key] = _entry(run, judge, result)
            elif review and _judged_anew(result, review, judge):
                rejudged[result.key] = _entry(run, judge, result)
            yield result.item, outcome
        if changed := {key: entry for key, entry in waiting.items() if entry != queued.get(key)}:
            memos.put(reviews.WAITING, changed)
        if settled := queued.keys() - waiting.keys():
            memos.forget(reviews.WAITING, settled)
        if rejudged:  # so that people's verdicts also measure a new rubric or model
            reviews.rejudge(memos, rejudged)


def _judged_anew(result: Result, review: dict[str, Any], judge: Judge) -> bool:
    """Whether the model has now judged a reviewed item for the first time, or by another rubric."""
    if not result.judgement:
        return False
    return review["judge"] != judge.fingerprint or not review["judgement"]


def _outcome(result: Result, review: dict[str, Any] | None, settings: Judging) -> dict[str, Any]:
    said = result.judgement.model_dump() if result.judgement else {}
    outcome = dict.fromkeys(output.OUTCOME) | said
    outcome |= {"status": result.status, "judged_by": result.model, "error": result.error}
    outcome["model_verdict"] = said.get("verdict")
    if review:
        if review["verdict"] != outcome["verdict"]:  # Overruled: the model's reasons go with its verdict.
            outcome |= dict.fromkeys(("reasoning", "score", "confidence"))
        outcome |= {"status": "judged", "verdict": review["verdict"], "notes": review["notes"]}
        outcome |= {"judged_by": "person", "error": None}
    if settings.compare:
        stated = verdict_in(cell(result.item, settings.compare), settings.verdicts)
        outcome["matches"] = outcome["verdict"] and outcome["verdict"] == stated
    return outcome


def _entry(run: Run, judge: Judge, result: Result) -> dict[str, Any]:
    return {
        "item": judge.mask.deep(shown(result.item, judge.settings)),
        "date": str(run.date),
        "verdicts": list(judge.settings.verdicts),
        "judge": judge.fingerprint,
        "judgement": result.judgement and result.judgement.model_dump(),
        "error": result.error and judge.mask.excerpt(result.error),
    }


def _progress(run: Run, total: int) -> Callable[[int], None]:
    done, last = 0, time.monotonic()

    def seen(more: int) -> None:
        nonlocal done, last
        done += more
        if time.monotonic() - last > _PROGRESS_EVERY:
            last = time.monotonic()
            run.log.info("judging", done=done, items=total)

    return seen


def _log(run: Run, summary: Summary, night: dict[str, Any], asked: int) -> None:
    keys = ("items", "judged", "review", "unjudged", "verdicts", "mean_score", "matches")
    run.log.info("judged", asked=asked, **{key: night[key] for key in keys})
    for key, whom in (("truth", "the truth column"), ("people", "people")):
        if figures := night[key]:
            facts = {name: figures[name] for name in ("items", "agreement", "kappa", "confidence_auc")}
            run.log.info("judge_agreement", against=key, **facts, message=sentence(figures, whom))
    if summary.strange_truths:
        known = ", ".join(summary.settings.verdicts)
        text = f"left out of the agreement: the truth column should hold the right verdict ({known})"
        run.log.warning("truth_unknown", rows=summary.strange_truths, message=text)
    if waits := night["review"] + night["unjudged"]:
        run.log.info("review_waiting", items=waits, message=f"Step through them: lastgood review {run.job}")
