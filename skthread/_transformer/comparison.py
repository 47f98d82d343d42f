"""The difference between two fits, from their bootstrap draws."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skthread._calibration.results import Effect

_N_PAIRS = 20_000


def compare_fits(first: Any, second: Any, quantity: str = "edge_effect") -> Effect:
    """How much larger a quantity is in one fit than in another, with a 95% interval.

    The fits are taken as independent, as those of two communities are. Each has its own topics, so
    only quantities of the tree can be compared. Draws in which the quantity has no value, such as
    the parent's share where nothing was borrowed, are left out.

    Parameters
    ----------
    first, second : ThreadSmoothingTransformer or ThreadTopicModel
        Calibrated fits.
    quantity : str, default="edge_effect"
        "completion", "context_effect", "edge_effect", "op_effect", "parent_share", "rho" or
        "decay"; or the name of a context, for its pseudo-count.

    Returns
    -------
    difference : Effect
        The first less the second; NaN where either fit could not measure the quantity.

    Examples
    --------
    >>> from skthread import GibbsLDA, ThreadSmoothingTransformer, compare_fits
    >>> from skthread.datasets import make_threads
    >>> def fit(follows):
    ...     forum = make_threads(200, follows=follows, random_state=0)
    ...     model = ThreadSmoothingTransformer(GibbsLDA(5), random_state=0)
    ...     return model.fit(forum.counts, parents=forum.links)
    >>> compare_fits(fit("parent"), fit("thread"), "edge_effect").low > 0
    True
    """
    (estimate, draws), (other, other_draws) = (_read(fit, quantity) for fit in (first, second))
    if np.isnan(estimate - other) or not (len(draws) and len(other_draws)):
        return Effect(estimate - other)
    # Paired at random: two fits with one seed stretch their draws alike.
    rng = np.random.default_rng(0)
    left, right = rng.choice(draws, _N_PAIRS), rng.choice(other_draws, _N_PAIRS)
    differences = left - np.where(np.isinf(left), 0, right)
    return Effect._from_draws(estimate - other, differences)


def _read(fit: Any, quantity: str) -> tuple[float, np.ndarray]:
    check_is_fitted(fit)
    model = getattr(fit, "smoother_", fit)
    if not getattr(model, "draws_", None):
        raise ValueError(
            "compare_fits needs calibrated fits. Fit a ThreadSmoothingTransformer or a "
            "ThreadTopicModel with links, and without alpha=."
        )
    others = [name for name in model.draws_ if name not in ("alpha", "concentration")]
    if quantity in model.alpha_:
        value, draws = (
            model.alpha_[quantity],
            model.draws_["alpha"][:, [*model.alpha_].index(quantity)],
        )
    elif quantity in others:
        value, draws = getattr(model, f"{quantity}_"), model.draws_[quantity]
    else:
        raise ValueError(f"quantity must be one of {[*others, *model.alpha_]}; got {quantity!r}.")
    return getattr(value, "estimate", value), draws[~np.isnan(draws)]
