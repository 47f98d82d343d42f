"""The structural topic model as a scikit-learn transformer."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skthread._bases.completion import hide_half, log_likelihood
from skthread._bases.counts import check_counts
from skthread._bases.stm.design import Standardiser, read_covariates
from skthread._bases.stm.em import Plan, Run, run_em
from skthread._bases.stm.posterior import block_ranges, infer
from skthread._runtime import Workers, count_cores, run_tasks
from skthread._runtime.estimators import all_or_nothing, make_rng, warn_user
from skthread._runtime.parameters import check_integers, check_number
from skthread._storage import Storable, check_table, stored

MAX_TOPICS = 500  # each message inverts a matrix of topics by topics in every iteration
MAX_RESTARTS = 1_000


@stored("structural_topic_model")
class StructuralTopicModel(
    Storable, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator
):
    """Topics that may be correlated, and whose prevalence depends on covariates.

    A message's mix of topics is the softmax of Gaussian weights, whose mean is linear in the
    message's `prevalence` covariates. Without covariates this is the correlated topic model. It is
    fitted by variational EM, each restart beginning from a run of `GibbsLDA`.

    `prevalence` is metadata that every method requests by default. It is numeric, with one value or
    one row for each message; an intercept is added. Columns may be in any units, constant or
    collinear, as a full one-hot encoding is.

    Parameters
    ----------
    n_components : int, default=10
        The number of topics, up to 500. An iteration's time grows with its cube.
    n_restarts : int, default=5
        How many fits to run from different starts, up to 1,000. The best bound wins.
    max_iter : int, default=500
        The most EM iterations in a restart.
    tol : float, default=0.01
        A restart stops once the bound has changed by less than this, in nats per message, three
        times in a row.
    n_jobs : int, optional
        Cores for the restarts, then for the messages within each. Results do not depend on it.
        On a joblib backend of processes, which have fewer BLAS threads, mixes agree to 1e-8.
    random_state : int or RandomState, optional
        Seeds the starts.
    verbose : int, default=0
        Whether to show a progress bar over the restarts.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Each topic's probabilities of the words, all above zero.
    prevalence_coef_ : ndarray of shape (n_components, n_covariates)
        The change in a topic's log share, relative to the mean log share of all topics, for one
        unit of a covariate (a second, for dates). Each column sums to zero. A light ridge penalty
        shrinks the effects of rare categories, and divides an effect among collinear columns.
    prevalence_intercept_ : ndarray of shape (n_components,)
        Those relative log shares where all covariates are zero.
    topic_covariance_ : ndarray of shape (n_components, n_components)
        The covariance of the relative log shares that the covariates leave unexplained. Variational
        EM tends to understate its scale when messages are short.
    topic_correlation_ : ndarray of shape (n_components, n_components)
        The same as correlations. No topic is a reference. As shares compete, unrelated topics have
        a correlation near ``-1 / (n_components - 1)``.
    topic_word_prior_ : float
        The topics' Dirichlet prior, which the start learned.
    bound_ : float
        The variational bound on the training log likelihood, with each token left out of the topics
        that explain it, so that a restart gains nothing by memorising rare words.
    restart_bounds_ : ndarray of shape (n_restarts,)
        That bound for every restart.
    n_iter_ : int
        The iterations of the restart that was kept.
    n_features_in_ : int
        The number of words.
    feature_names_in_ : ndarray of shape (n_features,)
        The words, if `X` had them as column names.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.array([[4, 3, 0, 0], [3, 4, 1, 0], [0, 1, 4, 3], [0, 0, 3, 4]] * 10)
    >>> weekend = np.array([0, 0, 1, 1] * 10)
    >>> model = StructuralTopicModel(2, random_state=0).fit(X, prevalence=weekend)
    >>> rises = model.prevalence_coef_[:, 0].argmax()
    >>> bool(model.components_[rises, 2:].sum() > 0.8)
    True
    >>> model.transform(X, prevalence=weekend).shape
    (40, 2)
    """

    __metadata_request__fit: ClassVar = {"prevalence": True}
    __metadata_request__transform: ClassVar = {"prevalence": True}
    __metadata_request__score: ClassVar = {"prevalence": True, "sample_weight": None}

    n_features_in_: int
    feature_names_in_: np.ndarray

    def __init__(
        self,
        n_components: int = 10,
        *,
        n_restarts: int = 5,
        max_iter: int = 500,
        tol: float = 0.01,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.n_restarts = n_restarts
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, *, prevalence: Any = None) -> Self:
        """Learn the topics, their correlations and the covariates' effects.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_messages, n_features)
            Word counts. Empty rows are ignored.
        y : None
            Ignored.
        prevalence : array-like of shape (n_messages,) or (n_messages, n_covariates), optional
            The covariates.

        Returns
        -------
        self
            The fitted model. If the fit fails, the model stays as it was.
        """
        check_integers(
            self, n_components=(1, MAX_TOPICS), n_restarts=(1, MAX_RESTARTS), max_iter=(1, None)
        )
        check_number(self.tol, "tol", 0, np.inf)
        with all_or_nothing(self):
            counts = check_counts(self, X, reset=True)
            values, names = read_covariates(prevalence, counts.shape[0])
            has_words = np.diff(counts.indptr) > 0
            if not has_words.any():
                raise ValueError("Every row of X is empty. Check the vectorizer's vocabulary.")
            counts, values = counts[has_words], values[has_words]
            self._standardiser = Standardiser.fit(values, names)
            self._keep_best(self._run_restarts(counts, self._standardiser.design(values)))
        return self

    def fit_transform(self, X: Any, y: Any = None, *, prevalence: Any = None) -> np.ndarray:
        """`fit`, then `transform` of the same rows."""
        return self.fit(X, prevalence=prevalence).transform(X, prevalence=prevalence)

    def transform(self, X: Any, *, prevalence: Any = None) -> np.ndarray:
        """Each message's posterior mean mix of topics, whatever the other rows are.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_messages, n_features)
            Word counts. An empty row gets the mix that its covariates predict.
        prevalence : array-like of shape (n_messages,) or (n_messages, n_covariates), optional
            The covariates, if and only if `fit` had them.

        Returns
        -------
        ndarray of shape (n_messages, n_components)
            Rows that sum to 1.
        """
        check_is_fitted(self)
        return self._infer(check_counts(self, X, reset=False), prevalence)

    def score(
        self, X: Any, y: Any = None, *, prevalence: Any = None, sample_weight: Any = None
    ) -> float:
        """Predict half of each message's tokens from the other half, as :class:`GibbsLDA` does.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_messages, n_features)
            Word counts. Empty rows are ignored.
        y : None
            Ignored.
        prevalence : array-like of shape (n_messages,) or (n_messages, n_covariates), optional
            The covariates, if and only if `fit` had them.
        sample_weight : array-like of shape (n_messages,), optional
            The weight of each message's tokens.

        Returns
        -------
        float
            The mean log probability of a hidden token, in nats. The mask depends on `X` alone.
        """
        check_is_fitted(self)
        kept, hidden = hide_half(check_counts(self, X, reset=False), row_weights=sample_weight)
        return log_likelihood(hidden, self._infer(kept, prevalence), self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    def _run_restarts(self, counts: sp.csr_array, design: np.ndarray) -> list[Run]:
        seeds = make_rng(self.random_state).integers(2**31 - 1, size=self.n_restarts)
        n_cores = max(count_cores(self.n_jobs) // self.n_restarts, 1)
        plan = Plan(counts, design, int(self.n_components), self.max_iter, self.tol, n_cores)
        tasks = [partial(run_em, plan, int(seed)) for seed in seeds]
        return run_tasks(tasks, self.n_jobs, bar="Restarts" if self.verbose else None)

    def _keep_best(self, runs: list[Run]) -> None:
        self.restart_bounds_ = np.array([run.bound for run in runs])
        best = runs[self.restart_bounds_.argmax()]
        if not best.converged and self.tol > 0:
            warn_user(
                f"The bound was still changing after max_iter={self.max_iter} iterations. Raise "
                "max_iter or tol.",
                ConvergenceWarning,
            )
        self._model = model = best.model
        self.components_, self.topic_word_prior_ = model.topics, model.word_prior
        intercept, coef = self._standardiser.in_original_units(model.coef)
        self.prevalence_intercept_, self.prevalence_coef_ = intercept, coef
        self.topic_covariance_ = model.covariance.copy()
        self.topic_correlation_ = _correlation(model.covariance)
        self.bound_, self.n_iter_ = best.bound, best.n_iter

    def _infer(self, counts: sp.csr_array, prevalence: Any) -> np.ndarray:
        covariates = read_covariates(prevalence, counts.shape[0])
        self._standardiser.check_same_columns(covariates)

        def settle(rows: slice) -> np.ndarray:
            design = self._standardiser.design(covariates.values[rows])
            return infer(counts[rows], design, self._model).mixes

        with Workers(self.n_jobs) as workers:
            ranges = block_ranges(counts, self._n_features_out)
            return np.vstack(workers.map(settle, [slice(*ends) for ends in ranges]))

    def __skthread_check__(self) -> None:
        if hasattr(self, "components_"):
            n_topics, n_words = self._n_features_out, self.n_features_in_
            n_columns = 1 + len(self._standardiser.sizes)
            check_table(self.components_, "components_", n_topics, n_words)
            check_table(self._model.word_counts, "the word counts", n_words, n_topics)
            check_table(self._model.coef, "the coefficients", n_columns, n_topics)
            check_table(self._model.covariance, "the covariance", n_topics, n_topics)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)


def _correlation(covariance: np.ndarray) -> np.ndarray:
    if len(covariance) == 1:  # a lone topic's share never varies
        return np.ones((1, 1))
    deviations = np.sqrt(np.diag(covariance))
    correlation = np.clip(covariance / np.outer(deviations, deviations), -1, 1)
    np.fill_diagonal(correlation, 1)
    return correlation
