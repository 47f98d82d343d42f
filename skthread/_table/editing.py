"""Checking the topics that a user names, to rename, merge or drop them."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np


def topic_number(topic: Any, names: Sequence[str]) -> int:
    """A topic that is given by its number or its name."""
    if isinstance(topic, str) and topic in names:
        return names.index(topic)
    if isinstance(topic, Integral) and not isinstance(topic, bool) and 0 <= int(topic) < len(names):
        return int(topic)
    raise ValueError(
        f"There is no topic {topic!r}. Give a number from 0 to {len(names) - 1}, or a name among "
        "topic_names_."
    )


def new_names(wanted: Any, names: Sequence[str]) -> dict[int, str]:
    """The names that the user gives, by topic: from a dict, or a list with one for each."""
    if not hasattr(wanted, "items"):  # a pandas Series goes by its index too
        if np.shape(wanted) != (len(names),):
            raise ValueError(f"Pass a dict such as {{0: 'guns'}}, or a list of {len(names)} names.")
        wanted = dict(enumerate(wanted))
    given = {topic_number(topic, names): name for topic, name in wanted.items()}
    if not all(isinstance(name, str) and name.strip() for name in given.values()):
        raise ValueError(f"Each name must be some text; got {[*given.values()]}.")
    result = [given.get(topic, name) for topic, name in enumerate(names)]
    if repeated := {name for name in given.values() if result.count(name) > 1}:
        raise ValueError(
            f"Two topics would be named {min(repeated)!r}. Name them apart, or call merge_topics."
        )
    return given


def merged_groups(groups: Any, names: Sequence[str]) -> list[list[int]]:
    """The old topics behind each new one. A merged topic stands where its first member did."""
    groups = list(groups)
    if groups and all(np.isscalar(topic) for topic in groups):
        groups = [groups]
    chosen = [[topic_number(topic, names) for topic in group] for group in groups]
    members = [topic for group in chosen for topic in group]
    if len(set(members)) < len(members) or any(len(group) < 2 for group in chosen):
        raise ValueError(
            f"Each group needs two or more topics, none given twice, like [[1, 4]]; got {groups}."
        )
    alone = [[topic] for topic in range(len(names)) if topic not in members]
    return sorted([*chosen, *alone], key=min)


def remaining_groups(dropped: Any, names: Sequence[str]) -> list[list[int]]:
    """The topics that are left, each as a group of one."""
    gone = {
        topic_number(topic, names) for topic in ([dropped] if np.isscalar(dropped) else dropped)
    }
    if len(gone) == len(names):
        raise ValueError("That would drop every topic. Keep at least one.")
    return [[topic] for topic in range(len(names)) if topic not in gone]
