"""What Python 3.14 would read differently, found on any Python."""

import ast
from pathlib import Path

import lastgood


def test_no_field_has_the_name_of_a_type_in_its_class():
    """3.14 reads annotations late, when in `date: date` the field hides the type. Write `dt.date`."""
    hidden = []
    for file in Path(lastgood.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if not isinstance(node, ast.ClassDef):
                continue
            fields = [line for line in node.body if isinstance(line, ast.AnnAssign)]
            parts = [part for field in fields for part in ast.walk(field.annotation)]
            types = {part.id for part in parts if isinstance(part, ast.Name)}
            types -= {part.arg for part in parts if isinstance(part, ast.arg)}  # a lambda's own
            hidden += [f"{file.name}:{field.lineno}" for field in fields if field.target.id in types]
    assert hidden == []
