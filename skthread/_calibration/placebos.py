"""Matched pairs of roles: the true ones, and stand-ins that keep everything else the same."""

from typing import NamedTuple

import numpy as np

from skthread._forest import Forest, shuffle_parents
from skthread._smoothing.contexts import Roles, Terms

_TRIES = 30


class Placebo(NamedTuple):
    """`true` is None where the plain fit is the match. `moved` marks the held-out rows recast."""

    true: Roles | None
    fake: Roles
    moved: np.ndarray


def shuffled_parent(terms: Terms, rng: np.random.Generator) -> Placebo:
    """Each reply answers another comment of its parent's depth."""
    forest: Forest = terms.conversation.forest
    parent = shuffle_parents(forest, rng)
    fake = Roles(parent, forest.root, not_a_neighbour=forest.parent)
    true = Roles(forest.parent, forest.root, not_a_neighbour=parent)
    moved = (parent != forest.parent)[terms.rows]
    return Placebo(true if "semantic" in terms.contexts else None, fake, moved)


def other_comment_as_post(terms: Terms, rng: np.random.Generator) -> Placebo:
    """A random comment of the thread takes the post's place. Neither counts in the thread's mix."""
    conversation, rows = terms.conversation, terms.rows
    forest = conversation.forest
    # Leaves have lost words to the holdout, which would make the post look better than it is.
    candidates = forest.order[((conversation.lengths > 0) & ~forest.is_leaf)[forest.order]]
    bounds = np.searchsorted(forest.thread[candidates], np.arange(forest.n_threads + 1))
    taken = np.array([rows, forest.parent[rows], *(s.lookup for s in terms.named_messages())])
    stand_in = np.full(forest.n_rows, -1)
    has_candidates = np.diff(bounds)[forest.thread[rows]] > 0
    waiting = np.flatnonzero(terms.present["op"][0] * has_candidates)
    for _ in range(_TRIES):
        thread = forest.thread[rows[waiting]]
        picks = candidates[rng.integers(bounds[thread], bounds[thread + 1])]
        is_free = (taken[:, waiting] != picks).all(axis=0)
        stand_in[rows[waiting[is_free]]] = picks[is_free]
        waiting = waiting[~is_free]
    post = np.where(stand_in < 0, -1, forest.root)
    true = Roles(forest.parent, post, not_in_thread=stand_in)
    return Placebo(true, Roles(forest.parent, stand_in, not_in_thread=post), stand_in[rows] >= 0)
