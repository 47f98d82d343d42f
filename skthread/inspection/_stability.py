"""Refitting on other threads: which topics recur, and how many topics to ask for."""

import warnings
from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.base import clone
from sklearn.utils import check_scalar

from skthread._runtime.estimators import make_rng
from skthread._summary.cautions import SmallSampleWarning
from skthread._table import ThreadTopicModel
from skthread._table.columns import Rows
from skthread._table.schema import Schema
from skthread._table.state import schema_of
from skthread._table.topics import largest
from skthread._transformer import ThreadSmoothingTransformer
from skthread.inspection._tables import locate, table_like, topic_columns

_N_WORDS = 10
_KEPT_SHARE = 0.8
_RECURS = 0.5


def topic_stability(model: Any, X: Any, n_fits: int = 4, *, random_state: Any = 0) -> Any:
    """How far each topic recurs when the model is fitted again, on other threads and seeds.

    Each refit leaves out a fifth of the threads. Its topics are paired one to one with the
    model's, so that as many as possible of their ten most probable words agree.

    Parameters
    ----------
    model : ThreadTopicModel
        A fitted model, or a pipeline or search that holds one.
    X : pandas or polars table
        The messages that it was fitted on.
    n_fits : int, default=4
        The number of refits. Each takes nearly as long as the fit did.
    random_state : int, RandomState instance or None, default=0
        Draws the threads and the seeds.

    Returns
    -------
    stability : table
        One row a topic: ``topic``, ``name``, ``stability`` (the mean share of its ten words that
        come back), ``worst`` (the least such share), ``recurs`` (the share of refits that return
        at least half of them), and ``stable_words`` (those that most refits return).

    Examples
    --------
    >>> import pandas as pd
    >>> from skthread.datasets import make_threads
    >>> comments = pd.DataFrame(make_threads(150, n_topics=2, random_state=0).table)
    >>> model = ThreadTopicModel(2, random_state=0).fit(comments)
    >>> topic_stability(model, comments, n_fits=2).recurs.tolist()
    [1.0, 1.0]
    """
    check_scalar(n_fits, "n_fits", Integral, min_val=1)
    model, X = locate(model, X)
    rows, rng, words = Rows(X), make_rng(random_state), _words(model)
    thread = schema_of(model).forest(rows).thread
    found = []
    for _ in range(n_fits):
        kept, _ = _split(rows, thread, _KEPT_SHARE, rng)
        found.append(words_that_recur(words, _words(_refit(model, kept, rng))))
    overlaps, is_stable = np.mean(found, axis=2), np.mean(found, axis=0) > 0.5
    columns = {
        "stability": overlaps.mean(axis=0),
        "worst": overlaps.min(axis=0),
        "recurs": (overlaps >= _RECURS).mean(axis=0),
        "stable_words": [", ".join(row[kept]) for row, kept in zip(words, is_stable, strict=True)],
    }
    return table_like(X, topic_columns(model, np.arange(len(words))) | columns)


def scan_n_topics(
    model: Any, X: Any, candidates: Iterable[int], *, n_splits: int = 1, random_state: Any = 0
) -> Any:
    """Held-out score, coherence and stability for each number of topics, and one to recommend.

    The threads are split in halves, and a model is fitted on each. Each is scored on the other
    half, and their topics are compared. The score alone rises for as long as topics are added,
    so the recommendation is the number with the largest score times stability.

    Parameters
    ----------
    model : ThreadTopicModel
        The settings to use. It need not be fitted, and is not changed.
    X : pandas or polars table
        The messages.
    candidates : iterable of int
        The numbers of topics to try.
    n_splits : int, default=1
        How many splits to average over. Each costs about one fit for each candidate.
    random_state : int, RandomState instance or None, default=0
        Draws the halves and the seeds.

    Returns
    -------
    scan : table
        One row a candidate, from the least: ``n_topics``, ``score`` and ``coherence`` on the
        other half, ``stability`` (the mean share of a topic's ten words that the other half's
        match has too), ``n_stable`` (the topics that share at least five), and ``recommended``.

    Examples
    --------
    >>> import pandas as pd
    >>> from skthread.datasets import make_threads
    >>> comments = pd.DataFrame(make_threads(200, n_topics=4, random_state=0).table)
    >>> scan = scan_n_topics(ThreadTopicModel(), comments, [2, 4, 8])
    >>> scan.n_topics[scan.recommended].tolist()
    [4]
    """
    check_scalar(n_splits, "n_splits", Integral, min_val=1)
    if not isinstance(candidates, Iterable) or not (listed := list(candidates)):
        raise ValueError("candidates must list the numbers of topics to try, as [5, 10, 20] does.")
    numbers = sorted({int(check_scalar(n, "A candidate", Integral, min_val=1)) for n in listed})
    if not isinstance(model, ThreadTopicModel):
        model, X = locate(model, X)
    rows, rng = Rows(X), make_rng(random_state)
    schema = Schema(type(model).__name__, model.id, model.parent, model.thread)
    thread = schema.resolve(rows)[1].thread
    results = []
    for _ in range(n_splits):
        halves = _split(rows, thread, 0.5, rng)
        results.append([list(_judge(_sized(model, n), halves, rng)) for n in numbers])
    score, coherence, stability, n_stable = np.mean(results, axis=0).T
    # Where nothing beats a unigram model, the fewest topics win.
    is_best = np.arange(len(numbers)) == np.argmax(np.maximum(score, 0) * stability)
    columns = {"score": score, "coherence": coherence, "stability": stability, "n_stable": n_stable}
    return table_like(X, {"n_topics": numbers, **columns, "recommended": is_best})


def _words(model: ThreadTopicModel) -> np.ndarray:
    """Single words, since two fits of one topic may join them into different phrases."""
    return model.vocabulary_[largest(model.components_, _N_WORDS)]


def words_that_recur(words: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each of `words` is in the row of `others` with which its own row is paired."""
    is_shared = np.array([np.isin(words.astype(str), row.astype(str)) for row in others])
    theirs, ours = linear_sum_assignment(is_shared.sum(axis=2), maximize=True)
    found = np.zeros(words.shape, bool)
    found[ours] = is_shared[theirs, ours]
    return found


def _split(rows: Rows, thread: np.ndarray, share: float, rng: np.random.Generator) -> list[Any]:
    """Two tables of whole threads, the first with `share` of them."""
    if (n_threads := thread.max() + 1) < 2:
        raise ValueError("X is one thread, so it cannot be fitted on other threads. Pass several.")
    n_first = np.clip(round(share * n_threads), 1, n_threads - 1)
    is_first = rng.permutation(n_threads)[thread] < n_first
    return [rows.main[np.flatnonzero(side)].to_native() for side in (is_first, ~is_first)]


def _refit(model: ThreadTopicModel, X: Any, rng: np.random.Generator) -> ThreadTopicModel:
    copy = clone(model).set_params(random_state=int(rng.integers(2**31 - 1)), n_refit=0)
    # Nobody sees a refit's effects or intervals. Any other smoother is for `fit` to refuse.
    if isinstance(model.smoother, ThreadSmoothingTransformer | None):
        copy.set_params(smoother__n_placebo=0, smoother__n_bootstrap=0)
    with warnings.catch_warnings(action="ignore", category=SmallSampleWarning):
        return copy.fit(X)


def _sized(model: ThreadTopicModel, n_topics: int) -> ThreadTopicModel:
    if getattr(model.smoother, "estimator", None) is None:
        return clone(model).set_params(n_components=n_topics)
    names = [name for name in model.get_params() if name.startswith("smoother__estimator__")]
    if not (sizes := [name for name in names if name.endswith("__n_components")]):
        raise ValueError(
            f"The base, {type(model.smoother.estimator).__name__}, has no n_components to set. "
            "Scan with a base that has, and that is not frozen."
        )
    return clone(model).set_params(n_components=None, **{sizes[-1]: n_topics})


def _judge(model: ThreadTopicModel, halves: list[Any], rng: np.random.Generator) -> Iterator[Any]:
    fits = [_refit(model, half, rng) for half in halves]
    crossed = list(zip(fits, reversed(halves), strict=True))
    yield np.mean([fit.score(other) for fit, other in crossed])
    yield np.mean([fit.coherence(other, _N_WORDS) for fit, other in crossed])
    overlaps = words_that_recur(*(_words(fit) for fit in fits)).mean(axis=1)
    yield overlaps.mean()
    yield np.count_nonzero(overlaps >= _RECURS)
