"""A topic model that takes a table of comments."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from skthread._bases.completion import weigh_rows
from skthread._forest import Forest
from skthread._messages import Messages
from skthread._runtime import Workers
from skthread._runtime.estimators import fill_in_parts, warn_user
from skthread._storage import Storable, check_table, stored
from skthread._summary.summary import Summary
from skthread._table import editing, parts
from skthread._table.cleaning import Cleaned, Cleaner
from skthread._table.columns import Rows, get_column
from skthread._table.prevalence import PrevalenceDesign
from skthread._table.schema import Schema, as_names
from skthread._table.scoring import halve_leaves
from skthread._table.topics import exemplars, largest, npmi
from skthread._table.words import name_topics, top_terms, word_scores
from skthread._transformer import ThreadSmoothingTransformer
from skthread._transformer.estimator import regrouped
from skthread.text import ForumVectorizer
from skthread.text._hiding import without_words
from skthread.text._phrases import Phrases, learn_phrases

_OVERRIDES = ("n_refit", "n_jobs", "random_state", "verbose")
_NO_LINKS = (
    "No message has a parent in {!r} or shares a thread, so each is read on its own words. If that "
    "is so, set parent=None; if not, check the parent ids."
)


@stored("thread_topic_model")
class ThreadTopicModel(Storable, TransformerMixin, BaseEstimator):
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
    text : str or list of str, default="text"
        The column of texts, or several to join, such as ``["title", "selftext", "body"]``.
    id, parent : str, default="id", "parent_id"
        The columns of ids and parent ids. See :func:`reply_links` for the forms of ids. With
        ``parent=None`` neither is needed, and messages borrow from their `thread`, if any.
    thread : str, False or None, default=None
        A column of thread ids, which holds together threads with missing messages. None uses
        ``thread_id`` if the table has it, as those of :mod:`skthread.io` do, or else Reddit's
        ``link_id``. False uses none.
    time : str, optional
        For `past_only`: a column of datetimes, ISO 8601 text or seconds since 1970.
    past_only : bool, default=False
        Whether a message's mix may depend only on the messages before it: by `time`, or its
        ancestors if there is none.
    community : str, optional
        A column of communities, such as subreddits, each to get pseudo-counts of its own.
    prevalence : str or list of str, optional
        Columns that predict topics. Numbers are used as they are, dates as years, and anything
        else as categories. A category not seen in `fit` counts as the average of the others.
    language : "auto", str, list of str or None, default="auto"
        Whose stop words the default vectorizer drops, such as ``"de"`` or ``["ca", "es"]``.
        ``"auto"`` finds the languages of the training texts.
    stop_words, keep_words : list of str, optional
        More words for the default vectorizer to drop, and stop words for it to keep.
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
    background_ : ndarray of shape (n_background, n_words)
        Those of the background topics, which have no column in the output.
    topic_names_ : list of str
        A distinct name for each topic: its most relevant words, unless it has been renamed.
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

    smoother_: ThreadSmoothingTransformer
    components_: np.ndarray
    background_: np.ndarray
    schema_: Schema
    cleaner_: Cleaner
    design_: PrevalenceDesign
    phrases_: Phrases | None
    topic_names_: list[str]
    renamed_: list[int]

    def __init__(
        self,
        n_components: int | None = None,
        *,
        smoother: Any = None,
        vectorizer: Any = None,
        text: str | Sequence[str] = "text",
        id: str = "id",
        parent: str | None = "parent_id",
        thread: str | bool | None = None,
        time: str | None = None,
        past_only: bool = False,
        community: str | None = None,
        prevalence: str | list[str] | None = None,
        language: str | list[str] | None = "auto",
        stop_words: list[str] | None = None,
        keep_words: list[str] | None = None,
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
        self.time = time
        self.past_only = past_only
        self.community = community
        self.prevalence = prevalence
        self.language = language
        self.stop_words = stop_words
        self.keep_words = keep_words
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

    def transform(self, X: Any, *, context: Any = None) -> np.ndarray:
        """One topic mix for each row of `X`, in order.

        Parameters
        ----------
        X : table
            The messages. Each borrows from the rows of its thread that are in this call.
        context : table, optional
            Earlier rows of the same threads, which get no output.

        Returns
        -------
        mixes : ndarray of shape (n_messages, n_components)
            Rows that sum to 1.
        """
        rows = Rows(X, context)
        messages = read_messages(self, rows)
        return np.asarray(self.smoother_.transform(messages))[rows.n_context :]

    def transform_alone(self, X: Any) -> np.ndarray:
        """The mix of the same topics that each row gets from its own words, with no context."""
        messages = read_messages(self, Rows(X)).alone()
        return np.asarray(self.smoother_.transform(messages))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Hide half the words of each leaf, and predict them from the rest.

        The hidden words depend on `X` alone, and one that the model does not know earns nothing.
        So scores rank any models, whatever their vocabularies.

        Parameters
        ----------
        X : table
            Messages, best of threads that `fit` has not seen.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_messages,), optional
            The weight of each message's words.

        Returns
        -------
        score : float
            The gain over a unigram model, in nats per hidden word, stop words aside.
        """
        rows = Rows(X)
        whole = read_messages(self, rows)
        halves = halve_leaves(self.schema_.texts(rows), whole.forest, sample_weight)
        pairs = zip(halves.kept, whole.texts or (), whole.forest.is_leaf, strict=True)
        texts = [kept if is_leaf else text for kept, text, is_leaf in pairs]
        counts = _as_counts(self.vectorizer_.transform(texts))
        hidden = weigh_rows(_as_counts(self.vectorizer_.transform(halves.hidden)), halves.weights)
        messages = replace(whole, counts=counts, texts=texts, unmasked=whole.counts)
        model, is_scored = (
            self.smoother_.model_,
            [w not in halves.stop_words for w in self.vocabulary_],
        )
        with Workers(self.smoother_.n_jobs) as workers:
            gain, _ = model.gain(
                model.reading.prepare(messages), hidden, workers, np.array(is_scored)
            )
        return gain / halves.n_words

    def inherit_proba(self, X: Any) -> np.ndarray:
        """The probability that each row takes up its context; the smoother needs `switch=True`."""
        messages = read_messages(self, Rows(X))
        return self.smoother_.inherit_proba(messages, parents=None)

    def summary(self) -> Summary:
        """What replies borrow and what that gains, to print, display or tabulate."""
        check_is_fitted(self)
        summary = self.smoother_.summary()
        return replace(summary, data=(*summary.data, *self.cleaner_.describe()))

    def top_words(self, n: int = 10, rank: str = "probability") -> np.ndarray:
        """Each topic's `n` best words. A frequent phrase is shown in the place of its words.

        Parameters
        ----------
        n : int, default=10
            How many.
        rank : {"probability", "relevance", "frex"}, default="probability"
            Relevance (Sievert and Shirley 2014, at 0.6) discounts words that are common in the
            corpus. FREX (Bischof and Airoldi 2012, at 0.5) balances a word's rank by probability
            with its rank by how exclusive it is to the topic.

        Returns
        -------
        words : ndarray of shape (n_components, n)
            The best first.
        """
        check_is_fitted(self)
        check_scalar(n, "n", Integral, min_val=1)
        topics = np.vstack([self.components_, self.background_])
        scores = word_scores(topics, self.smoother_.model_.unigram, rank)[: len(self.components_)]
        return top_terms(scores, self.vocabulary_, self.phrases_, n)

    def rename_topics(self, names: Mapping[int | str, str] | Sequence[str]) -> Self:
        """A new fitted model with these names, which its output columns take too.

        Parameters
        ----------
        names : dict or list of str
            By a topic's number or present name, as in ``{0: "guns"}``; or one for each topic.
        """
        check_is_fitted(self)
        given, model = editing.new_names(names, self.topic_names_), copy(self)
        model.topic_names_ = [given.get(k, name) for k, name in enumerate(self.topic_names_)]
        model.renamed_ = sorted({*self.renamed_, *given})
        return model

    def merge_topics(self, groups: Sequence[Sequence[int | str]]) -> Self:
        """A new fitted model in which each group of topics is one, with the sum of their shares.

        Parameters
        ----------
        groups : list of lists
            Topics' numbers or names, as in ``[[1, 4]]``. A merged topic takes the place of its
            lowest member, and later topics move up.
        """
        check_is_fitted(self)
        return self._regrouped(editing.merged_groups(groups, self.topic_names_))

    def drop_topics(self, topics: Sequence[int | str]) -> Self:
        """A new fitted model with these topics in the background, and the others' shares rescaled.

        Parameters
        ----------
        topics : list
            Their numbers or names. Later topics move up.
        """
        check_is_fitted(self)
        return self._regrouped(editing.remaining_groups(topics, self.topic_names_))

    def top_messages(self, X: Any, n: int = 3) -> Any:
        """The `n` messages of `X` that best show each topic.

        Messages are ranked by the topic's share times ``N / (N + 10)`` for their `N` distinct
        words, since a very short reply owes its mix to its context. Repeating words counts against
        a message, and reposts are left out.

        Returns
        -------
        table
            Of the same library as `X`, by topic and then best first: ``topic``, ``share``, and
            the id and text columns of `X`. A pandas table keeps its index.
        """
        check_scalar(n, "n", Integral, min_val=1)
        table = Rows(X)
        messages = read_messages(self, table)
        mixes = np.asarray(self.smoother_.transform(messages))
        best = exemplars(mixes, messages.counts, n)
        rows, topics = best.ravel(), np.repeat(np.arange(len(best)), best.shape[1])
        shown = filter(table.has, [self.schema_.id, *self.schema_.text])
        found = table.main.select(get_column(table.main, name, "text").name for name in shown)[rows]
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
        counts = read_messages(self, Rows(X)).counts
        return npmi(counts, largest(self.components_, n_words))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The output's column names: ``threadtopicmodel0``, ``threadtopicmodel1`` and so on.

        A topic that has been renamed gives its column that name.
        """
        check_is_fitted(self)
        prefix = type(self).__name__.lower()
        names = enumerate(self.topic_names_)
        return np.array([x if k in self.renamed_ else f"{prefix}{k}" for k, x in names], object)

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of the default parts can be set too, as ``vectorizer__min_df``."""

        def smoother() -> ThreadSmoothingTransformer:
            default = parts.default_smoother(bool(self.prevalence))
            if any(name.startswith("smoother__estimator__") for name in params):
                default.estimator = parts.default_base(self.n_components, bool(self.prevalence))
            return default

        fill_in_parts(self, params, vectorizer=ForumVectorizer, smoother=smoother)
        return super().set_params(**params)

    def _fit(self, X: Any, method: str) -> Any:
        rows = Rows(X)
        design = PrevalenceDesign.learn(rows.main, self.prevalence)
        words = {name: getattr(self, name) for name in ("language", "stop_words", "keep_words")}
        vectorizer = parts.make_vectorizer(self.vectorizer, **words)
        smoother = parts.make_smoother(self.smoother, self.n_components, bool(design.levels))
        smoother.past_only = (
            check_scalar(self.past_only, "past_only", (bool, np.bool_)) or smoother.past_only
        )
        if not (text := as_names(self.text)):
            raise ValueError("text= must name at least one column.")
        columns = self.id, self.parent, self.thread, text, self.community
        asked = Schema(type(self).__name__, *columns, self.time if smoother.past_only else None)
        cells = asked.texts(rows)
        schema, forest = asked.resolve(rows)
        schema.warn_of_empty_posts(rows, cells, forest)
        cleaner = Cleaner(self.strip_quotes, self.copied_run, self.strip_boilerplate)
        cleaner, cleaned = cleaner.fit(cells, forest, vectorizer)
        messages = _gather(rows, schema, design, forest, cleaned, vectorizer)
        if smoother.encoder is None:
            messages = replace(messages, texts=None)
        vocabulary = np.asarray(vectorizer.get_feature_names_out(), dtype=object)
        phrases = learn_phrases(cleaned.texts, vocabulary.tolist())
        del cells, cleaned
        shared = {name: value for name in _OVERRIDES if (value := getattr(self, name)) is not None}
        if forest.n_threads == forest.n_rows:
            if self.parent is not None and not smoother.alpha:
                warn_user(_NO_LINKS.format(self.parent))
            shared["contexts"] = parts.contexts_of_lone_messages(smoother)
        smoother.set_params(vocabulary=vocabulary, **shared)
        result = getattr(smoother, method)(messages)
        # Nothing is stored until here, so a failure leaves the model as it was.
        self.vectorizer_, self.vocabulary_, self.phrases_ = vectorizer, vocabulary, phrases
        adopt_smoother(self, smoother, {}, [])
        self.schema_, self.cleaner_ = schema, cleaner
        self.design_, self.prevalence_names_ = design, design.names
        self.feature_names_in_ = np.array(rows.names, dtype=object)
        self.n_features_in_ = len(rows.names)
        return result

    def _regrouped(self, groups: list[list[int]]) -> Self:
        """A merged topic keeps a name that the user gave to a member, and else gets a new one."""
        named = [[k for k in group if k in self.renamed_ or len(group) == 1] for group in groups]
        names = {k: self.topic_names_[old[0]] for k, old in enumerate(named) if old}
        renamed = [k for k, old in enumerate(named) if old and old[0] in self.renamed_]
        model = copy(self)
        adopt_smoother(model, regrouped(self.smoother_, groups), names, renamed)
        return model

    def __skthread_check__(self) -> None:
        if hasattr(self, "smoother_"):
            check_table(self.components_, "components_", *self.smoother_.components_.shape)
            check_table(self.vocabulary_, "vocabulary_", self.components_.shape[1], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.categorical = True
        tags.input_tags.allow_nan = True
        return tags


def adopt_smoother(
    model: ThreadTopicModel,
    smoother: ThreadSmoothingTransformer,
    names: dict[int, str],
    renamed: list[int],
) -> None:
    """Give `model` the topics of a fitted `smoother`, and names for those that have none."""
    model.smoother_, model.renamed_ = smoother, renamed
    model.components_, model.background_ = smoother.components_, smoother.background_
    words = smoother.model_.unigram, model.vocabulary_, model.phrases_
    model.topic_names_ = name_topics(model.components_, *words, names)


def schema_of(model: Any) -> Schema:
    """The schema of `fit`, with any thread column that has been named since."""
    check_is_fitted(model)
    return model.schema_ if model.thread is None else replace(model.schema_, thread=model.thread)


def read_messages(model: ThreadTopicModel, rows: Rows) -> Messages:
    """The rows as a fitted `model` reads them, which its `smoother_` takes in place of counts."""
    schema = schema_of(model)
    cells, forest = schema.texts(rows), schema.forest(rows)
    cleaned = model.cleaner_.apply(cells, forest, model.vectorizer_)
    return _gather(rows, schema, model.design_, forest, cleaned, model.vectorizer_)


def _gather(
    rows: Rows,
    schema: Schema,
    design: PrevalenceDesign,
    forest: Forest,
    cleaned: Cleaned,
    vectorizer: Any,
) -> Messages:
    covariates = {}
    if design.levels:
        covariates["prevalence"] = np.vstack([design.encode(part) for part in rows.parts])
    return Messages(
        _as_counts(cleaned.counts),
        forest,
        schema.communities(rows),
        schema.times(rows),
        covariates=covariates,
        texts=cleaned.texts,
        redact=partial(without_words, vectorizer=vectorizer),
    )


def _as_counts(table: Any) -> sp.csr_array:
    return sp.csr_array(table, dtype=np.float64).sorted_indices()
