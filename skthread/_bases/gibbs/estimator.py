"""`GibbsLDA`, the default base."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from skthread._bases.completion import hide_half, log_likelihood
from skthread._bases.counts import check_counts
from skthread._bases.gibbs.documents import Documents
from skthread._bases.gibbs.inference import SampledTopics
from skthread._bases.gibbs.priors import Priors
from skthread._bases.gibbs.sampler import SWEEPS_PER_ROUND, Sampler
from skthread._runtime import Workers
from skthread._runtime.estimators import all_or_nothing, make_rng
from skthread._runtime.parameters import check_integers, check_number
from skthread._storage import Storable, check_table, stored

MAX_TOPICS = 4096
_SAMPLE_TOKENS, _SAMPLE_TOKENS_PER_TOPIC, _LEAST_ROWS, _LEAST_SWEEPS = 400_000, 5000, 2000, 40
_LEAST_SHARE_OF_SWEEPS = 0.35  # of those left after the sample, that a large corpus gets


@stored("gibbs_lda")
class GibbsLDA(Storable, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Latent Dirichlet allocation by collapsed Gibbs sampling, with learned priors.

    The topics are averaged over the last sweeps. `transform` draws nothing at random, so a row
    always gets the same mix. A fractional value in `X` is read as a token weight.

    Parameters
    ----------
    n_components : int, default=10
        The number of topics, up to 4,096.
    doc_topic_prior : float, default=None
        The pseudo-count of each topic in a message. By default one is learned for each topic.
    topic_word_prior : float, default=None
        The pseudo-count of each word in a topic. By default it is learned.
    max_iter : int, default=360
        The most sweeps over the tokens. The topics are averaged over the last 40%. On a large
        corpus the first 60% see only a sample, and fewer follow.
    tol : float, default=0.01
        Averaging ends early once 40 more sweeps move less than this share of the topics' mass.
    n_jobs : int, default=None
        The number of threads; -1 is one for each core. The result does not depend on it.
    random_state : int, RandomState instance or None, default=None
        Seeds the sampler.
    verbose : int, default=0
        Above 0, show a progress bar.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_words)
        The mean count of each word in each topic, plus its pseudo-count.
    doc_topic_prior_ : ndarray of shape (n_components,)
        The pseudo-count of each topic in a message.
    topic_word_prior_ : float
        The pseudo-count of each word in a topic.
    n_iter_ : int
        The number of sweeps run.
    n_features_in_ : int
        The number of words.
    feature_names_in_ : ndarray of shape (n_words,)
        The words, if `X` had them as column names.

    Examples
    --------
    >>> from skthread import GibbsLDA
    >>> from skthread.datasets import make_threads
    >>> counts = make_threads(40, random_state=0).counts
    >>> GibbsLDA(5, random_state=0).fit(counts).transform(counts[:3]).shape
    (3, 5)
    """

    n_features_in_: int
    feature_names_in_: np.ndarray

    def __init__(
        self,
        n_components: int = 10,
        *,
        doc_topic_prior: float | None = None,
        topic_word_prior: float | None = None,
        max_iter: int = 360,
        tol: float = 0.01,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: None = None) -> Self:
        """Sample the topics.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_messages, n_words)
            Word counts.
        y : None
            Ignored.

        Returns
        -------
        self : GibbsLDA
            The fitted model.
        """
        priors, learned = self._starting_priors()
        bar = tqdm(total=self.max_iter, desc="GibbsLDA", unit="sweep", disable=not self.verbose)
        with all_or_nothing(self), Workers(self.n_jobs) as workers, bar:
            counts, rng = check_counts(self, X, reset=True), make_rng(self.random_state)
            chain = partial(
                Sampler, learned=learned, rng=rng, workers=workers, on_sweeps=bar.update
            )
            self.sampled_, self.n_iter_ = self._sample(chain, counts, priors, rng)
            bar.total = self.n_iter_  # which may be fewer than planned
            self.doc_topic_prior_ = self.sampled_.priors.topic
            self.topic_word_prior_ = self.sampled_.priors.word
            self.components_ = self.sampled_.word_counts.T + self.topic_word_prior_
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Infer each message's mix of topics.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_messages, n_words)
            Word counts.

        Returns
        -------
        mixes : ndarray of shape (n_messages, n_components)
            Rows that sum to 1. An empty message gets the prior mean.
        """
        check_is_fitted(self)
        return self._infer(check_counts(self, X, reset=False))

    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """Predict half of each message's tokens from the other half.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_messages, n_words)
            Word counts, best of messages that `fit` has not seen.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_messages,), default=None
            The weight of each message's tokens.

        Returns
        -------
        score : float
            The mean log probability of a hidden token, in nats. The mask depends on `X` alone.
        """
        check_is_fitted(self)
        kept, hidden = hide_half(check_counts(self, X, reset=False), row_weights=sample_weight)
        return log_likelihood(hidden, self._infer(kept), self.sampled_.topics)

    def _sample(
        self,
        chain: Callable[..., Sampler],
        counts: sp.csr_array,
        priors: Priors,
        rng: np.random.Generator,
    ) -> tuple[SampledTopics, int]:
        """The topics and their sweeps. Those of a large corpus settle on a part of it."""
        size = max(_SAMPLE_TOKENS, _SAMPLE_TOKENS_PER_TOPIC * self.n_components)
        share = size / max(counts.data.sum(), 1)
        rows = rng.random(counts.shape[0]) < share
        is_sampled = share < 0.5 and rows.sum() >= _LEAST_ROWS and self.max_iter >= _LEAST_SWEEPS
        first = chain(Documents(counts[rows] if is_sampled else counts), priors)
        first.anneal(int(0.3 * self.max_iter))
        first.burn_in(int(0.6 * self.max_iter) - first.n_sweeps)
        if not is_sampled:
            return first.average(self.max_iter - first.n_sweeps, self.tol), first.n_sweeps
        start = first.average(SWEEPS_PER_ROUND, self.tol)
        whole = chain(Documents(counts), start.priors, start=start)
        n_left = int((self.max_iter - first.n_sweeps) * max(2 * share, _LEAST_SHARE_OF_SWEEPS))
        whole.burn_in(n_left // 2)
        return whole.average(n_left - whole.n_sweeps, self.tol), first.n_sweeps + whole.n_sweeps

    def _infer(self, counts: Any) -> np.ndarray:
        with Workers(self.n_jobs) as workers:
            return self.sampled_.mixes(Documents(counts), workers)

    def _starting_priors(self) -> tuple[Priors, tuple[str, ...]]:
        """The priors to start from, and the names of those to learn."""
        check_integers(self, n_components=(1, MAX_TOPICS), max_iter=(1, None))
        check_number(self.tol, "tol", 0, 1)
        given = {"topic": "doc_topic_prior", "word": "topic_word_prior"}
        for name in given.values():
            if getattr(self, name) is not None:
                check_number(getattr(self, name), name, 1e-6, 1e6)
        topic = np.full(self.n_components, self.doc_topic_prior or 4 / self.n_components)
        learned = tuple(field for field, name in given.items() if getattr(self, name) is None)
        return Priors(topic, float(self.topic_word_prior or 0.08)), learned

    def __skthread_check__(self) -> None:
        if hasattr(self, "components_"):
            check_table(self.components_, "components_", None, self.n_features_in_)
            check_table(self.sampled_.word_counts, "the word counts", *self.components_.shape[::-1])

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        return tags
