"""A formula with its values, applied to whole conversations a block of rows at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skthread._runtime import Workers
from skthread._smoothing.conversation import Conversation, blend
from skthread._smoothing.formula import Formula, Values, Weigher
from skthread._smoothing.terms import Terms
from skthread._storage import check_table, stored

_ROWS_PER_BLOCK = 4096


@stored("weights")
@dataclass(frozen=True)
class Weights:
    """`table` has a row of the formula's values for each community, then the shared row.

    So a message's `community` is its row of the table, and -1 stands for none.
    """

    formula: Formula
    table: np.ndarray

    def values(self, community: int = -1) -> dict[str, float]:
        """One community's values, or the shared ones."""
        return dict(zip(self.formula.parameters, self.table[community].tolist(), strict=True))

    def smooth(
        self,
        conversation: Conversation,
        workers: Workers,
        weigh_by: Conversation | None = None,
        then: Callable[[np.ndarray, np.ndarray], np.ndarray] = lambda mixes, rows: mixes,
        width: int | None = None,
    ) -> np.ndarray:
        """The smoothed mixes, or the `width` columns that `then` makes of a block and its rows.

        The switch reads the topics of `weigh_by`, if that is given.
        """

        def block(terms: Terms, values: Values) -> np.ndarray:
            weighed = terms if weigh_by is None else Terms(weigh_by, terms.rows, terms.contexts)
            weights = Weigher(self.formula, weighed).weights(values)
            return then(blend(terms.sources, weights), terms.rows)

        n_rows, n_topics = conversation.fit.mixes.shape
        out = np.empty((n_rows, width or n_topics))
        return self._fill(out, block, conversation, workers)

    def inherit_probability(self, conversation: Conversation, workers: Workers) -> np.ndarray:
        """For each reply; NaN for roots and empty replies."""

        def block(terms: Terms, values: Values) -> np.ndarray:
            return Weigher(self.formula, terms).inherit_probability(values)

        forest = conversation.messages.forest
        out = self._fill(np.empty(forest.n_rows), block, conversation, workers)
        is_reply = (forest.parent >= 0) | forest.is_orphan
        return np.where(is_reply & (conversation.messages.lengths > 0), out, np.nan)

    def __skthread_check__(self) -> None:
        check_table(self.table, "the pseudo-counts", None, len(self.formula.parameters))

    def _fill(
        self,
        out: np.ndarray,
        block: Callable[[Terms, Values], np.ndarray],
        conversation: Conversation,
        workers: Workers,
    ) -> np.ndarray:
        community = conversation.messages.community

        def fill(start: int) -> None:
            here = slice(start, min(start + _ROWS_PER_BLOCK, len(out)))
            values = dict(zip(self.formula.parameters, self.table[community[here]].T, strict=True))
            terms = Terms(conversation, np.arange(here.start, here.stop), self.formula.contexts)
            out[here] = block(terms, values)

        workers.map(fill, range(0, len(out), _ROWS_PER_BLOCK))
        return out
