"""Jobs with made-up data, and the faults that real ones have."""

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


def orders(run: Run) -> str:
    dice = random.Random(run.date.toordinal())
    # Delete this file and run `lastgood run --failed` to see the right night published.
    unit = 100 if Path("orders-in-cents").exists() else 1
    lines = ["order,shop,revenue"]
    for number in range(dice.randint(280, 320)):
        shop = dice.choice(["Kraków", "Lyon", "Porto"])
        lines.append(f"{run.date:%m%d}-{number},{shop},{dice.uniform(8, 120) * unit:.2f}")
    return "\n".join(lines) + "\n"
