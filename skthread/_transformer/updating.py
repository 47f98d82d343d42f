"""Changing a fitted transformer: toward more messages, or by regrouping its topics."""

from copy import copy
from dataclasses import replace

import numpy as np

from skthread._bases.completion import trim_outliers
from skthread._bases.counts import check_counts
from skthread._bases.gibbs import SampledTopics
from skthread._messages import Messages
from skthread._refinement.finishing import FLAT_SHARE
from skthread._refinement.refinement import Refinement
from skthread._refinement.refiner import Refiner
from skthread._runtime import Workers
from skthread._runtime.estimators import make_rng
from skthread._smoothing.conversation import Conversation
from skthread._summary.report import Census
from skthread._transformer.attributes import keep, keep_inherit_weights
from skthread._transformer.estimator import ThreadSmoothingTransformer
from skthread._transformer.model import FittedModel
from skthread._transformer.reading import orphan_share


def update(
    fitted: ThreadSmoothingTransformer, messages: Messages, old_column: np.ndarray
) -> Conversation:
    """Refit in place, where `old_column` has each word's earlier column, or -1.

    Returns the messages as the new model reads them.
    """
    if fitted.model_.refined is None:
        raise ValueError(
            "warm_start moves refined topics. Pass smoother=ThreadSmoothingTransformer("
            "refine=True); with prevalence=, the default one does not refine."
        )
    messages = replace(messages, counts=check_counts(fitted, messages.counts, reset=True))
    with Workers(fitted.n_jobs) as workers:
        words, rng = np.asarray(fitted.vocabulary), make_rng(fitted.random_state)
        model, conversation = _moved(fitted.model_, messages, old_column, words, rng, workers)
        setup = replace(fitted.report_.setup, is_warm=True)
        keep(fitted, model, replace(fitted.report_, setup=setup, census=Census.of(messages)))
        keep_inherit_weights(fitted, conversation.messages, workers)
    return conversation


def regrouped(
    fitted: ThreadSmoothingTransformer, groups: list[list[int]]
) -> ThreadSmoothingTransformer:
    """A copy with one column for each group of topics, and the others in the background."""
    new = copy(fitted)
    keep(new, fitted.model_.regrouped(groups), fitted.report_)
    return new


def _moved(
    earlier: FittedModel,
    messages: Messages,
    old_column: np.ndarray,
    words: np.ndarray,
    rng: np.random.Generator,
    workers: Workers,
) -> tuple[FittedModel, Conversation]:
    """The earlier topics have seen what a calibration would hide, so the earlier one stands."""
    source = earlier.output.source
    assert isinstance(source, Refinement)
    reading = replace(earlier.reading, words=None if earlier.reading.words is None else words)
    messages = reading.prepare(messages)
    reading = replace(reading, orphan_share=orphan_share(messages.forest))
    base = earlier.base.over_words(old_column)
    trimmed = replace(messages, counts=trim_outliers(messages.counts))
    counts = source.sampled.word_counts[old_column] * (old_column >= 0)[:, None]
    refiner = Refiner(rng, workers, lambda n_sweeps: None)
    priors = source.sampled.priors
    topics = SampledTopics(counts, replace(priors, word=priors.word / FLAT_SHARE))
    refinement = refiner.polish(base.with_expected(trimmed, workers), topics, is_warm=True).model
    refined = replace(earlier.output, source=refinement)
    model = replace(earlier, reading=reading, base=base, refined=refined)
    return model.with_corpus(messages, trimmed, workers)
