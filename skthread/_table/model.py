"""A topic model that takes a table of comments."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skthread._bases.completion import weigh_rows
from skthread._forest import Forest
from skthread._runtime import Workers
from skthread._runtime.estimators import fill_in_parts, warn_user
from skthread._smoothing.conversation import Conversation
from skthread._storage import Storable, stored
from skthread._summary.summary import Summary
from skthread._table import guidance, parts
from skthread._table.cleaning import Cleaned, Cleaner
from skthread._table.columns import Rows
from skthread._table.prevalence import PrevalenceDesign
from skthread._table.schema import Schema, text_columns
from skthread._table.scoring import halve_leaves
from skthread._table.state import adopt_smoother, as_counts, gather, read_messages
from skthread._table.tools import TopicTools
from skthread._text.phrases import learn_phrases
from skthread._transformer import ThreadSmoothingTransformer
from skthread._transformer.estimator import fit_messages
from skthread._transformer.job import Guidance
from skthread._transformer.updating import update
from skthread.text import ForumVectorizer

_NO_LINKS = (
    "No message has a parent in {!r} or shares a thread, so each is read on its own words. If that "
    "is so, set parent=None; if not, check the parent ids."
)


@stored("thread_topic_model")
class ThreadTopicModel(Storable, TransformerMixin, TopicTools):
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
    n_background : int or "auto", default="auto"
        Further topics for the words of no subject, which get no column. "auto" takes up to eight,
        as the corpus needs; they need refinement.
    encoder : sentence-transformers model, its name, or function, optional
        Reads each cleaned text, as a second witness to its subject. Its weight is calibrated on
        held-out words, and is 0 if it adds nothing.
    seed_words : list of lists of str, or dict of lists by name, optional
        Words around which the first topics form, such as ``{"guns": ["gun", "rifle"]}``.
    warm_start : bool, default=False
        Whether another `fit` moves the present topics toward its rows, and keeps their numbers,
        their names and the calibration. The vocabulary grows.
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
        Columns that predict topics. Numbers are used as they are, dates (or ISO 8601 text) as
        years, and anything else as categories. A category not seen in `fit` counts as the average
        of the others.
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
    unknown_seed_words_ : list of str
        The seed words that are not in the vocabulary.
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
        n_background: int | str = "auto",
        encoder: Any = None,
        seed_words: Any = None,
        warm_start: bool = False,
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
        self.n_background = n_background
        self.encoder = encoder
        self.seed_words = seed_words
        self.warm_start = warm_start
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
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """The same as `fit` then `transform`, but the texts are read only once."""
        conversation = self._fit(X)
        with Workers(self.smoother_.n_jobs) as workers:
            return self.smoother_.model_.transform(conversation, workers)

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
        counts = as_counts(self.vectorizer_.transform(texts))
        hidden = weigh_rows(as_counts(self.vectorizer_.transform(halves.hidden)), halves.weights)
        messages = replace(whole, counts=counts, texts=texts, unmasked=whole.counts)
        model = self.smoother_.model_
        is_scored = np.array([word not in halves.stop_words for word in self.vocabulary_])
        with Workers(self.smoother_.n_jobs) as workers:
            gain, _ = model.gain(model.reading.prepare(messages), hidden, workers, is_scored)
        return gain / halves.n_words

    def inherit_proba(self, X: Any) -> np.ndarray:
        """The probability that each row takes up its context; the smoother needs `switch=True`."""
        messages = read_messages(self, Rows(X))
        return self.smoother_.inherit_proba(messages, parents=None)

    def summary(self) -> Summary:
        """The topics, what replies borrow and what that gains, to print, display or tabulate."""
        check_is_fitted(self)
        summary = self.smoother_.summary()
        unknown = [guidance.describe_unknown(words)] if (words := self.unknown_seed_words_) else []
        data = (*summary.data, *self.cleaner_.describe(), *unknown)
        topics = [", ".join(words) for words in self.top_words(8)]
        for topic in self.renamed_:
            topics[topic] = f"{self.topic_names_[topic]}: {topics[topic]}"
        return replace(summary, data=data, topics=tuple(topics))

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of the default parts can be set too, as ``vectorizer__min_df``."""

        def smoother() -> ThreadSmoothingTransformer:
            default = parts.default_smoother(bool(self.prevalence))
            if any(name.startswith("smoother__estimator__") for name in params):
                default.estimator = parts.default_base(self.n_components, bool(self.prevalence))
            return default

        fill_in_parts(self, params, vectorizer=ForumVectorizer, smoother=smoother)
        super().set_params(**params)
        if "n_jobs" in params and hasattr(self, "smoother_"):
            self.smoother_ = copy(self.smoother_).set_params(n_jobs=self.n_jobs)
        return self

    def _fit(self, X: Any) -> Conversation:
        """Returns the rows as the model reads them."""
        rows, is_warm = Rows(X), self.warm_start and hasattr(self, "smoother_")
        seed_words = guidance.check_seed_words(self.seed_words)
        design = self.design_ if is_warm else PrevalenceDesign.learn(rows.main, self.prevalence)
        smoother = parts.make_smoother(self, bool(design.levels))
        columns = self.id, self.parent, self.thread, text_columns(self.text), self.community
        asked = Schema(type(self).__name__, *columns, self.time if smoother.past_only else None)
        cells = asked.texts(rows)
        schema, forest = asked.resolve(rows)
        schema.warn_of_empty_posts(rows, cells, forest)
        if forest.n_threads == forest.n_rows:
            if self.parent is not None and not smoother.alpha:
                warn_user(_NO_LINKS.format(self.parent))
            smoother.contexts = parts.contexts_of_lone_messages(smoother)
        vectorizer, cleaner, cleaned = self._count_words(cells, forest, is_warm=is_warm)
        messages = gather(rows, schema, design, forest, cleaned, vectorizer)
        vocabulary = np.asarray(vectorizer.get_feature_names_out(), dtype=object)
        phrases = learn_phrases(cleaned.texts, vocabulary.tolist())
        del cells, cleaned
        if smoother.encoder is None:
            messages = replace(messages, texts=None)
        if is_warm:
            smoother = parts.resumed(self, smoother).set_params(vocabulary=vocabulary)
            old_column = guidance.earlier_columns(vocabulary, self.vocabulary_)
            conversation = update(smoother, messages, old_column)
            names, renamed = dict(enumerate(self.topic_names_)), self.renamed_
        else:
            seeds, names, unknown = guidance.find_seeds(seed_words, vectorizer)
            smoother.vocabulary, renamed = vocabulary, []
            conversation = fit_messages(
                smoother, messages, Guidance(seeds, self.encoder is not None)
            )
            self.unknown_seed_words_ = unknown
        # Nothing is stored until here, so a failure leaves the model as it was.
        self.vectorizer_, self.vocabulary_, self.phrases_ = vectorizer, vocabulary, phrases
        adopt_smoother(self, smoother, names, renamed)
        self.schema_, self.cleaner_ = schema, cleaner
        self.design_, self.prevalence_names_ = design, design.names
        self.feature_names_in_ = np.array(rows.names, dtype=object)
        self.n_features_in_ = len(rows.names)
        return conversation

    def _count_words(
        self, cells: list[Any], forest: Forest, *, is_warm: bool
    ) -> tuple[Any, Cleaner, Cleaned]:
        settings = {name: getattr(self, name) for name in ("language", "stop_words", "keep_words")}
        vectorizer = parts.make_vectorizer(self.vectorizer, **settings)
        cleaner = Cleaner(self.strip_quotes, self.copied_run, self.strip_boilerplate)
        if not (is_warm and isinstance(vectorizer, ForumVectorizer)):
            return vectorizer, *cleaner.fit(cells, forest, vectorizer)
        asked = vectorizer.keep_words
        vectorizer.keep_words = guidance.lasting_words(self.vectorizer_, vectorizer)
        cleaner, cleaned = cleaner.fit(cells, forest, vectorizer)
        return vectorizer.set_params(keep_words=asked), cleaner, cleaned

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.categorical = True
        tags.input_tags.allow_nan = True
        return tags
