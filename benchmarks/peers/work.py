"""The trivial job that every runner is given: it notes when it began."""

import os
import time
from pathlib import Path


def mark(run=None):
    with Path(os.environ["MARKS"]).open("a") as marks:
        marks.write(f"{time.time()}\n")
    return [time.time()]
