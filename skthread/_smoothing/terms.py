"""The terms of the smoothing formula, for some rows of a conversation."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skthread._forest.kin import Kin, Relatives
from skthread._smoothing.conversation import Conversation, Source
from skthread._smoothing.relations import RELATIONS, find_relatives
from skthread._smoothing.urn import Urn


@dataclass(frozen=True, eq=False)
class Roles:
    """Who plays each part, and for every row a message to leave out, so that two arms match."""

    kin: Kin
    set_aside: np.ndarray | None = None
    not_a_neighbour: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Terms:
    """What each of `contexts` offers to `rows`. A placebo gives `recast` roles."""

    conversation: Conversation
    rows: np.ndarray
    contexts: tuple[str, ...]
    recast: Roles | None = None

    @cached_property
    def roles(self) -> Roles:
        """The true parents and posts, unless a placebo has recast them."""
        return self.recast or Roles(self.conversation.messages.kin)

    @cached_property
    def lengths(self) -> np.ndarray:
        """The tokens in each row."""
        return self.conversation.messages.lengths[self.rows]

    @cached_property
    def relatives(self) -> dict[str, list[Relatives]]:
        """The messages behind each context that lies in the thread."""
        aside = None if self.roles.set_aside is None else self.roles.set_aside[self.rows]
        return find_relatives(self.contexts, self.roles.kin, self.rows, aside)

    @cached_property
    def by_context(self) -> dict[str, list[Source]]:
        """The sources of each context. Only one that decays has several."""
        return {
            name: [outside(self)]
            if (outside := RELATIONS[name].outside)
            else list(map(self.conversation.mean_mix, self.relatives[name]))
            for name in self.contexts
        }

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
    def corpus_mixes(self) -> np.ndarray:
        """The mean mix of each row's community, around which the switch draws a new one."""
        return self.conversation.corpus.mixes[self.conversation.messages.community[self.rows]]

    @cached_property
    def urn(self) -> Urn:
        """The rows' tokens, ready for the switch."""
        return Urn(self.conversation.messages.counts[self.rows], self.conversation.word_topics)

    def take(self, positions: np.ndarray) -> "Terms":
        """The terms of some of the rows, without looking for their contexts again."""
        part = replace(self, rows=self.rows[positions])
        part.__dict__["by_context"] = {
            name: [Source(table, lookup[positions]) for table, lookup in sources]
            for name, sources in self.by_context.items()
        }
        return part
