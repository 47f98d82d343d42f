"""What a message can borrow from, each declared once in `RELATIONS`.

A declaration is all that the formula, refinement, the placebos, the summary and the plots know of a
relation. `Kin` gives any set of relatives its past-only form.
"""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from skthread._forest.kin import Kin, Relatives, Term
from skthread._smoothing.conversation import Source

if TYPE_CHECKING:
    from skthread._smoothing.terms import Terms

N_ANCESTORS = 8


class Relation(NamedTuple):
    """One kind of context. It has `relatives` in the thread, or else a mix from `outside`."""

    label: str
    description: str  # completes "No held-out reply has ..."
    relatives: Callable[[Kin, np.ndarray], list[Relatives]] | None = None
    outside: Callable[["Terms"], Source] | None = None
    placebo: Literal["edge", "op"] | None = None  # the one that recasts it
    half_weight: float | None = None  # if refinement uses it: the tokens that earn half its weight
    decays: bool = False  # its sets of relatives weigh less by a learned factor at each step
    is_the_rest: bool = False  # it leaves out whatever the other relations stand for
    is_baseline: bool = False  # it says nothing of the conversation
    needs_encoder: bool = False
    caution: str = ""


def _ancestors(kin: Kin, rows: np.ndarray) -> list[Relatives]:
    line = [kin.parent[rows]]
    for _ in range(N_ANCESTORS):
        line.append(kin.above(line[-1]))
    return list(map(Relatives.single, line[1:]))


def _corpus(terms: "Terms") -> Source:
    mixes = terms.conversation.corpus.mixes
    return Source(mixes, terms.conversation.messages.community[terms.rows] % len(mixes))


def _neighbours(terms: "Terms") -> Source:
    messages, pool, rows = terms.conversation.messages, terms.conversation.corpus.pool, terms.rows
    assert pool is not None
    parent, other = terms.roles.kin.parent[rows], terms.roles.not_a_neighbour
    queries = messages.vectors[rows] + messages.vectors[parent] * (parent >= 0)[:, None]
    barred = np.column_stack([rows, parent, parent if other is None else other[rows]])
    hashes = np.where(barred < 0, np.uint64(0), messages.fingerprints[barred])
    mixes, found = pool.mean_mix(queries, hashes)
    return Source.where(found, mixes)


# A single message that two relations name counts for the earlier one.
RELATIONS = {
    "parent": Relation(
        "Parent",
        "a parent with words",
        lambda kin, rows: [Relatives.single(kin.parent[rows])],
        placebo="edge",
        half_weight=5,
    ),
    "op": Relation(
        "Original post",
        "an original post apart from its parent",
        lambda kin, rows: [Relatives.single(kin.post[rows])],
        placebo="op",
    ),
    "grandparent": Relation(
        "Grandparent",
        "a grandparent with words",
        lambda kin, rows: [Relatives.single(kin.above(kin.parent[rows]))],
        placebo="edge",
        half_weight=5,
    ),
    "ancestors": Relation(
        "Ancestors", "an ancestor above its parent", _ancestors, placebo="edge", decays=True
    ),
    "replies": Relation(
        "Replies",
        "replies of its own",
        lambda kin, rows: [kin.sharing("parent", rows, rows)],
        half_weight=5,
    ),
    "siblings": Relation(
        "Siblings",
        "another reply to its parent",
        lambda kin, rows: [kin.sharing("parent", kin.parent[rows], rows)],
        placebo="edge",
        half_weight=10,
    ),
    "thread": Relation(
        "Thread",
        "other messages in its thread",
        lambda kin, rows: [kin.sharing("thread", kin.thread[rows], rows)],
        half_weight=50,
        is_the_rest=True,
    ),
    "corpus": Relation("Corpus", "a corpus", outside=_corpus, is_baseline=True),
    "semantic": Relation(
        "Semantic",
        "a semantic neighbour",
        outside=_neighbours,
        placebo="edge",
        needs_encoder=True,
        caution="The semantic context is found from the parent too, so the parent's pseudo-count "
        "and the edge effect do not isolate the parent. Fit without it to measure those.",
    ),
}


def half_weights() -> dict[str, float]:
    """The relations that refinement uses, with the tokens at which each gets half its weight."""
    return {name: each.half_weight for name, each in RELATIONS.items() if each.half_weight}


def find_relatives(
    names: Collection[str], kin: Kin, rows: np.ndarray, set_aside: np.ndarray | None = None
) -> dict[str, list[Relatives]]:
    """The relatives of `rows` under each of those relations that has any, with none in two.

    `set_aside` has one more message for each row that is to be in none.
    """
    found: dict[str, list[Relatives]] = {}
    claimed = [] if set_aside is None else [Relatives.single(set_aside)]
    for name, relation in sorted(RELATIONS.items(), key=lambda item: item[1].is_the_rest):
        if name in names and relation.relatives:
            sets = relation.relatives(kin, rows)
            if relation.is_the_rest:
                others = [_subtracted(term, kin, rows) for each in claimed for term in each.terms]
                found[name] = [each._replace(terms=(*each.terms, *others)) for each in sets]
            else:
                found[name] = [_unclaimed(each, rows, claimed) for each in sets]
            claimed += found[name]
    return found


def _unclaimed(relatives: Relatives, rows: np.ndarray, claimed: list[Relatives]) -> Relatives:
    if relatives.labels is not None:
        return relatives
    is_taken = relatives.key == rows
    for other in claimed:
        if other.labels is None:
            is_taken |= relatives.key == other.key
    return Relatives.single(np.where(is_taken, -1, relatives.key))


def _subtracted(term: Term, kin: Kin, rows: np.ndarray) -> Term:
    """A placebo's stand-in may be later than its row, and then was never in the row's past."""
    return Term(term.totals, term.at if term.totals else kin.seen(term.at, rows), -term.sign)
