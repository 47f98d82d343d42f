"""A topic model that takes a table of comments."""

from numbers import Integral
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from skthread._forest import Forest
from skthread._table.cleaning import Cleaner
from skthread._table.columns import as_table, get_column, read_links
from skthread._table.parts import make_smoother, make_vectorizer
from skthread._table.prevalence import PrevalenceDesign
from skthread._table.topics import exemplars, largest, npmi

_OVERRIDES = ("n_refit", "n_jobs", "random_state", "verbose")


class ThreadTopicModel(TransformerMixin, BaseEstimator):
    """Topics of threaded conversations, from a pandas or polars table with one row a message.

    Removes quotes, markup and copied text, counts words, and hands the counts and the reply links
    to a :class:`ThreadSmoothingTransformer`. The links travel in the table, so it needs no
    metadata routing and works with every scikit-learn tool.

    Parameters
    ----------
    n_components : int, optional
        The number of topics, 20 if unset. An error beside a smoother with its own `estimator`.
    smoother : ThreadSmoothingTransformer, optional
        By default, :class:`GibbsLDA` with ``refine=True``. With `prevalence`, the default is
        :class:`StructuralTopicModel` without refinement.
    vectorizer : transformer, optional
        Turns the cleaned texts into counts. By default :class:`~skthread.text.ForumVectorizer`.
    text, id, parent : str, default="text", "id", "parent_id"
        The columns of texts, ids and parent ids. See :func:`reply_links` for the forms of ids.
    thread : str, False or None, default=None
        A column of thread ids, which holds together threads with missing messages. None uses
        ``thread_id`` if the table has it, as those of :mod:`skthread.io` do, or else Reddit's
        ``link_id``. False uses none.
    community : str, optional
        A column of communities, such as subreddits, each to get pseudo-counts of its own.
    prevalence : str or list of str, optional
        Columns that predict topics. Numbers are used as they are, dates as years, and anything
        else as categories. A category not seen in `fit` counts as the average of the others.
    language : "auto", str, list of str or None, default="auto"
        Whose stop words the default vectorizer drops, such as ``"de"`` or ``["ca", "es"]``.
        ``"auto"`` finds the languages of the training texts.
    stop_words : list of str, optional
        More words for the default vectorizer to drop.
    strip_quotes : bool, default=True
        Whether to apply :func:`~skthread.text.strip_quotes`.
    copied_run : int or None, default=5
        The `n` of :func:`~skthread.text.strip_copied_runs`. None keeps copied text.
    strip_boilerplate : bool, default=True
        Whether to remove text that recurs across threads, such as signatures and bots' replies.
    n_refit, n_jobs, random_state, verbose : optional
        When set, these override the smoother's.

    Attributes
    ----------
    smoother_ : ThreadSmoothingTransformer
        The fitted smoother, with the pseudo-counts and the held-out effects.
    vectorizer_ : transformer
        The fitted vectorizer.
    components_ : ndarray of shape (n_components, n_words)
        Each topic's word probabilities.
    vocabulary_ : ndarray of shape (n_words,)
        The word of each column of `components_`.
    prevalence_names_ : list of str
        The columns of the design made from `prevalence`.
    n_features_in_ : int
        The number of columns seen in `fit`. Later tables need only those that are used.
    feature_names_in_ : ndarray of shape (n_columns,)
        Their names.

    Examples
    --------
    >>> import pandas as pd
    >>> from skthread.datasets import make_threads
    >>> comments = pd.DataFrame(make_threads(150, n_topics=2, random_state=0).table)
    >>> model = ThreadTopicModel(2, random_state=0).fit(comments)
    >>> sorted(model.top_words(1).ravel())
    ['bike', 'recipe']
    >>> model.transform(comments.head(3)).shape
    (3, 2)
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        smoother: Any = None,
        vectorizer: Any = None,
        text: str = "text",
        id: str = "id",
        parent: str = "parent_id",
        thread: str | bool | None = None,
        community: str | None = None,
        prevalence: str | list[str] | None = None,
        language: str | list[str] | None = "auto",
        stop_words: list[str] | None = None,
        strip_quotes: bool = True,
        copied_run: int | None = 5,
        strip_boilerplate: bool = True,
        n_refit: int | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.smoother = smoother
        self.vectorizer = vectorizer
        self.text = text
        self.id = id
        self.parent = parent
        self.thread = thread
        self.community = community
        self.prevalence = prevalence
        self.language = language
        self.stop_words = stop_words
        self.strip_quotes = strip_quotes
        self.copied_run = copied_run
        self.strip_boilerplate = strip_boilerplate
        self.n_refit = n_refit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the vocabulary, the topics and the smoothing from the table `X`; `y` is ignored."""
        self._fit(X, "fit")
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """The same as `fit` then `transform`, but the texts are read only once."""
        return np.asarray(self._fit(X, "fit_transform"))

    def transform(self, X: Any) -> np.ndarray:
        """One topic mix for each row of `X`, in order. Context comes from the rows of `X` alone."""
        counts, metadata = self._prepare(X)
        return np.asarray(self.smoother_.transform(counts, **metadata))

    def score(self, X: Any, y: Any = None) -> float:
        """The held-out log likelihood per token of `X`, as a gain over a unigram model.

        Higher is better. Scores compare only between models with the same vocabulary.
        """
        counts, metadata = self._prepare(X)
        return self.smoother_.score(counts, **metadata)

    def inherit_proba(self, X: Any) -> np.ndarray:
        """The probability that each row takes up its context; the smoother needs `switch=True`."""
        counts, metadata = self._prepare(X)
        return self.smoother_.inherit_proba(counts, **metadata)

    def summary(self) -> Any:
        """What replies borrow and what that gains, as an object to print, display or tabulate."""
        check_is_fitted(self)
        return self.smoother_.summary()

    def top_words(self, n: int = 10) -> np.ndarray:
        """Each topic's `n` most probable words, in an array with one row a topic."""
        check_is_fitted(self)
        return self.vocabulary_[
            largest(self.components_, check_scalar(n, "n", Integral, min_val=1))
        ]

    def top_messages(self, X: Any, n: int = 3) -> Any:
        """The `n` messages of `X` that best show each topic.

        Messages are ranked by the topic's share times ``N / (N + 10)`` for their `N` words, since
        a very short reply mostly echoes its context.

        Returns
        -------
        table
            Of the same library as `X`, by topic and then best first: ``topic``, ``share``, and
            the id and text columns of `X`. A pandas table keeps its index.
        """
        check_scalar(n, "n", Integral, min_val=1)
        counts, metadata = self._prepare(X)
        mixes = np.asarray(self.smoother_.transform(counts, **metadata))
        best = exemplars(mixes, counts, n)
        rows, topics = best.ravel(), np.repeat(np.arange(len(best)), best.shape[1])
        table = as_table(X)
        names = get_column(table, self.id, "id").name, get_column(table, self.text, "text").name
        found = table.select(*names)[rows]
        added = [
            nw.new_series(name, values, backend=found.implementation)
            for name, values in [("topic", topics), ("share", mixes[rows, topics])]
        ]
        return found.with_columns(added).select("topic", "share", *found.columns).to_native()

    def coherence(self, X: Any, n_words: int = 10) -> np.ndarray:
        """Each topic's coherence in `X`: the mean NPMI over pairs of its `n_words` top words.

        Normalised pointwise mutual information (Bouma 2009) is -1 for words that never share a
        message, 0 for independent words, and 1 for words that always do.
        """
        check_scalar(n_words, "n_words", Integral, min_val=2)
        counts, _ = self._prepare(X)
        return npmi(counts, largest(self.components_, n_words))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The output's column names: ``threadtopicmodel0``, ``threadtopicmodel1`` and so on."""
        check_is_fitted(self)
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{k}" for k in range(len(self.components_))], dtype=object)

    def _fit(self, X: Any, method: str) -> Any:
        table = as_table(X, fitting=True)
        design = PrevalenceDesign.learn(table, self.prevalence)
        vectorizer = make_vectorizer(self.vectorizer, self.language, self.stop_words)
        smoother = make_smoother(self.smoother, self.n_components, bool(design.levels))
        cells, forest, metadata = self._read(table, design, fitting=True)
        cleaner = Cleaner(self.strip_quotes, self.copied_run, self.strip_boilerplate)
        cleaner, (_, counts) = cleaner.fit(cells, forest, vectorizer)
        vocabulary = np.asarray(vectorizer.get_feature_names_out(), dtype=object)
        shared = {name: value for name in _OVERRIDES if (value := getattr(self, name)) is not None}
        smoother.set_params(vocabulary=vocabulary, **shared)
        result = getattr(smoother, method)(counts, **metadata)
        # Nothing is stored until here, so a failure leaves the model as it was.
        self.smoother_, self.components_ = smoother, smoother.components_
        self.vectorizer_, self.vocabulary_ = vectorizer, vocabulary
        self._cleaner = cleaner
        self._design, self.prevalence_names_ = design, design.names
        self.feature_names_in_ = np.array(table.columns, dtype=object)
        self.n_features_in_ = len(table.columns)
        return result

    def _prepare(self, X: Any) -> tuple[Any, dict[str, Any]]:
        check_is_fitted(self)
        cells, forest, metadata = self._read(as_table(X), self._design, fitting=False)
        return self._cleaner.apply(cells, forest, self.vectorizer_).counts, metadata

    def _read(
        self, table: nw.DataFrame[Any], design: PrevalenceDesign, *, fitting: bool
    ) -> tuple[list[Any], Forest, dict[str, Any]]:
        """The texts, their forest, and the smoother's keyword arguments."""
        cells = get_column(table, self.text, "text").to_list()
        links, forest = read_links(table, self.id, self.parent, self.thread, fitting=fitting)
        metadata = {"parents": links}
        if self.community is not None:
            metadata["communities"] = get_column(table, self.community, "community").to_numpy()
        if design.levels:
            metadata["prevalence"] = design.encode(table)
        return cells, forest, metadata

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.categorical = True
        tags.input_tags.allow_nan = True
        return tags
