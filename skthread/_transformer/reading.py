"""How every call's messages are read, as fixed by `fit`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skthread._forest import Forest
from skthread._messages import Messages
from skthread._runtime.estimators import warn_user
from skthread._semantic.embedding import Embedder
from skthread._storage import stored

_MANY_ORPHANS = 20
_USUAL_ORPHANS, _MARGIN = 0.25, 0.15  # shares of the replies


@stored("reading")
@dataclass(frozen=True)
class Reading:
    """What the training messages had, and so what later ones need.

    An `encoder` gets the messages' texts if it `reads_texts`, and else their counted `words`.
    """

    communities: list[Any]
    orphan_share: float = _USUAL_ORPHANS
    past_only: bool = False
    has_times: bool = False
    encoder: Any = None
    words: np.ndarray | None = None
    reads_texts: bool = False

    def prepare(self, messages: Messages, verbose: int = 0) -> Messages:
        """`messages` with all that the model reads, and nothing that it doesn't."""
        if self.communities and messages.communities is None:
            raise ValueError(
                "This model was fitted with `communities`, so it needs them here too: one label a "
                "row. In a search, score with skthread.model_selection.threaded_scorer, which "
                "passes them on."
            )
        if self.past_only and self.has_times != (messages.times is not None):
            raise ValueError(
                f"This model was fitted {'with' if self.has_times else 'without'} `times`, which "
                "decide what past_only lets a message see. Pass them in every call, or in none."
            )
        self._warn_of_orphans(messages.forest)
        labels, has_encoder = messages.communities, self.encoder is not None
        return replace(
            messages,
            communities=labels.among(self.communities) if labels and self.communities else None,
            past_only=self.past_only,
            embedder=Embedder(self.encoder, bool(verbose) or None) if has_encoder else None,
            texts=messages.texts if self.reads_texts else None,
            words=self.words,
        )

    def _warn_of_orphans(self, forest: Forest) -> None:
        n_orphans = np.count_nonzero(forest.is_orphan)
        if n_orphans >= _MANY_ORPHANS and orphan_share(forest) > self.orphan_share + _MARGIN:
            n_replies = n_orphans + np.count_nonzero(forest.parent >= 0)
            warn_user(
                f"{n_orphans:,} of the {n_replies:,} replies have no parent among these rows, and "
                "cannot borrow from it. If rows were sampled or split, take whole threads, with "
                "their opening posts; if not, check the parent ids."
            )


def orphan_share(forest: Forest) -> float:
    """The share of the replies whose parent is absent."""
    n_orphans = int(forest.is_orphan.sum())
    return n_orphans / max(n_orphans + int((forest.parent >= 0).sum()), 1)
