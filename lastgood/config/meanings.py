"""What each key means: the docstring under its field. Python drops those, so they cost nothing at start."""

import ast
import inspect
from itertools import pairwise


def of(table: type) -> dict[str, str]:
    """By key, with those that the table inherits."""
    found = {}
    for base in reversed(table.__mro__):
        if not base.__module__.startswith("lastgood."):
            continue
        (definition,) = ast.parse(inspect.getsource(base)).body
        for pair in pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=key)), ast.Expr(value=ast.Constant(value=str(text))):
                    found[key] = text
    return found
