"""The transformer's warnings."""

import warnings
from inspect import currentframe
from itertools import takewhile
from traceback import walk_stack

from skthread._calibration.experiment import Calibration
from skthread._calibration.holdout import AMPLE_LEAVES, AMPLE_TEST_TOKENS


class SmallSampleWarning(UserWarning):
    """A calibration rests on too few held-out words for its estimates to be precise."""


def warn_of_no_parents() -> None:
    """For a fit that was given no links."""
    _warn(
        "fit got no `parents`, so there is nothing to borrow from and the mixes are the base's "
        "own. Pass them by keyword, as parents=reply_links(ids, parent_ids); through a Pipeline, "
        "that takes sklearn.set_config(enable_metadata_routing=True)."
    )


def warn_if_thin(run: Calibration) -> None:
    """Say so where a calibration had little to go on."""
    sample = run.sample
    if sample.n_leaves < AMPLE_LEAVES or sample.n_test_tokens < AMPLE_TEST_TOKENS:
        _warn(
            f"The calibration rests on {sample.n_leaves:,} leaf replies ({AMPLE_LEAVES} are "
            f"advised) and {sample.n_test_tokens:,} test tokens ({AMPLE_TEST_TOKENS:,} are), so "
            "its estimates are rough. Add threads, and use n_refit for any number that you report.",
            SmallSampleWarning,
        )
    if (share := run.blind.coverage.get("semantic", 1)) < 0.5:
        _warn(
            f"Only {share:.0%} of the held-out replies have a semantic context. Check that the "
            "encoder suits this text, or lower semantic_min_tokens."
        )


def _warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the user's own line, through however many wrappers and pipelines."""
    packages = (frame.f_globals.get("__package__") or "" for frame, _ in walk_stack(currentframe()))
    inner = takewhile(lambda name: name.startswith(("skthread", "sklearn", "joblib")), packages)
    warnings.warn(message, category, stacklevel=1 + len(list(inner)))
