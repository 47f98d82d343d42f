"""One vector for each row of a table, from whatever `ThreadFeatures` was given to make them."""

import re
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils import check_array

from skthread._features import matrices as mx
from skthread._features.matrices import Matrix
from skthread._runtime.estimators import steps_of
from skthread._semantic.embedding import Embedder
from skthread._storage import stored
from skthread._table import ThreadTopicModel
from skthread._table.columns import Rows
from skthread._table.schema import Schema
from skthread._table.state import read_messages, schema_of
from skthread._text.quotes import as_texts

_FEW_ROWS = 100
_QUESTION_MARKS = ("?", "\uff1f", "\u061f")  # Latin, full-width and Arabic
_QUESTION = re.compile(r"\?(?!\w+=)|[\uff1f\u061f]")  # but not that of a link's query


class Read(NamedTuple):
    """Each row's unit vector, and the `forms` of its text if it has one."""

    vectors: Matrix
    forms: dict[str, np.ndarray]


def default_transformer() -> TfidfVectorizer:
    """Short words, and the marks of questions and exclamations, tell how a message replies."""
    return TfidfVectorizer(min_df=2, sublinear_tf=True, token_pattern=r"\w+|[?!]")


def is_encoder(transformer: Any) -> bool:
    """Whether it is a sentence encoder itself, rather than a name or a transformer."""
    is_transformer = hasattr(transformer, "transform") and not isinstance(transformer, type)
    return not (is_transformer or isinstance(transformer, str | None))


def find_ready_vectors(transformer: Any, schema: Schema, rows: Rows) -> tuple[Schema, tuple]:
    """The schema less any columns that hold no text, and the columns that hold ready vectors."""
    if not isinstance(transformer, str):
        if not _holds_vectors(rows, schema.text[0]):
            return schema, ()
    elif transformer != "passthrough":
        if not rows.has(transformer):
            if close := get_close_matches(transformer, list(map(str, rows.names)), 1, cutoff=0.8):
                raise ValueError(f"X has no column {transformer!r}. Did you mean {close[0]!r}?")
            return schema, ()
        has_text = all(map(rows.has, schema.text)) and not _holds_vectors(rows, schema.text[0])
        return schema if has_text else replace(schema, text=()), (transformer,)
    return replace(schema, text=()), tuple(schema.text)


@stored("vector_source")
@dataclass(frozen=True)
class VectorSource:
    """Texts or ready vectors in `columns`, then a fitted `transformer` or an `encoder`, if any."""

    columns: tuple[Any, ...] = ()
    transformer: Any = None
    encoder: Any = None
    width: int = 0
    is_sparse: bool = False

    @classmethod
    def fit(
        cls, given: Any, columns: tuple, schema: Schema, rows: Rows, settings: dict[str, Any]
    ) -> tuple[Self, Read]:
        """Fit what was `given`, never on labels. `settings` are for a topic model within it."""
        if columns and isinstance(given, str | None):
            source = cls(columns)
        elif given is None:
            min_df = 1 if len(rows) < _FEW_ROWS else 2
            source = cls(transformer=default_transformer().set_params(min_df=min_df))
        elif not (isinstance(given, str) or is_encoder(given)):
            source = cls(columns, _prepared(given, settings))
        else:
            source = cls(encoder=_checked_encoder(given, columns))
        read = source._read(schema, rows, fitting=True)
        if not (width := read.vectors.shape[1]):
            raise ValueError(f"Every text in {list(schema.text)} is empty. Check text=.")
        return replace(source, width=width, is_sparse=sp.issparse(read.vectors)), read

    def read(self, schema: Schema, rows: Rows) -> Read:
        """Those of later rows."""
        vectors, forms = self._read(schema, rows, fitting=False)
        if not vectors.shape[1]:  # no row has a vector to tell the width by
            vectors = np.zeros((len(rows), self.width), np.float32)
        if vectors.shape[1] != self.width:
            raise ValueError(
                f"The vectors have {vectors.shape[1]} columns, but had {self.width} in fit. Use "
                "the same encoder or vectors as then, or fit again."
            )
        # A ColumnTransformer or a union may choose by the density of each batch.
        if sp.issparse(vectors) != self.is_sparse:
            vectors = sp.csr_array(vectors) if self.is_sparse else vectors.toarray()
        return Read(vectors, forms)

    @property
    def topic_model(self) -> ThreadTopicModel | None:
        """The transformer's first step, if that reads the table."""
        return _topic_model(self.transformer)

    def names(self) -> list[str]:
        """Of the vectors' columns."""
        try:
            names = list(self.transformer.get_feature_names_out())
        except (AttributeError, ValueError):
            names = list(self.columns)
        return list(map(str, names if len(names) == self.width else range(self.width)))

    def _read(self, schema: Schema, rows: Rows, *, fitting: bool) -> Read:
        texts = as_texts(schema.texts(rows)) if schema.text else None
        vectors: Any = _ready_vectors(rows, self.columns) if self.columns else texts
        if self.encoder is not None:
            vectors = Embedder(self.encoder).embed(vectors)
        elif self.transformer is not None and fitting:
            X = rows.main.to_native() if self.topic_model else vectors
            vectors = _fit_transform(self.transformer, X)
        elif self.topic_model:
            vectors = _through_topics(self.transformer, schema, rows)
        elif self.transformer is not None:
            vectors = self.transformer.transform(vectors)
        return Read(mx.unit(_as_matrix(vectors, len(rows))), {} if texts is None else _forms(texts))


def _forms(texts: list[str]) -> dict[str, np.ndarray]:
    """What tells how a message replies, and is lost on encoders and topic models."""
    return {
        "log_length": np.log1p(np.fromiter(map(len, texts), float, len(texts))),
        "asks": np.array([_QUESTION.search(text) is not None for text in texts]),
        "ends_asking": np.array([text.rstrip().endswith(_QUESTION_MARKS) for text in texts]),
        "exclaims": np.array(["!" in text or "\uff01" in text for text in texts]),
    }


def _topic_model(transformer: Any) -> ThreadTopicModel | None:
    first = next(iter(steps_of(transformer, through_frozen=True)), None)
    return first if isinstance(first, ThreadTopicModel) else None


def _prepared(given: Any, settings: dict[str, Any]) -> Any:
    """A clone in which a topic model sees no more than we do."""
    transformer = clone(given, safe=False)
    if (model := _topic_model(transformer)) is None:
        parts = transformer.get_params().values() if hasattr(transformer, "get_params") else ()
        if any(isinstance(part, ThreadTopicModel) for part in parts):
            raise TypeError(
                "A ThreadTopicModel must be the transformer itself, or the first step of a "
                "Pipeline. To join it with other features, put ThreadFeatures in a FeatureUnion."
            )
    elif model is not _topic_model(given):
        model.set_params(**settings)
    else:
        _check_frozen(model, settings)
    return transformer


def _check_frozen(model: ThreadTopicModel, settings: dict[str, Any]) -> None:
    """It is not ours to change, so it must already read the rows as we do."""
    for name in ("id", "parent", "thread"):
        if (theirs := getattr(schema_of(model), name)) != settings[name]:
            raise ValueError(
                f"The frozen ThreadTopicModel has {name}={theirs!r}, but ThreadFeatures has "
                f"{name}={settings[name]!r}. Give both the same."
            )
    if settings.get("past_only") and not (
        model.smoother_.past_only and model.schema_.time in (None, settings["time"])
    ):
        raise ValueError(
            "The frozen ThreadTopicModel sees later messages, which would pass into these "
            f"features. Fit it with past_only=True and time={settings['time']!r}, or set "
            "ThreadFeatures(past_only=False)."
        )


def _fit_transform(transformer: Any, X: Any) -> Any:
    if hasattr(transformer, "fit_transform"):
        return transformer.fit_transform(X)
    if hasattr(transformer, "fit"):
        transformer.fit(X, None)
    return transformer.transform(X)


def _through_topics(transformer: Any, schema: Schema, rows: Rows) -> Any:
    """The mixes of all the rows, since those of context need theirs too."""
    model, *later = steps_of(transformer, through_frozen=True)
    links = {name: getattr(schema, name) for name in ("id", "parent", "thread", "by_thread")}
    ours = replace(model.schema_, **links)
    if ours == schema_of(model) and not rows.n_context:
        vectors = model.transform(rows.main.to_native())  # as a table, if it is set to give one
    else:
        vectors = np.asarray(model.smoother_.transform(read_messages(model, rows, ours)))
    for step in later:
        vectors = step.transform(vectors)
    return vectors


def _checked_encoder(given: Any, columns: tuple) -> Any:
    if columns:
        raise ValueError(
            f"The column {columns[0]!r} holds vectors, but an encoder needs texts. Name those with "
            "text=, or leave out the encoder."
        )
    try:
        embedder = Embedder(given)
        if isinstance(given, str):
            embedder.embed(["a"])
    except TypeError:
        raise TypeError(
            "transformer must be a transformer of texts, a sentence encoder, a function from texts "
            f"to vectors, or the name of a column of vectors; got {given!r}."
        ) from None
    except (ImportError, OSError) as error:
        raise ValueError(
            f"transformer={given!r} is no column of X, and could not be loaded as a "
            f"sentence-transformers model ({error})."
        ) from error
    return given


def _holds_vectors(rows: Rows, name: Any) -> bool:
    cells = rows.series(name, "text")[-1].drop_nulls().head(1).to_list()
    return any(isinstance(cell, list | tuple | np.ndarray) for cell in cells)


def _ready_vectors(rows: Rows, columns: tuple) -> np.ndarray:
    """From columns of numbers, or of one vector a cell. A missing vector is zeros."""
    blocks = []
    for name in columns:
        cells = [cell for part in rows.series(name, "transformer") for cell in _cells(part)]
        is_there = np.array([cell is not None for cell in cells])
        try:
            found = np.array([cell for cell in cells if cell is not None], np.float32)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"The column {name!r} must hold numbers, or vectors of one length ({error}). For "
                "texts, give a transformer or an encoder."
            ) from None
        blocks.append(np.zeros((len(cells), found[:1].size), np.float32))
        blocks[-1][is_there] = found.reshape(len(found), found[:1].size)
    return np.hstack(blocks)


def _cells(column: Any) -> list[Any]:
    pairs = zip(column.to_numpy(), column.is_null().to_numpy(), strict=True)
    return [None if is_null else cell for cell, is_null in pairs]


def _as_matrix(output: Any, n_rows: int) -> Matrix:
    try:
        # Our own sparse rows need no more checks than these, and a single reply must be quick.
        matrix = sp.csr_array(output, dtype=np.float32) if sp.issparse(output) else None
        if matrix is None or not np.isfinite(matrix.data).all():
            matrix = check_array(output, "csr", dtype=np.float32, order="C", ensure_min_features=0)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The vectors must be a table of finite numbers. {error}") from None
    if matrix.ndim != 2 or matrix.shape[0] != n_rows:
        raise ValueError(
            f"The transformer must give one vector for each of the {n_rows:,} rows, but gave shape "
            f"{matrix.shape}."
        )
    if sp.issparse(matrix):
        matrix.check_format()  # kernels check no bounds
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
    return matrix
