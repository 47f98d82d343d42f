"""Matched pairs of roles: the true ones, and stand-ins that keep everything else the same."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skthread._forest import shuffle_parents
from skthread._smoothing.relations import RELATIONS
from skthread._smoothing.terms import Roles, Terms

_TRIES = 30


class Placebo(NamedTuple):
    """`true` is None where the plain fit is the match. `moved` marks the held-out rows recast."""

    true: Roles | None
    fake: Roles
    moved: np.ndarray


def draw_placebos(terms: Terms, n: int, rng: np.random.Generator) -> dict[str, list[Placebo]]:
    """`n` of each kind that the contexts call for, unless it can move no held-out row."""
    wanted = {RELATIONS[name].placebo for name in terms.contexts}
    kinds = {"edge": shuffled_parent, "op": other_comment_as_post}
    drawn = {
        kind: [draw(terms, rng) for _ in range(n)] for kind, draw in kinds.items() if kind in wanted
    }
    return {kind: pairs for kind, pairs in drawn.items() if any(p.moved.any() for p in pairs)}


def shuffled_parent(terms: Terms, rng: np.random.Generator) -> Placebo:
    """Each reply answers another comment of its parent's depth."""
    kin, parent = terms.roles.kin, shuffle_parents(terms.conversation.messages.forest, rng)
    fake = Roles(replace(kin, parent=parent), not_a_neighbour=kin.parent)
    true = (
        Roles(kin, not_a_neighbour=parent) if terms.conversation.corpus.pool is not None else None
    )
    return Placebo(true, fake, (parent != kin.parent)[terms.rows])


def other_comment_as_post(terms: Terms, rng: np.random.Generator) -> Placebo:
    """A random comment of the thread takes the post's place. Neither counts in the thread's mix."""
    messages, kin, rows = terms.conversation.messages, terms.roles.kin, terms.rows
    forest = messages.forest
    # Leaves have lost words to the holdout, which would make the post look better than it is.
    candidates = forest.order[((messages.lengths > 0) & ~messages.is_leaf)[forest.order]]
    bounds = np.searchsorted(forest.thread[candidates], np.arange(forest.n_threads + 1))
    taken = [
        relatives
        for name, sets in terms.relatives.items()
        for relatives in sets
        if not RELATIONS[name].is_the_rest
    ]
    stand_in = np.full(forest.n_rows, -1)
    has_candidates = np.diff(bounds)[forest.thread[rows]] > 0
    has_candidates &= not kin.past_only or kin.rank is not None  # or a row sees only ancestors
    waiting = np.flatnonzero(terms.present["op"][0] * has_candidates)
    for _ in range(_TRIES):
        thread = forest.thread[rows[waiting]]
        picks = candidates[rng.integers(bounds[thread], bounds[thread + 1])]
        is_free = (picks != kin.parent[rows[waiting]]) & (kin.seen(picks, rows[waiting]) >= 0)
        for relatives in taken:
            is_free &= ~relatives.include(picks, waiting)
        stand_in[rows[waiting[is_free]]] = picks[is_free]
        waiting = waiting[~is_free]
    post = np.where(stand_in < 0, -1, kin.post)
    true = Roles(replace(kin, post=post), set_aside=stand_in)
    return Placebo(true, Roles(replace(kin, post=stand_in), set_aside=post), stand_in[rows] >= 0)
