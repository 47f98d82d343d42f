"""The table that every reader returns."""

from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from skthread.io._links import as_forest

COLUMNS = {
    "id": "string",
    "parent_id": "string",
    "thread_id": "string",
    "text": "string",
    "community": "string",
    "author": "string",
    "timestamp": "Int64",
    "score": "Int64",
}
_ROWS_IN_A_BATCH = 20_000


def message_table(rows: Iterable[tuple[Any, ...]], extra_columns: Iterable[str] = ()) -> Any:
    """A pandas table of `rows`, built in batches so that few Python objects live at once."""
    import pandas  # slow to import, and a fit does not need it

    names = [*COLUMNS, *extra_columns]
    rows = iter(rows)
    batches: list[Any] = []
    while (batch := list(islice(rows, _ROWS_IN_A_BATCH))) or not batches:
        batches.append(pandas.DataFrame(batch, columns=names, dtype=object).astype(COLUMNS))
    return as_forest(pandas.concat(batches, ignore_index=True).infer_objects())


def unix_seconds(time: datetime) -> int:
    """A time without a zone is taken as UTC, so that the reader's own zone changes nothing."""
    return int(time.replace(tzinfo=time.tzinfo or UTC).timestamp())


def whole_number(value: Any) -> int | None:
    """A time or a score, which exports hold as an integer, a float or text."""
    if value is None or value == "":
        return None
    number = value if isinstance(value, int) else float(value)
    if not abs(number) < 2**63:
        raise ValueError(f"{value!r} is not a usable time or score")
    return int(number)
