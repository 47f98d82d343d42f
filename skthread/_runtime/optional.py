"""Dependencies that only some features need."""

from importlib import import_module
from typing import Any


def import_optional(module: str, needed_by: str, requirement: str) -> Any:
    """The module, or an error that says what to install."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f'{needed_by} needs {module.partition(".")[0]}: pip install "{requirement}"'
        ) from error
