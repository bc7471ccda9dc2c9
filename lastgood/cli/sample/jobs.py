"""Two jobs with made-up data, and the faults that real ones have."""

import json
import random
from pathlib import Path

from lastgood import Run


def rates(run: Run) -> dict[str, object]:
    if run.attempt == 1:
        raise ConnectionResetError("the rates service closed the connection")
    dice = random.Random(run.date.toordinal())
    return {"date": str(run.date), "EUR/USD": round(dice.uniform(1.05, 1.12), 4)}


def stock(run: Run) -> None:
    dice = random.Random(run.date.toordinal())
    items = [{"item": item, "in_stock": dice.randint(5, 90)} for item in ("kettle", "mug", "teapot", "tray")]
    text = json.dumps(items, indent=2)
    # Delete this file and run `lastgood run stock` to see the job recover.
    if Path("stock-is-broken").exists():
        text = text[: len(text) // 2]
    run.output.write_text(text)
