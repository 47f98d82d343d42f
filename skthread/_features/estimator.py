"""Features of a table of messages, for classifiers, regressions and clustering."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from skthread._features.choice import choose
from skthread._features.contexts import Contexts, rarities
from skthread._features.findings import FeatureFindings
from skthread._features.recipe import CLUSTERING, Recipe
from skthread._features.targets import Targets
from skthread._features.vectors import (
    VectorSource,
    default_transformer,
    find_ready_vectors,
    is_encoder,
)
from skthread._forest import Forest
from skthread._forest.kin import Kin
from skthread._runtime import Workers
from skthread._runtime.estimators import fill_in_parts, make_rng, warn_user
from skthread._storage import Storable, check_table, stored
from skthread._summary.summary import Summary
from skthread._table.columns import Rows
from skthread._table.schema import Schema, text_columns
from skthread._table.state import schema_of

# A sparse row of context keeps fewer entries where the training rows are so many as to need it.
_ENTRIES_IN_ALL, _FEWEST_ENTRIES, _MOST_ENTRIES = 75_000_000, 64, 512


@stored("thread_features")
class ThreadFeatures(Storable, TransformerMixin, BaseEstimator):
    """Each message's vector in the context of its thread, from a pandas or polars table.

    The output has blocks of columns: the message blended with its parent, its original post and
    its thread; the message, its parent, its replies and its thread apart; and its place in the
    tree. Labels choose the weights, on threads held out from one another, and blocks that they have
    no use for are left out. Without labels the output is the blend alone, in unit vectors for
    clustering.

    Parameters
    ----------
    transformer : transformer, encoder or str, optional
        What makes the vectors; TF-IDF by default. It is fitted without the labels.

        - Any transformer of texts, such as a vectorizer or a pipeline.
        - A sentence encoder, its sentence-transformers name, or a function from a list of texts
          to their vectors.
        - A :class:`ThreadTopicModel`, which gets the columns and `past_only` that are set here.
        - The name of a column of ready vectors, or ``"passthrough"`` if `text` names such a
          column or several columns of numbers.
    text : str or list of str, default="text"
        The column of texts, or several to join. They reach the transformer as they are.
    id, parent : str, default="id", "parent_id"
        The columns of ids and parent ids. With ``parent=None`` neither is needed, and messages
        have only their `thread` as context.
    thread : str, False or None, default=None
        A column of thread ids, as for :class:`ThreadTopicModel`.
    time : str, optional
        For `past_only`: a column of datetimes, ISO 8601 text or seconds since 1970.
    past_only : bool, default=True
        Whether a message's output may depend only on the messages before it: by `time`, or its
        ancestors if there is none. Set it to False to describe finished threads.
    n_jobs : int, optional
        The number of cores, which does not change the result.
    random_state : int, RandomState instance or None, default=None
        Seeds the sample that chooses the weights. When set, it and `n_jobs` override those of a
        topic model.

    Attributes
    ----------
    weights_ : dict of str to float
        The weight of each part that is used: ``blend_own``, ``blend_parent``, ``blend_op``,
        ``blend_thread``, ``own``, ``parent``, ``replies``, ``thread`` and ``tree``.
    transformer_ : transformer or None
        The fitted transformer. None for an encoder or ready vectors.
    n_features_in_ : int
        The number of columns seen in `fit`. Later tables need only those that are used.
    feature_names_in_ : ndarray of shape (n_columns,)
        Their names.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.svm import LinearSVC
    >>> from skthread.datasets import make_threads
    >>> forum = make_threads(60, n_topics=3, random_state=0)
    >>> comments, labels = pd.DataFrame(forum.table), forum.mixes.argmax(axis=1)
    >>> features = ThreadFeatures(random_state=0)
    >>> classifier = LinearSVC().fit(features.fit_transform(comments, labels), labels)
    >>> reply = pd.DataFrame({"id": [-5], "parent_id": [0], "text": ["Same here"]})
    >>> bool(classifier.predict(features.transform(reply, context=comments[:1]))[0] == labels[0])
    True
    """

    __metadata_request__transform = {"context": True}  # noqa: RUF012

    schema_: Schema
    source_: VectorSource
    recipe_: Recipe
    findings_: FeatureFindings
    rarity_: np.ndarray | None
    limit_: int
    past_only_: bool

    def __init__(
        self,
        transformer: Any = None,
        *,
        text: str | Sequence[str] = "text",
        id: str = "id",
        parent: str | None = "parent_id",
        thread: str | bool | None = None,
        time: str | None = None,
        past_only: bool = True,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.transformer = transformer
        self.text = text
        self.id = id
        self.parent = parent
        self.thread = thread
        self.time = time
        self.past_only = past_only
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the transformer, and choose the weights.

        Parameters
        ----------
        X : table
            The messages.
        y : array-like of shape (n_messages,) or (n_messages, n_targets), optional
            Classes or numbers. A row whose label is None or NaN serves as context. Whole numbers
            are classes if they have up to 20 values, or run without a gap.

        Returns
        -------
        self : ThreadFeatures
            Fitted.
        """
        self._fit(X, y, transform=False)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """The same as `fit` then `transform`, but the texts are read only once."""
        return self._fit(X, y, transform=True)

    def transform(self, X: Any, *, context: Any = None) -> Any:
        """The features of each row of `X`, in order.

        Parameters
        ----------
        X : table
            The messages. Each has as context the rows of its thread that are in this call.
        context : table, optional
            Earlier rows of the same threads, which get no output.

        Returns
        -------
        features : ndarray or sparse matrix of shape (n_messages, n_features)
            Of float32, and sparse if the transformer's vectors are.
        """
        schema, rows = schema_of(self), Rows(X, context)
        times = schema.times(rows)
        kin = Kin.of(schema.forest(rows), times, past_only=self.past_only_)
        contexts = Contexts(*self.source_.read(schema, rows), times, kin, self.rarity_, self.limit_)
        return self._output(self.recipe_, contexts, rows)

    def summary(self) -> Summary:
        """The weights, and what each context was worth, to print, display or tabulate."""
        check_is_fitted(self)
        return self.findings_.summary(self.weights_)

    @property
    def weights_(self) -> dict[str, float]:
        return dict(self.recipe_.weights)

    @property
    def transformer_(self) -> Any:
        return self.source_.transformer

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The output's column names, such as ``parent__bike`` and ``tree__log_depth``."""
        check_is_fitted(self)
        return np.array(self.recipe_.names(self.source_.names()), dtype=object)

    def set_params(self, **params: Any) -> Self:
        """Set parameters. The default TF-IDF's can be set too, as ``transformer__min_df``."""
        fill_in_parts(self, params, transformer=default_transformer)
        return super().set_params(**params)

    def _fit(self, X: Any, y: Any, *, transform: bool) -> Any:
        rows, rng = Rows(X), make_rng(self.random_state)
        past_only = bool(check_scalar(self.past_only, "past_only", (bool, np.bool_)))
        links, time = (self.id, self.parent, self.thread), self.time if past_only else None
        asked = Schema(type(self).__name__, *links, text_columns(self.text), time=time)
        asked, ready = find_ready_vectors(self.transformer, asked, rows)
        schema, forest = asked.resolve(rows)
        times, targets = schema.times(rows), None if y is None else Targets.read(y, len(rows))
        findings = _describe(schema, forest, past_only)
        with Workers(self.n_jobs) as workers:
            source, read = VectorSource.fit(self.transformer, ready, schema, rows, self._shared())
            rarity = rarities(read.vectors, forest.thread)
            limit = min(max(_ENTRIES_IN_ALL // len(rows), _FEWEST_ENTRIES), _MOST_ENTRIES)
            kin = Kin.of(forest, times, past_only=past_only)
            contexts, recipe = Contexts(*read, times, kin, rarity, limit), Recipe(dict(CLUSTERING))
            if targets is not None:
                recipe, findings = choose(contexts, forest, targets, rng, workers, findings)
        result = self._output(recipe, contexts, rows) if transform else None
        # Nothing is stored until here, so a failure leaves the estimator as it was.
        self.schema_, self.source_, self.recipe_, self.findings_ = schema, source, recipe, findings
        self.rarity_, self.limit_, self.past_only_ = rarity, limit, past_only
        self.feature_names_in_ = np.array(rows.names, dtype=object)
        self.n_features_in_ = len(rows.names)
        return result

    def _shared(self) -> dict[str, Any]:
        """The parameters that a wrapped topic model takes from us."""
        names = ["text", "id", "parent", "thread", *(("time", "past_only") * bool(self.past_only))]
        names += [name for name in ("n_jobs", "random_state") if getattr(self, name) is not None]
        return {name: getattr(self, name) for name in names}

    def _output(self, recipe: Recipe, contexts: Contexts, rows: Rows) -> Any:
        output = recipe.apply(contexts, np.arange(rows.n_context, len(rows)), self.n_jobs)
        return sp.csr_matrix(output) if sp.issparse(output) else output  # as vectorizers give

    def __skthread_encoders__(self) -> tuple[str, ...]:
        return ("transformer",) if is_encoder(self.transformer) else ()

    def __skthread_check__(self) -> None:
        if hasattr(self, "source_"):
            check_scalar(self.limit_, "limit_", int, min_val=1)
            if self.source_.is_sparse or self.rarity_ is not None:
                check_table(self.rarity_, "rarity_", self.source_.width, dtype=np.float32)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _describe(schema: Schema, forest: Forest, past_only: bool) -> FeatureFindings:
    sees, cautions = "its whole thread", []
    if past_only:
        sees = "its ancestors" if schema.time is None else "the earlier messages of its thread"
        if schema.time is None and schema.parent is None and forest.n_threads < forest.n_rows:
            cautions.append(
                "With no parents and no times, nothing is known to come before a message, so it "
                "has no context. Name a time= column, or set past_only=False."
            )
            warn_user(cautions[0])
    return FeatureFindings(forest.n_rows, forest.n_threads, sees, tuple(cautions))
