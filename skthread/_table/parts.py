"""The unfitted vectorizer and smoother that a `ThreadTopicModel`'s parameters ask for."""

from numbers import Integral
from typing import Any

from sklearn.base import clone
from sklearn.utils import check_scalar

from skthread._bases.gibbs import GibbsLDA
from skthread._bases.stm import StructuralTopicModel
from skthread._transformer import ThreadSmoothingTransformer
from skthread.text import ForumVectorizer

_DEFAULT_N_COMPONENTS = 20


def make_vectorizer(vectorizer: Any, language: Any, stop_words: Any) -> Any:
    if vectorizer is None:
        return ForumVectorizer(language=language, stop_words=stop_words)
    if stop_words is not None or not (isinstance(language, str) and language == "auto"):
        raise ValueError(
            "language= and stop_words= configure the default vectorizer. With vectorizer=, set "
            "the stop words on that vectorizer instead."
        )
    if not hasattr(vectorizer, "get_feature_names_out"):
        raise TypeError(
            "vectorizer must count words and name them with get_feature_names_out(), as "
            f"CountVectorizer does; {type(vectorizer).__name__} does not."
        )
    return clone(vectorizer)


def make_smoother(smoother: Any, n_components: int | None, has_prevalence: bool) -> Any:
    if smoother is None:
        # Refinement re-estimates mixes from the tree alone, which would drop the covariates.
        smoother = ThreadSmoothingTransformer(refine=not has_prevalence)
    elif not isinstance(smoother, ThreadSmoothingTransformer):
        raise TypeError(
            f"smoother must be a ThreadSmoothingTransformer, not {type(smoother).__name__}. For "
            "another topic model, pass smoother=ThreadSmoothingTransformer(model)."
        )
    smoother = clone(smoother)
    if smoother.estimator is None:
        n_topics = _DEFAULT_N_COMPONENTS if n_components is None else n_components
        check_scalar(n_topics, "n_components", Integral, min_val=1)
        base = StructuralTopicModel if has_prevalence else GibbsLDA
        return smoother.set_params(estimator=base(n_topics))
    if n_components is not None:
        raise ValueError(
            f"n_components={n_components} sizes the default topic model, but the smoother has its "
            f"own, {type(smoother.estimator).__name__}. Set the number of topics on that instead."
        )
    return smoother
