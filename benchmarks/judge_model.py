"""How well a small real model judges sentiment labels, singly and in batches.

    python -m benchmarks.judge_model amazonReviewSnippets_GroundTruth.txt [--size 360M] [--items 60]

The file is from Hutto and Gilbert's VADER (repository cjhutto/vaderSentiment, MIT licence): id, mean human
rating from -4 to 4, sentence. The rubric is that of examples/judge-sentiment.
"""

import argparse
import json
import random
import time
import tomllib
from pathlib import Path

from lastgood import Judge
from lastgood.clients.llm.client import LLM
from lastgood.config.config import Config
from lastgood.jobs.judge.agreement import Agreement
from tests.support.local_model import LocalModel

EXAMPLE = Path(__file__).parents[1] / "examples/judge-sentiment/lastgood.toml"
OPPOSITE = {"positive": "negative", "negative": "positive"}


def predictions(file, count):
    """Clearly rated sentences, as a classifier would label them that is wrong on three in ten."""
    rows = [line.split("\t") for line in file.read_text(encoding="utf-8").splitlines()]
    draw = random.Random(0)
    sample = draw.sample(
        [(float(rating), text) for _, rating, text in rows if abs(float(rating)) >= 1], count
    )
    flipped = set(draw.sample(range(count), count * 3 // 10))
    for n, (rating, text) in enumerate(sample):
        label = "positive" if rating > 0 else "negative"
        predicted, checked = (OPPOSITE[label], "incorrect") if n in flipped else (label, "correct")
        yield {"text": text, "predicted": predicted, "checked": checked}


def rubrics():
    shipped = tomllib.loads(EXAMPLE.read_text())["jobs"]["audit"]["judge"]
    del shipped["input"]
    blind = {
        "criteria": "Is the sentiment of this sentence from a product review positive or negative?",
        "verdicts": list(OPPOSITE),
        "fields": ["text"],
        "compare": "predicted",
    }
    return {"batches": shipped, "singly": shipped | {"batch_size": 1}, "blind": blind}


def measure(model, rubric, items):
    judge = Judge(model="smol", base_url=model.base_url, **rubric)
    room = 150 * judge.settings.batch_size  # a small model can repeat itself without end
    settings = model.settings(concurrency=1, timeout=3600, options={"max_tokens": room})
    judge.llm, used = LLM.from_config(Config(EXAMPLE, models={"default": settings})), []
    judge.llm._shared.budget.record = lambda model, tokens_in, tokens_out, *_: used.append(
        (tokens_in, tokens_out)
    )
    started, tally = time.monotonic(), Agreement()
    results = judge(items)
    for result in results:
        if said := result.judgement:
            verdict = said.verdict
            if judge.settings.compare:
                verdict = "correct" if verdict == result.item["predicted"] else "incorrect"
            tally.add(result.item["checked"], verdict, said.confidence)
    return {
        "requests": len(used),
        "prompt_tokens": sum(tokens for tokens, _ in used),
        "completion_tokens": sum(tokens for _, tokens in used),
        "seconds": round(time.monotonic() - started),
        "unjudged": sum(result.status == "unjudged" for result in results),
        "review": sum(result.status == "review" for result in results),
        **(tally.figures() or {}),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("reviews", type=Path)
    parser.add_argument("--size", default="360M")
    parser.add_argument("--items", type=int, default=60)
    parser.add_argument("--ways", nargs="+", choices=rubrics(), default=list(rubrics()))
    options = parser.parse_args()
    items = list(predictions(options.reviews, options.items))
    with LocalModel(options.size) as model:
        for way in options.ways:
            print(json.dumps({"way": way, **measure(model, rubrics()[way], items)}), flush=True)


if __name__ == "__main__":
    main()
