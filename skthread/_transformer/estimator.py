"""`ThreadSmoothingTransformer`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    MetaEstimatorMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from skthread._bases.completion import hide_half
from skthread._bases.counts import check_counts
from skthread._bases.gibbs import GibbsLDA
from skthread._bases.reading import as_mixes
from skthread._forest import Forest, resolve_forest
from skthread._forest.labels import Labels
from skthread._forest.times import read_times
from skthread._messages import Messages
from skthread._runtime import Workers
from skthread._runtime.estimators import all_or_nothing, fill_in_parts, warn_user
from skthread._smoothing.conversation import Conversation
from skthread._smoothing.formula import Formula
from skthread._storage import Storable, check_table, stored
from skthread._summary.narrative import summarise
from skthread._summary.summary import Summary
from skthread._transformer import checks
from skthread._transformer.attributes import FittedAttributes
from skthread._transformer.base import Base
from skthread._transformer.job import Guidance
from skthread._transformer.planning import fit_afresh

_LINKS = {"parents": True, "communities": True, "times": True}


@stored("thread_smoothing_transformer")
class ThreadSmoothingTransformer(
    FittedAttributes,
    Storable,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    MetaEstimatorMixin,
    BaseEstimator,
):
    """Topic mixes in which each message borrows from its parent and its thread.

    A message of n tokens gets the mean of its own mix, with weight n, and of each context's mix,
    weighted by a pseudo-count. `fit` chooses the pseudo-counts on words held out of leaf replies,
    and measures on other threads what they gain. The method is that of ThreadTM (topica).

    Parameters
    ----------
    estimator : estimator, default=None
        The base: any topic model with `transform` and non-negative `components_`, or a Pipeline
        that ends in one. By default, :class:`GibbsLDA`.
    contexts : tuple of str, default=("parent", "thread", "corpus")
        What a message borrows from. Besides those: "op" (the original post), "siblings",
        "grandparent", "ancestors" (the eight above the parent) and "semantic" (similar long
        messages). With none, the output is the base's own, without refinement.
    switch : bool, default=False
        Whether each reply's own words decide if it borrows.
    refine : bool, default=False
        Whether to estimate the topics and each message's own mix again, with the tree as a prior.
    n_background : int or "auto", default=0
        With `refine`, further topics for the words of no subject, up to 100. They get no column,
        and the output is each subject's share among the subjects. "auto" takes up to eight if the
        base leaves much of the threads' words unexplained, or has a large topic that all threads
        use alike; and else none.
    past_only : bool, default=False
        Whether a message's mix may depend only on the messages before it: by `times`, or its
        ancestors if there are none. The calibration follows the same rule.
    alpha : dict, default=None
        Fixed pseudo-counts by context, which skip calibration; a context left out gets 0. The
        switch also needs "rho" and "concentration" here, and the ancestors need "decay".
    encoder : str, callable or object with `encode`, default=None
        For the semantic context: a sentence-transformers model, its name, or a function from a list
        of texts to their vectors.
    vocabulary : array-like of str, default=None
        For the semantic context: the word of each column, if `X` has no column names.
    n_placebo : int, default=3
        The number of shuffled trees behind `edge_effect_`, and of stand-ins behind `op_effect_`.
        Up to 1,000.
    n_bootstrap : int, default=500
        The number of bootstrap draws in each calibration, up to 100,000.
    n_refit : int, default=0
        Further calibrations, with new masks and base seeds, that the intervals pool. Use about 4
        for any number that you report. Up to 1,000.
    holdout_share : float, default=0.5
        The share of an eligible leaf's tokens that is held out.
    validation_share : float, default=0.5
        The share of threads on which the pseudo-counts are chosen. The rest measure the effects.
    min_tokens : int, default=5
        The length from which a leaf is eligible. It falls as far as 2 where few are that long.
    n_neighbors : int, default=10
        The number of neighbours in a semantic context.
    semantic_min_tokens : int, default=30
        The length from which a message can be a neighbour. It falls where few are that long.
    n_jobs : int, default=None
        The number of cores; -1 is all. The result does not depend on it.
    random_state : int, RandomState instance or None, default=None
        Seeds the masks, placebos, bootstrap and refinement, and a base with no seed of its own.
    verbose : int, default=0
        Above 0, show progress bars.

    Attributes
    ----------
    estimator_ : estimator
        The fitted base, which never sees the links. With `refine` and no `alpha`, it has not seen
        the held-out words either, and of over a million messages perhaps only a sample.
    components_ : ndarray of shape (n_topics, n_words)
        The topics that the output refers to. Rows sum to 1.
    background_ : ndarray of shape (n_background, n_words)
        The background topics, which count in likelihoods but have no column.
    alpha_, alpha_ci_ : dict
        The pseudo-count of each context over the base, and its 95% interval.
    applied_alpha_ : dict
        The pseudo-counts that `transform` uses. They differ from `alpha_` only with `refine`.
    applied_parameters_ : dict
        Those and the formula's other values, in the form that `alpha` takes.
    alpha_by_community_, alpha_by_community_ci_, applied_parameters_by_community_ : dict
        `alpha_`, `alpha_ci_` and `applied_parameters_` for each community.
    parent_share_, parent_share_ci_ : float, tuple
        The parent's part of the pseudo-counts, the corpus aside. NaN where they are all 0.
    parent_share_at_bound_ : bool
        Whether that is 0 or 1: the data cannot tell the smaller part from zero.
    net_parent_share_ : Effect
        The share less that of a shuffled parent. Only this says how dyadic the talk is.
    strength_at_bound_ : bool
        Whether a pseudo-count reached 1,000, the top of its range.
    decay_, decay_ci_ : float, tuple
        The weight of each ancestor against the one below it.
    rho_, rho_ci_ : float, tuple
        With the switch, the prior probability that a reply inherits.
    inherit_weights_, inherit_rate_ : ndarray of shape (n_messages,), float
        Only with the switch: `inherit_proba` of the training rows, and its mean.
    completion_ : Effect
        The held-out gain of the output over the base, in nats per token.
    completion_by_length_ : dict of Effect
        That gain in the "short", "middle" and "long" thirds of the replies.
    context_effect_ : Effect
        The gain over shrinking toward the corpus, or the community, alone: what the conversation
        adds.
    edge_effect_ : Effect
        The gain of the true parent over a shuffled one. NaN where no shuffle moves a parent.
    moved_share_, moved_edge_effect_ : float, Effect
        The share of test tokens whose parent a shuffle moved, and the edge effect among them.
    op_effect_ : Effect
        The gain of the original post over another comment in its place.
    encoder_weight_, encoder_effect_ : float, Effect
        The weight of the table model's `encoder`, and the held-out gain that it adds.
    draws_ : dict of ndarray
        The bootstrap draws of the shared parameters and of the main effects. "alpha" has a
        column for each context.
    replicates_ : list of Replicate
        Each calibration's point estimates.
    sample_ : Sample or None
        What the first calibration rests on.
    coverage_ : dict
        The share of held-out replies that have each context.
    n_features_in_ : int
        The number of words.
    feature_names_in_ : ndarray of shape (n_words,)
        The words, if `X` had them as column names.

    Examples
    --------
    >>> from skthread import GibbsLDA, ThreadSmoothingTransformer, reply_links
    >>> from skthread.datasets import make_threads
    >>> forum = make_threads(200, follows="parent", random_state=0)
    >>> links = reply_links(forum.ids, forum.parent_ids)
    >>> model = ThreadSmoothingTransformer(GibbsLDA(5), random_state=0)
    >>> mixes = model.fit_transform(forum.counts, parents=links)
    >>> model.edge_effect_.low > 0
    True
    """

    __metadata_request__fit: ClassVar = _LINKS
    __metadata_request__transform: ClassVar = _LINKS
    __metadata_request__score: ClassVar = {**_LINKS, "sample_weight": None}

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        contexts: Sequence[str] = ("parent", "thread", "corpus"),
        switch: bool = False,
        refine: bool = False,
        n_background: int | str = 0,
        past_only: bool = False,
        alpha: Mapping[str, float] | None = None,
        encoder: Any = None,
        vocabulary: Any = None,
        n_placebo: int = 3,
        n_bootstrap: int = 500,
        n_refit: int = 0,
        holdout_share: float = 0.5,
        validation_share: float = 0.5,
        min_tokens: int = 5,
        n_neighbors: int = 10,
        semantic_min_tokens: int = 30,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.contexts = contexts
        self.switch = switch
        self.refine = refine
        self.n_background = n_background
        self.past_only = past_only
        self.alpha = alpha
        self.encoder = encoder
        self.vocabulary = vocabulary
        self.n_placebo = n_placebo
        self.n_bootstrap = n_bootstrap
        self.n_refit = n_refit
        self.holdout_share = holdout_share
        self.validation_share = validation_share
        self.min_tokens = min_tokens
        self.n_neighbors = n_neighbors
        self.semantic_min_tokens = semantic_min_tokens
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        parents: Any = None,
        communities: Any = None,
        times: Any = None,
        **params: Any,
    ) -> Self:
        """Calibrate the pseudo-counts, and fit the topics.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_messages, n_words)
            Word counts.
        y : None
            Ignored.
        parents : array-like of shape (n_messages,), default=None
            The result of :func:`reply_links`; or a table of (id, parent id); or a pandas Series of
            parent ids with a named index of ids; or parents' positions, -1 for roots, in reading
            order. Without it there is nothing to borrow from, and `fit` warns.
        communities : array-like of shape (n_messages,), default=None
            Labels. Each community is its own corpus, and gets pseudo-counts of its own, shrunk
            toward the shared ones. With `alpha`, they are ignored.
        times : array-like of shape (n_messages,), default=None
            For `past_only`: datetimes, ISO 8601 text or seconds since 1970.
        **params : dict
            Metadata that the base requests, such as `prevalence`.

        Returns
        -------
        self : ThreadSmoothingTransformer
            The fitted model.
        """
        with all_or_nothing(self):
            self._fit(X, parents, communities, times, params)
        return self

    def fit_transform(
        self,
        X: Any,
        y: Any = None,
        *,
        parents: Any = None,
        communities: Any = None,
        times: Any = None,
        **params: Any,
    ) -> np.ndarray:
        """`fit` and then `transform`, with the same arguments and the same result."""
        with all_or_nothing(self), Workers(self.n_jobs) as workers:
            conversation = self._fit(X, parents, communities, times, params)
            return self.model_.transform(conversation, workers)

    def transform(
        self,
        X: Any,
        *,
        parents: Any = None,
        communities: Any = None,
        times: Any = None,
        **params: Any,
    ) -> np.ndarray:
        """Each message's smoothed mix, with context from the rows of this call.

        The arguments are those of `fit`. The threads may be new. They affect one another only as
        far as rows do in the base's own `transform`: for NMF, within its `tol`.

        Returns
        -------
        mixes : ndarray of shape (n_messages, n_topics)
            Rows that sum to 1, in the order of `X`.
        """
        messages = self._read("transform", X, parents, communities, times, params)
        with Workers(self.n_jobs) as workers:
            return self.model_.transform(self.model_.read(messages, workers), workers)

    def score(
        self,
        X: Any,
        y: Any = None,
        *,
        parents: Any = None,
        communities: Any = None,
        times: Any = None,
        sample_weight: Any = None,
        **params: Any,
    ) -> float:
        """Hide half the tokens of each leaf, and predict them from the rest.

        The arguments are those of `fit`, and `sample_weight` weighs each row's tokens. The mask
        depends on the data alone, so scores rank any bases and numbers of topics.

        Returns
        -------
        score : float
            The gain over the training unigram model, in nats per token. Words that `fit` never
            saw are not scored.
        """
        messages = self._read("score", X, parents, communities, times, params)
        kept, hidden = hide_half(messages.counts, messages.forest.is_leaf, sample_weight)
        with Workers(self.n_jobs) as workers:
            gain, n_tokens = self.model_.gain(messages.without(hidden, kept), hidden, workers)
        if not n_tokens:
            raise ValueError("X has no tokens to score. Pass messages that use the fitted words.")
        return gain / n_tokens

    def smooth(
        self,
        mixes: Any,
        X: Any,
        *,
        parents: Any,
        communities: Any = None,
        times: Any = None,
        **params: Any,
    ) -> np.ndarray:
        """Apply `alpha_` to another model's `mixes` of the messages `X`.

        The other arguments are those of `fit`. The corpus and any neighbours are these rows.

        Returns
        -------
        smoothed : ndarray of the shape of `mixes`
            Rows that sum to 1.
        """
        messages, mixes = (
            self._read("transform", X, parents, communities, times, params),
            as_mixes(mixes),
        )
        if len(mixes) != messages.forest.n_rows:
            raise ValueError(
                f"mixes has {len(mixes):,} rows and X has {messages.forest.n_rows:,}. Pass one mix "
                "for each message, the empty ones too."
            )
        with Workers(self.n_jobs) as workers:
            return self.model_.smooth(mixes, messages, workers)

    def inherit_proba(
        self, X: Any, *, parents: Any, communities: Any = None, times: Any = None, **params: Any
    ) -> np.ndarray:
        """The approximate probability that each reply takes up its context, under the switch.

        The arguments are those of `fit`. Read the result as a ranking. Like `rho_`, it comes from
        the base, also with `refine`.

        Returns
        -------
        probabilities : ndarray of shape (n_messages,)
            NaN for roots and empty replies.
        """
        messages = self._read("transform", X, parents, communities, times, params)
        if not self.model_.blind_weights.formula.switch:
            raise ValueError("inherit_proba needs a model fitted with switch=True and `parents`.")
        with Workers(self.n_jobs) as workers:
            return self.model_.inherit_proba(messages, workers)

    def summary(self) -> Summary:
        """What the calibration found, in words and numbers.

        Returns
        -------
        summary : Summary
            Prints as text, shows as HTML in a notebook, and converts to a table.
        """
        check_is_fitted(self)
        return summarise(self.report_)

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of the default base can be set too, as ``estimator__max_iter``."""
        fill_in_parts(self, params, estimator=GibbsLDA)
        return super().set_params(**params)

    def get_metadata_routing(self) -> MetadataRouter:
        """Request the links, and route all other metadata to the base."""
        mapping = MethodMapping()
        for caller in ("fit", "fit_transform"):
            mapping.add(caller=caller, callee="fit")
        for caller in ("fit", "fit_transform", "transform", "score"):
            mapping.add(caller=caller, callee="transform")
        router = MetadataRouter(owner=self).add_self_request(self)
        return router.add(estimator=self._template(), method_mapping=mapping)

    def _template(self) -> BaseEstimator:
        return GibbsLDA() if self.estimator is None else self.estimator

    def _route(self, method: str, params: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The metadata for the base's `fit`, and for its `transform`."""
        if not (given := {name: value for name, value in params.items() if value is not None}):
            return {}, {}
        routed = process_routing(self, method, **given).estimator
        return routed.get("fit", {}), routed.transform

    def _gather(
        self, X: Any, parents: Any, communities: Any, times: Any, *, fitting: bool
    ) -> Messages:
        """The arguments of a call as one record, which is how `ThreadTopicModel` passes them."""
        if isinstance(X, Messages):
            messages = replace(X, counts=check_counts(self, X.counts, reset=fitting))
        else:
            counts = check_counts(self, X, reset=fitting)
            n_rows = counts.shape[0]
            links = Forest.of_roots(n_rows) if parents is None else parents
            messages = Messages(
                counts,
                resolve_forest(links, n_rows, require_links=fitting),
                None if communities is None else Labels.read(communities, n_rows, "communities"),
                None if times is None else read_times(times, "times", n_rows),
            )
        if _has_links(X, parents):
            checks.check_whole_counts(messages.counts)
        return messages

    def _fit(
        self,
        X: Any,
        parents: Any,
        communities: Any,
        times: Any,
        params: dict[str, Any],
        guidance: Guidance | None = None,
    ) -> Conversation:
        formula = checks.check_parameters(self)
        messages = self._gather(X, parents, communities, times, fitting=True)
        self._lacked_parents = bool(formula.contexts) and not _has_links(X, parents)
        if self._lacked_parents:
            warn_user(checks.NO_PARENTS)
            formula = Formula(())
        fit_params, covariates = self._route("fit", messages.covariates | params)
        base, messages = (
            Base(self._template(), fit_params, self.verbose),
            replace(messages, covariates=covariates),
        )
        return fit_afresh(self, messages, formula, base, guidance or Guidance())

    def _read(
        self,
        method: str,
        X: Any,
        parents: Any,
        communities: Any,
        times: Any,
        params: dict[str, Any],
    ) -> Messages:
        check_is_fitted(self)
        messages = self._gather(X, parents, communities, times, fitting=False)
        if not _has_links(X, parents) and self.model_.blind_weights.formula.contexts:
            raise ValueError(checks.PARENTS_DROPPED)
        if _has_links(X, parents) and self._lacked_parents:
            raise ValueError(checks.FITTED_WITHOUT_PARENTS)
        if given := messages.covariates | params:
            messages = replace(messages, covariates=self._route(method, given)[1])
        return self.model_.reading.prepare(messages, self.verbose)

    def __skthread_check__(self) -> None:
        if hasattr(self, "model_"):
            check_table(self.model_.unigram, "the word frequencies", self.n_features_in_)
            n_columns = self.model_.membership.shape[1]
            check_table(self.components_, "components_", n_columns, self.n_features_in_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        return tags


def fit_messages(
    model: ThreadSmoothingTransformer, messages: Messages, guidance: Guidance
) -> Conversation:
    """Fit on the messages of a table, and return them as the model reads them."""
    return model._fit(messages, None, None, None, {}, guidance)


def _has_links(X: Any, parents: Any) -> bool:
    return parents is not None or isinstance(X, Messages)
