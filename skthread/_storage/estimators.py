"""What every estimator of ours inherits: `save`, and pickles that hold the same state."""

import os
from typing import Any

from skthread._storage.archive import write_archive
from skthread._storage.state import (
    FORMAT_VERSION,
    KINDS,
    Encoder,
    encode_fields,
    kind_of,
    restore,
    upgrade,
)


def unpickle(kind: str | type) -> Any:
    """A blank estimator. Every pickle names this function, so it must stay `skthread.unpickle`."""
    cls: Any = KINDS[kind] if isinstance(kind, str) else kind
    return object.__new__(cls)


unpickle.__module__ = "skthread"


class Storable:
    """A mixin for estimators that are `stored`."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file of JSON and arrays, for :func:`skthread.load`.

        An encoder is left out. If the save fails, an earlier file at `path` stays whole.

        Parameters
        ----------
        path : path
            The file to write, such as ``"model.skthread"``.
        """
        if kind_of(type(self)) is None:
            raise TypeError(f"save stores skthread's own classes. Pickle a {type(self).__name__}.")
        write_archive(self, path)

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickle, (kind_of(type(self)) or type(self),), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        fields = encode_fields(self, lambda x: x.function if isinstance(x, Encoder) else x)
        return {
            "format_version": FORMAT_VERSION,
            "model": {"object": [kind_of(type(self)), fields]},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "format_version" not in state:
            raise ValueError(
                "This pickle is from before skthread versioned its models. Open it with "
                "skthread.load(path, trust_pickle=True), and store it again."
            )
        restore(self, upgrade(state["model"], state["format_version"])["object"][1], lambda x: x)
