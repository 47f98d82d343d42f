"""Reading and editing a fitted model's topics."""

from collections.abc import Mapping, Sequence
from copy import copy
from numbers import Integral
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from skthread._table import editing
from skthread._table.columns import Rows, get_column
from skthread._table.state import FittedTable, adopt_smoother, read_messages
from skthread._table.topics import coherence, exemplars
from skthread._table.words import top_terms, word_scores
from skthread._transformer.updating import regrouped


class TopicTools(FittedTable):
    """The methods of `ThreadTopicModel` that concern its topics."""

    def top_words(self, n: int = 10, rank: str = "probability") -> np.ndarray:
        """Each topic's `n` best words. A frequent phrase is shown in the place of its words.

        Parameters
        ----------
        n : int, default=10
            How many.
        rank : {"probability", "relevance", "frex"}, default="probability"
            Relevance (Sievert and Shirley 2014, at 0.6) discounts words that are common in the
            corpus. FREX (Bischof and Airoldi 2012, at 0.5) balances a word's rank by probability
            with its rank by how exclusive it is to the topic.

        Returns
        -------
        words : ndarray of shape (n_components, n)
            The best first.
        """
        check_is_fitted(self)
        check_scalar(n, "n", Integral, min_val=1)
        topics = np.vstack([self.components_, self.background_])
        scores = word_scores(topics, self.smoother_.model_.unigram, rank)[: len(self.components_)]
        return top_terms(scores, self.vocabulary_, self.phrases_, n)

    def rename_topics(self, names: Mapping[int | str, str] | Sequence[str]) -> Self:
        """A new fitted model with these names, which its output columns take too.

        Parameters
        ----------
        names : dict or list of str
            By a topic's number or present name, as in ``{0: "guns"}``; or one for each topic.
        """
        check_is_fitted(self)
        given, model = editing.new_names(names, self.topic_names_), copy(self)
        model.topic_names_ = [given.get(k, name) for k, name in enumerate(self.topic_names_)]
        model.renamed_ = sorted({*self.renamed_, *given})
        return model

    def merge_topics(self, groups: Sequence[Sequence[int | str]]) -> Self:
        """A new fitted model in which each group of topics is one, with the sum of their shares.

        Parameters
        ----------
        groups : list of lists
            Topics' numbers or names, as in ``[[1, 4]]``. A merged topic takes the place of its
            lowest member, and later topics move up.
        """
        check_is_fitted(self)
        return self._regrouped(editing.merged_groups(groups, self.topic_names_))

    def drop_topics(self, topics: Sequence[int | str]) -> Self:
        """A new fitted model with these topics in the background, and the others' shares rescaled.

        Parameters
        ----------
        topics : list
            Their numbers or names. Later topics move up.
        """
        check_is_fitted(self)
        return self._regrouped(editing.remaining_groups(topics, self.topic_names_))

    def top_messages(self, X: Any, n: int = 3) -> Any:
        """The `n` messages of `X` that best show each topic.

        Messages are ranked by the topic's share times ``N / (N + 10)`` for their `N` distinct
        words, since a very short reply owes its mix to its context. Repeating words counts against
        a message, and reposts are left out.

        Returns
        -------
        table
            Of the same library as `X`, by topic and then best first: ``topic``, ``share``, and
            the id and text columns of `X`. A pandas table keeps its index.
        """
        check_scalar(n, "n", Integral, min_val=1)
        table = Rows(X)
        messages = read_messages(self, table)
        mixes = np.asarray(self.smoother_.transform(messages))
        best = exemplars(mixes, messages.counts, n)
        rows, topics = best.ravel(), np.repeat(np.arange(len(best)), best.shape[1])
        shown = filter(table.has, [self.schema_.id, *self.schema_.text])
        found = table.main.select(get_column(table.main, name, "text").name for name in shown)[rows]
        found = found.rename({x: f"{x}_in_X" for x in ("topic", "share") if x in found.columns})
        added = [
            nw.new_series(name, values, backend=found.implementation)
            for name, values in [("topic", topics), ("share", mixes[rows, topics])]
        ]
        return found.with_columns(added).select("topic", "share", *found.columns).to_native()

    def coherence(self, X: Any, n_words: int = 10) -> np.ndarray:
        """Each topic's coherence in `X`: the mean NPMI over pairs of its `n_words` top words.

        Normalised pointwise mutual information (Bouma 2009) is -1 for words that never share a
        message, 0 for independent words, and 1 for words that always do.
        """
        check_scalar(n_words, "n_words", Integral, min_val=2)
        return coherence(read_messages(self, Rows(X)).counts, self.components_, n_words)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The output's column names: ``threadtopicmodel0``, ``threadtopicmodel1`` and so on.

        A topic that has been renamed gives its column that name.
        """
        check_is_fitted(self)
        prefix = type(self).__name__.lower()
        names = enumerate(self.topic_names_)
        return np.array([x if k in self.renamed_ else f"{prefix}{k}" for k, x in names], object)

    def _regrouped(self, groups: list[list[int]]) -> Self:
        """A merged topic keeps a name that the user gave to a member, and else gets a new one."""
        named = [[k for k in group if k in self.renamed_ or len(group) == 1] for group in groups]
        names = {k: self.topic_names_[old[0]] for k, old in enumerate(named) if old}
        renamed = [k for k, old in enumerate(named) if old and old[0] in self.renamed_]
        model = copy(self)
        adopt_smoother(model, regrouped(self.smoother_, groups), names, renamed)
        return model
