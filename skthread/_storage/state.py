"""An object's state as a tree of plain values, which names no class or module of ours.

A stored class has a `kind`, and its fields go by name. To rename either, raise `FORMAT_VERSION` and
add a step to `_UPGRADES`. A new field with a default needs neither.
"""

import math
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from datetime import date, datetime
from typing import Any, TypeVar

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils.metadata_routing import MetadataRequest

FORMAT_VERSION = 1
_UPGRADES: dict[int, Callable[[Any], Any]] = {}  # from a version's tree to the next one's

Class = TypeVar("Class", bound=type)
Leaf = Callable[[Any], Any]

# scikit-learn's containers are opened like our own classes, since ours may be inside them.
KINDS: dict[str, type] = {"pipeline": Pipeline, "frozen": FrozenEstimator, "union": FeatureUnion}
_KIND_OF = {cls: kind for kind, cls in KINDS.items()}
_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}
_PLAIN = {str, int, bool, type(None)}


def stored(kind: str) -> Callable[[Class], Class]:
    """Register a dataclass or an estimator. Any `__skthread_check__` of it checks what is read."""

    def register(cls: Class) -> Class:
        KINDS[kind], _KIND_OF[cls] = cls, kind
        return cls

    return register


def kind_of(cls: type) -> str | None:
    """The kind of exactly this class; None for a user's subclass."""
    return _KIND_OF.get(cls)


def encode(value: Any, leaf: Leaf) -> Any:
    """The tree of `value`. Arrays and foreign objects become whatever `leaf` makes of them."""
    cls = type(value)
    if cls in _PLAIN or (cls is float and math.isfinite(value)):
        return value
    if cls is list:
        is_plain = _PLAIN.issuperset(map(type, value))
        return list(value) if is_plain else [encode(item, leaf) for item in value]
    if cls is float:
        return {"float": str(value)}
    if cls in _COLLECTIONS.values():
        return {cls.__name__: encode(list(value), leaf)}
    if cls is dict:
        return {"dict": [encode(list(value), leaf), encode(list(value.values()), leaf)]}
    if cls in _KIND_OF:
        return {"object": [_KIND_OF[cls], encode_fields(value, leaf)]}
    if cls is np.ndarray and value.dtype == object:
        return {"objects": [list(value.shape), encode(value.ravel().tolist(), leaf)]}
    if isinstance(value, np.number | np.bool_ | np.str_):
        return encode(value.item(), leaf)
    if isinstance(value, date):
        return {"datetime" if isinstance(value, datetime) else "date": value.isoformat()}
    if cls.__module__.startswith(("pandas", "polars")):  # which skops cannot store safely
        if hasattr(value, "closed_left") and not hasattr(value, "__len__"):
            return {"interval": encode([value.left, value.right, value.closed], leaf)}
        if len(getattr(value, "shape", ())) == 1:
            return encode(list(value), leaf)
    if cls is MetadataRequest:
        found = {name: getattr(each, "requests", None) for name, each in vars(value).items()}
        methods = {name: requests for name, requests in found.items() if requests}
        return {"requests": encode(methods, leaf)}
    return {"leaf": leaf(value)}


def encode_fields(value: Any, leaf: Leaf) -> dict[str, Any]:
    """The tree of each field of a dataclass, or of each attribute of anything else."""
    names = [field.name for field in fields(value)] if is_dataclass(value) else vars(value)
    state = {name: getattr(value, name) for name in names}
    for name in getattr(type(value), "__skthread_encoders__", lambda _: ["encoder"])(value):
        if not isinstance(state.get(name), str | None):
            state[name] = Encoder(state[name])
    return {name: encode(each, leaf) for name, each in state.items()}


class Encoder:
    """Marks a sentence encoder, which a file leaves out.

    It is any field named `encoder`, or those that a class's `__skthread_encoders__` returns.
    """

    def __init__(self, function: Any) -> None:
        self.function = function


def decode(tree: Any, leaf: Leaf) -> Any:
    """The inverse of `encode`, given the inverse of its `leaf`."""
    if isinstance(tree, list):
        is_plain = _PLAIN.issuperset(map(type, tree))
        return list(tree) if is_plain else [decode(item, leaf) for item in tree]
    if not isinstance(tree, dict):
        return tree
    ((tag, content),) = tree.items()
    match tag:
        case "leaf":
            return leaf(content)
        case "object":
            cls: Any = KINDS[content[0]]
            return restore(object.__new__(cls), content[1], leaf)
        case "dict":
            return dict(zip(*decode(content, leaf), strict=True))
        case "objects":
            return np.fromiter(decode(content[1], leaf), object).reshape(content[0])
        case "float":
            return float(content)
        case "date" | "datetime":
            return (date if tag == "date" else datetime).fromisoformat(content)
        case "interval":
            from pandas import Interval

            return Interval(*decode(content, leaf))
        case "requests":
            return _as_request(decode(content, leaf))
    return _COLLECTIONS[tag](decode(content, leaf))


def restore(blank: Any, trees: dict[str, Any], leaf: Leaf) -> Any:
    """Fill a new object from `encode_fields`. Parameters that are newer get their defaults."""
    state = {name: decode(tree, leaf) for name, tree in trees.items()}
    initialise: Any = type(blank).__init__
    if is_dataclass(type(blank)):
        initialise(blank, **state)
    else:
        vars(blank).update(getattr(initialise, "__kwdefaults__", None) or {}, **state)
    if validate := getattr(type(blank), "__skthread_check__", None):
        validate(blank)
    return blank


def upgrade(tree: Any, version: Any) -> Any:
    """A tree of any earlier format version, as today's."""
    if not isinstance(version, int) or not 1 <= version <= FORMAT_VERSION:
        raise ValueError(
            f"This model was stored in format version {version!r}, but this skthread reads up to "
            f"version {FORMAT_VERSION}. Upgrade skthread to open what a newer one has stored."
        )
    for step in range(version, FORMAT_VERSION):
        tree = _UPGRADES[step](tree)
    return tree


def check_table(table: Any, name: str, *shape: int | None, dtype: type = np.float64) -> None:
    """For `__skthread_check__`: kernels check no bounds. None stands for any length."""
    found = getattr(table, "shape", ())
    fits = len(found) == len(shape) and all(
        n in (m, None) for n, m in zip(shape, found, strict=True)
    )
    if not (isinstance(table, np.ndarray) and fits and table.dtype == dtype):
        raise ValueError(
            f"its arrays disagree: {name} has shape {found}, where the rest of the model needs "
            f"{np.dtype(dtype).name} of shape {shape}"
        )


def _as_request(methods: dict[str, dict[str, Any]]) -> MetadataRequest:
    request = MetadataRequest(owner="a loaded estimator")
    for method, aliases in methods.items():
        for name, alias in aliases.items():
            vars(request)[method].add_request(param=name, alias=alias)
    return request
