"""`ThreadSmoothingTransformer`."""

from collections.abc import Mapping, Sequence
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

from skthread._bases.counts import check_counts
from skthread._bases.gibbs import GibbsLDA
from skthread._bases.reading import as_mixes
from skthread._calibration.holdout import HoldoutSettings
from skthread._calibration.results import Findings
from skthread._runtime.fitting import all_or_nothing, make_rng
from skthread._smoothing.conversation import Conversation
from skthread._smoothing.formula import Formula
from skthread._smoothing.smoother import Smoother
from skthread._transformer import alerts, checks
from skthread._transformer.attributes import report
from skthread._transformer.base import Base
from skthread._transformer.communities import list_communities
from skthread._transformer.fitted import Batch, Reader, SmoothedModel
from skthread._transformer.fitting import Job
from skthread._transformer.narrative import Census, summarise
from skthread._transformer.summary import Summary

_LINKS = {"parents": True, "communities": True}


class ThreadSmoothingTransformer(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, MetaEstimatorMixin, BaseEstimator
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
        What a message borrows from. Besides those: "op" (the original post), "ancestors" (the eight
        above the parent) and "semantic" (similar long messages). With none, the output is the
        base's own, without refinement.
    switch : bool, default=False
        Whether each reply's own words decide if it borrows.
    refine : bool, default=False
        Whether to estimate the topics and each message's own mix again, with the tree as a prior.
    alpha : dict, default=None
        Fixed pseudo-counts by context, which skip calibration; a context left out gets 0. The
        switch also needs "rho" and "concentration" here, and the ancestors need "decay".
    encoder : callable or object with `encode`, default=None
        For the semantic context: takes a list of texts, and returns one vector for each.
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
        the held-out words either.
    components_ : ndarray of shape (n_topics, n_words)
        The topics that the output refers to. Rows sum to 1.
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
        The gain over shrinking toward the corpus alone: what the conversation adds.
    edge_effect_ : Effect
        The gain of the true parent over a shuffled one. NaN where no shuffle moves a parent.
    moved_share_, moved_edge_effect_ : float, Effect
        The share of test tokens whose parent a shuffle moved, and the edge effect among them.
    op_effect_ : Effect
        The gain of the original post over another comment in its place.
    draws_ : dict of ndarray
        The bootstrap draws of the shared parameters and of the four main effects. "alpha" has a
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
        self, X: Any, y: Any = None, *, parents: Any = None, communities: Any = None, **params: Any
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
            Labels. Each community gets pseudo-counts of its own, shrunk toward the shared ones.
            With `alpha`, all get the fixed ones.
        **params : dict
            Metadata that the base requests, such as `prevalence`.

        Returns
        -------
        self : ThreadSmoothingTransformer
            The fitted model.
        """
        with all_or_nothing(self):
            self._fit(X, parents, communities, params)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, *, parents: Any = None, communities: Any = None, **params: Any
    ) -> np.ndarray:
        """`fit` and then `transform`, with the same arguments and the same result."""
        with all_or_nothing(self):
            batch, conversation = self._fit(X, parents, communities, params)
            return self._output.transform(batch, conversation)

    def transform(
        self, X: Any, *, parents: Any = None, communities: Any = None, **params: Any
    ) -> np.ndarray:
        """Each message's smoothed mix, with context from the rows of this call.

        The arguments are those of `fit`. The threads may be new. They affect one another only as
        far as rows do in the base's own `transform`: for NMF, within its `tol`.

        Returns
        -------
        mixes : ndarray of shape (n_messages, n_topics)
            Rows that sum to 1, in the order of `X`.
        """
        batch = self._read("transform", X, parents, communities, params)
        return self._output.transform(batch)

    def score(
        self,
        X: Any,
        y: Any = None,
        *,
        parents: Any = None,
        communities: Any = None,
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
        batch = self._read("score", X, parents, communities, params)
        return self._output.score(batch, self._unigram, sample_weight)

    def smooth(
        self, mixes: Any, X: Any, *, parents: Any, communities: Any = None, **params: Any
    ) -> np.ndarray:
        """Apply `alpha_` to another model's `mixes` of the messages `X`.

        The other arguments are those of `fit`. The corpus and any neighbours are these rows.

        Returns
        -------
        smoothed : ndarray of the shape of `mixes`
            Rows that sum to 1.
        """
        batch, mixes = self._read("transform", X, parents, communities, params), as_mixes(mixes)
        if len(mixes) != batch.forest.n_rows:
            raise ValueError(
                f"mixes has {len(mixes):,} rows and X has {batch.forest.n_rows:,}. Pass one mix "
                "for each message, the empty ones too."
            )
        return self._blind.smooth(mixes, batch)

    def inherit_proba(
        self, X: Any, *, parents: Any, communities: Any = None, **params: Any
    ) -> np.ndarray:
        """The approximate probability that each reply takes up its context, under the switch.

        The arguments are those of `fit`. Read the result as a ranking. Like `rho_`, it comes from
        the base, also with `refine`.

        Returns
        -------
        probabilities : ndarray of shape (n_messages,)
            NaN for roots and empty replies.
        """
        batch = self._read("transform", X, parents, communities, params)
        if not self._blind.smoother.formula.switch:
            raise ValueError("inherit_proba needs a model fitted with switch=True and `parents`.")
        return self._blind.inherit_proba(batch)

    def summary(self) -> Summary:
        """What the calibration found, in words and numbers.

        Returns
        -------
        summary : Summary
            Prints as text, shows as HTML in a notebook, and converts to a table.
        """
        check_is_fitted(self)
        return summarise(self, self._census, refined=self._output is not self._blind)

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

    def _fit(
        self, X: Any, parents: Any, communities: Any, params: dict[str, Any]
    ) -> tuple[Batch, Conversation]:
        formula = checks.check_parameters(self)
        counts = check_counts(self, X, reset=True)
        self._lacked_parents = parents is None and bool(formula.contexts)
        if self._lacked_parents:
            alerts.warn_of_no_parents()
            formula = Formula(())
        is_fixed = self.alpha is not None or not formula.contexts
        fixed = Smoother(formula, checks.check_alpha(self.alpha, formula)) if is_fixed else None
        labels = [] if is_fixed else list_communities(communities, counts.shape[0])
        is_semantic = "semantic" in formula.contexts
        encoding = (self.encoder, checks.check_vocabulary(self)) if is_semantic else None
        self._reader = Reader(labels, encoding, (self.n_neighbors, self.semantic_min_tokens))
        base = Base(self._template(), *self._route("fit", params), self.verbose)
        batch = self._reader.read(
            counts, parents, communities, base.transform_params, self.n_jobs, fitting=True
        )
        job = Job(
            batch=batch,
            n_communities=len(labels),
            base=base,
            formula=formula,
            refine=bool(self.refine and formula.contexts),
            holdout=HoldoutSettings(self.holdout_share, self.validation_share, self.min_tokens),
            n_placebo=self.n_placebo,
            n_bootstrap=self.n_bootstrap,
        )
        rng = make_rng(self.random_state)
        self.estimator_, refinement, runs = job.run(0 if is_fixed else 1 + self.n_refit, rng)
        blind, applied = fixed or runs[0].blind.smoother, fixed or runs[0].applied.smoother
        self.__dict__.update(report(blind, applied, Findings(runs), labels))
        if runs:
            alerts.warn_if_thin(runs[0])
        self._blind = SmoothedModel(self.estimator_, blind)
        self._output = SmoothedModel(refinement, applied) if refinement else self._blind
        return batch, self._keep_corpus(batch)

    def _keep_corpus(self, batch: Batch) -> Conversation:
        """Keep what later calls need of the training rows."""
        is_refined = self._output is not self._blind
        self._output, conversation = self._output.with_corpus(batch)
        self.components_ = conversation.fit.topics
        self._census = Census.of(batch.forest, conversation.lengths)
        self._unigram = batch.counts.sum(axis=0) / max(batch.counts.sum(), 1e-12)
        if not is_refined:
            self._blind = self._output
        if self._blind.smoother.formula.switch:
            blind = conversation
            if is_refined:
                self._blind, blind = self._blind.with_corpus(batch)
            self.inherit_weights_ = self._blind.inherit_proba(batch, blind)
            known = self.inherit_weights_[~np.isnan(self.inherit_weights_)]
            self.inherit_rate_ = float(known.mean()) if len(known) else np.nan
        return conversation

    def _read(
        self, method: str, X: Any, parents: Any, communities: Any, params: dict[str, Any]
    ) -> Batch:
        check_is_fitted(self)
        counts = check_counts(self, X, reset=False)
        if parents is None and self._output.smoother.formula.contexts:
            raise ValueError(checks.PARENTS_DROPPED)
        if parents is not None and self._lacked_parents:
            raise ValueError(checks.FITTED_WITHOUT_PARENTS)
        base_params = self._route(method, params)[1]
        return self._reader.read(counts, parents, communities, base_params, self.n_jobs)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        return tags
