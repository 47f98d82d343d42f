"""The contexts that a message can borrow from. A new one is a function, listed in `CONTEXTS`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skthread._smoothing.conversation import Conversation, Source, blend
from skthread._smoothing.urn import Urn

N_ANCESTORS = 8


@dataclass(frozen=True, eq=False)
class Roles:
    """Who plays each part, for every row. A placebo recasts them."""

    parent: np.ndarray
    post: np.ndarray
    not_in_thread: np.ndarray | None = None
    not_a_neighbour: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Terms:
    """The terms of the smoothing formula for some `rows` of a conversation."""

    conversation: Conversation
    rows: np.ndarray
    contexts: tuple[str, ...]
    recast: Roles | None = None

    @cached_property
    def roles(self) -> Roles:
        """The true parents and posts, unless a placebo has recast them."""
        return self.recast or Roles(self.conversation.forest.parent, self.conversation.forest.root)

    @cached_property
    def lengths(self) -> np.ndarray:
        """The tokens in each row."""
        return self.conversation.lengths[self.rows]

    @cached_property
    def by_context(self) -> dict[str, list[Source]]:
        """The sources of each context. Only the ancestors have several."""
        return {name: CONTEXTS[name].sources(self) for name in self.contexts}

    @cached_property
    def sources(self) -> list[Source]:
        """The row's own mix, then every context's sources."""
        own = Source(self.conversation.fit.mixes, self.rows)
        return [own, *(source for sources in self.by_context.values() for source in sources)]

    @cached_property
    def present(self) -> dict[str, np.ndarray]:
        """For each context, 1 where a source has a mix for a row, and 0 elsewhere."""
        return {
            name: np.array([source.lookup >= 0 for source in sources], np.float64)
            for name, sources in self.by_context.items()
        }

    @cached_property
    def urn(self) -> Urn:
        """The rows' tokens, ready for the switch."""
        return Urn(self.conversation.counts[self.rows], self.conversation.word_topics)

    def take(self, positions: np.ndarray) -> "Terms":
        """The terms of some of the rows, without looking for their contexts again."""
        part = replace(self, rows=self.rows[positions])
        part.__dict__["by_context"] = {
            name: [Source(table, lookup[positions]) for table, lookup in sources]
            for name, sources in self.by_context.items()
        }
        return part

    def named_messages(self) -> list[Source]:
        """The single messages that have a context of their own. No two are the same."""
        names = [name for name in self.contexts if CONTEXTS[name].names_messages]
        return [source for name in names for source in CONTEXTS[name].sources(self)]


def _parent(terms: Terms) -> list[Source]:
    return [terms.conversation.messages(terms.roles.parent[terms.rows])]


def _original_post(terms: Terms) -> list[Source]:
    post = terms.roles.post[terms.rows]
    taken = post == terms.rows
    if "parent" in terms.contexts:
        taken |= post == terms.roles.parent[terms.rows]
    return [terms.conversation.messages(np.where(taken, -1, post))]


def _ancestors(terms: Terms) -> list[Source]:
    parent, root = terms.roles.parent, terms.conversation.forest.root[terms.rows]
    ancestor, sources = parent[terms.rows], []
    for _ in range(N_ANCESTORS):
        ancestor = np.where(ancestor < 0, -1, parent[ancestor])
        if "op" in terms.contexts:
            ancestor[ancestor == root] = -1
        sources.append(terms.conversation.messages(ancestor))
    return sources


def _thread(terms: Terms) -> list[Source]:
    """The token-weighted mean of the thread's messages that no other term stands for."""
    conversation = terms.conversation
    left_out = [conversation.messages(terms.rows), *terms.named_messages()]
    if terms.roles.not_in_thread is not None:
        left_out.append(conversation.messages(terms.roles.not_in_thread[terms.rows]))
    sizes = [conversation.lengths[source.lookup] * (source.lookup >= 0) for source in left_out]
    thread = conversation.forest.thread[terms.rows]
    remaining = conversation.thread_lengths[thread] - np.sum(sizes, axis=0)
    scale = 1 / np.maximum(remaining, 1)
    whole = Source(conversation.thread_masses, thread)
    mixes = blend([whole, *left_out], [scale, *(-size * scale for size in sizes)])
    np.maximum(mixes, 0, out=mixes)  # the subtraction can round below zero
    return [_where(remaining > 0, mixes)]


def _semantic(terms: Terms) -> list[Source]:
    conversation, rows = terms.conversation, terms.rows
    pool, embeddings = conversation.background.pool, conversation.embeddings
    if pool is None or embeddings is None or conversation.fingerprints is None:
        raise ValueError("The semantic context needs a model that was fitted with an encoder.")
    parent = terms.roles.parent[rows]
    queries = embeddings[rows] + embeddings[parent] * (parent >= 0)[:, None]
    other = terms.roles.not_a_neighbour
    barred = np.column_stack([rows, parent, parent if other is None else other[rows]])
    hashes = np.where(barred < 0, np.uint64(0), conversation.fingerprints[barred])
    mixes, found = pool.mean_mix(queries, hashes)
    return [_where(found, mixes)]


def _corpus(terms: Terms) -> list[Source]:
    return [Source(terms.conversation.background.mix[None].copy(), np.zeros_like(terms.rows))]


def _where(found: np.ndarray, mixes: np.ndarray) -> Source:
    return Source(mixes, np.where(found, np.arange(len(found)), -1))


class Context(NamedTuple):
    """How to find a context's mixes, and what the rest of the package must know of it."""

    sources: Callable[[Terms], list[Source]]
    description: str  # completes "No held-out reply has ..."
    names_messages: bool = False  # which then leave the thread's mix
    reads_parent: bool = False  # so the shuffled-parent placebo bears on it


CONTEXTS = {
    "parent": Context(_parent, "a parent with words", names_messages=True, reads_parent=True),
    "thread": Context(_thread, "other messages in its thread"),
    "corpus": Context(_corpus, "a corpus"),
    "op": Context(_original_post, "an original post apart from its parent", names_messages=True),
    "ancestors": Context(
        _ancestors, "an ancestor above its parent", names_messages=True, reads_parent=True
    ),
    "semantic": Context(_semantic, "a semantic neighbour", reads_parent=True),
}
