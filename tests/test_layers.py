"""What `lint-imports` cannot see: private names that cross a package's border."""

import ast
from pathlib import Path

import skthread

PACKAGE = Path(skthread.__file__).parent


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_module_imports_a_private_name_of_another_layer_or_library():
    crossings = []
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).with_suffix("").parts[0]
        for name in imported_names(path):
            library, *parts = name.split(".")
            if library == "skthread":
                parts = [] if parts[:1] == [layer] else parts[1:]
            if any(part.startswith("_") and not part.startswith("__") for part in parts):
                crossings.append(f"{layer}: {name}")
    assert crossings == []
