"""Fail if a function's cyclomatic complexity, as radon counts it, is over the limit."""

import sys
from pathlib import Path

from radon.complexity import add_inner_blocks, cc_visit
from radon.visitors import Function

faults = []
for path in sorted(Path("lastgood").rglob("*.py")):
    limit = 15 if path.is_relative_to("lastgood/runner") else 20
    for block in add_inner_blocks(cc_visit(path.read_text())):
        if isinstance(block, Function) and block.complexity > limit:
            faults.append(f"{path}:{block.lineno}: {block.name} scores {block.complexity}, over {limit}")
sys.exit("\n".join(faults) or None)
