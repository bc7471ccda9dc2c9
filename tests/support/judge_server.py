"""Steps for ModelServer that answer a judge's batches, well or badly.

An answer follows from its item's data alone, so a test can tell whether each item got its own.
"""

import json
import random
import threading
import zlib

from tests.support.model_server import error


def items_in(request):
    """The data of each item, by id."""
    lines = map(json.loads, request["messages"][-1]["content"].split("\n"))
    return {line["id"]: line["data"] for line in lines}


def answer(data, verdicts=("pass", "fail")):
    """An item can dictate parts of its answer, with a field such as `say_score`."""
    number = zlib.crc32(json.dumps(data, sort_keys=True).encode())
    said = {"reasoning": f"About {number}.", "verdict": verdicts[number % len(verdicts)]}
    said |= {"score": number % 101, "confidence": 90, "notes": ""}
    return said | {key[4:]: value for key, value in data.items() if key.startswith("say_") and value != ""}


def answers(request):
    schema = request["response_format"]["json_schema"]["schema"]
    verdicts = schema["properties"]["judgements"]["items"]["properties"]["verdict"]["enum"]
    return [{"id": name, **answer(data, verdicts)} for name, data in items_in(request).items()]


def faithful(request):
    return {"judgements": answers(request)}


def saying(**said):
    return lambda request: {"judgements": [one | said for one in answers(request)]}


class Unruly:
    """Shuffles every reply. On an item's first two showings it may drop, double, garble or rate-limit."""

    def __init__(self, seed=0, trouble=0.15):
        self.draw, self.trouble = random.Random(seed), trouble
        self.lock, self.shown, self.limited = threading.Lock(), {}, 0

    def __call__(self, request):
        with self.lock:
            return self._reply(request)

    def _reply(self, request):
        draw, given, lines = self.draw, answers(request), []
        for one in given:
            self.shown[one["reasoning"]] = self.shown.get(one["reasoning"], 0) + 1
        fresh = all(self.shown[one["reasoning"]] <= 2 for one in given)
        if fresh and draw.random() < self.trouble / 3:
            self.limited += 1
            return error(429, "Rate limit reached", retry_after=0)
        for one in given:
            fault = draw.randrange(6) if fresh and draw.random() < self.trouble else None
            wrong = one | {"reasoning": "Meant for another item."}
            spoilt = [
                [],
                [wrong, one],
                [wrong | {"score": 250}],
                [wrong | {"verdict": "maybe"}],
                [wrong | {"id": "1"}],
            ]
            if fault == 5:
                lines.append(json.dumps(wrong)[: draw.randrange(1, 60)])
            else:
                lines += map(json.dumps, [one] if fault is None else spoilt[fault])
        draw.shuffle(lines)
        return f'{{"judgements": [{", ".join(lines)}]}}'
