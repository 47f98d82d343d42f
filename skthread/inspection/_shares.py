"""Each topic's share in each group or period."""

from dataclasses import dataclass
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np

from skthread._forest.labels import Labels
from skthread._forest.times import period_starts
from skthread._table.columns import (
    get_column,
    header_of,
    in_declared_order,
    labels_of,
    warn_of_dates,
)
from skthread.inspection._blocks import Block
from skthread.inspection._design import Design, parse
from skthread.inspection._intervals import (
    Estimates,
    check_level,
    load_terms,
    ratio,
    sum_by,
)
from skthread.inspection._regression import regress
from skthread.inspection._sums import Blocks
from skthread.inspection._tables import by_topic, locate, table_like
from skthread.inspection._times import (
    as_datetimes,
    local_seconds,
    looks_like_times,
    period_for,
    period_named,
)


def topic_shares(
    model: Any,
    X: Any,
    by: str | None = None,
    freq: str | None = None,
    *,
    covariates: Any = None,
    cluster: str | None = None,
    weights: str = "precision",
    level: float = 0.95,
) -> Any:
    """Each topic's share in each group or period, with intervals that allow for threads.

    Shares are read from each message's own words, with no prior and no smoothing. They sum to 1
    in each group, and that of an absent topic may come out a little below 0. The intervals end at
    0 and 1, or at an estimate that lies beyond, and take the topics as given. To test a difference,
    use :func:`topic_effects`.

    Parameters
    ----------
    model : ThreadTopicModel
        A fitted model, or a pipeline or search that holds one.
    X : pandas, polars or Dask table
        The messages. Those that lack a group are left out, with a warning.
    by : str, optional
        A column of groups, or of times: datetimes, ISO 8601 text or seconds since 1970. By default
        there is one group, ``"all"``.
    freq : {"hour", "day", "week", "month", "quarter", "year"}, optional
        The period for a column of times. By default, the shortest that gives about 60 or fewer.
    covariates : str or list of str, optional
        As for :func:`topic_effects`, with `by` among them or else added. The result is then the
        regression's mean share if every message had that value of `by`: groups adjusted for the
        others or, with ``"bs(date, df=5)"``, a smooth curve at 50 points.
    cluster, weights, level
        As for :func:`topic_effects`.

    Returns
    -------
    shares : table
        One row for each topic and group: ``topic``, ``name``, ``group`` (a period's start),
        ``estimate``, ``low``, ``high``, ``std_error``, ``df``, and the group's ``n_messages`` and
        ``n_clusters``. A group with one cluster has infinite ends.

    Examples
    --------
    >>> import pandas as pd
    >>> from skthread import ThreadTopicModel
    >>> from skthread.datasets import make_threads
    >>> forum = make_threads(150, n_topics=2, random_state=0)
    >>> comments = pd.DataFrame(forum.table).assign(board=forum.threads % 3)
    >>> model = ThreadTopicModel(2, random_state=0).fit(comments)
    >>> shares = topic_shares(model, comments, by="board")
    >>> shares.groupby("group").estimate.sum().round(6).tolist()
    [1.0, 1.0, 1.0]
    """
    check_level(level)
    model, X = locate(model, X)
    if by is None and not (freq is None and covariates is None):
        raise ValueError("freq= and covariates= need a column to go by: name it with by=.")
    period, header = None if freq is None else period_named(freq), header_of(X)
    names = [] if by is None else [get_column(header, by, "by").name]
    if covariates is None:
        blocks = Blocks.read(model, X, names, cluster, weights)
        columns = shares_by_group(blocks, *names, period=period, level=level)
    elif period is None:
        formula, read = parse(covariates, header, also=names[0])
        blocks = Blocks.read(model, X, read, cluster, weights)
        design = Design.learn(formula, read, blocks)
        shown, contrasts = design.margins(names[0])
        columns = _columns(shown, *regress(blocks, design, contrasts), level)
    else:
        raise ValueError("With covariates=, time is not cut into periods. Leave out freq=.")
    return table_like(X, by_topic(model, columns))


def shares_by_group(
    blocks: Blocks, name: Any = None, *, period: str | None = None, level: float = 0.95
) -> dict[str, Any]:
    """The columns of `topic_shares`, by group and topic."""
    groups = Groups.learn(blocks, name, period)
    return _columns(groups.shown, *_group_means(blocks, groups), level)


def _columns(
    groups: Any, estimates: Estimates, sizes: dict[str, np.ndarray], level: float
) -> dict[str, Any]:
    columns = {"group": groups, **estimates.columns(level), **sizes}
    # No true share lies outside 0 to 1. An estimate may, and must stay inside its interval.
    possible = np.minimum(estimates.estimate, 0), np.maximum(estimates.estimate, 1)
    for end in ("low", "high"):
        columns[end] = np.where(np.isinf(columns[end]), columns[end], columns[end].clip(*possible))
    return columns


@dataclass(frozen=True)
class Groups:
    """The `values` of the column `name`, or the starts of its periods."""

    name: Any
    period: str | None
    values: list[Any]

    @classmethod
    def learn(cls, blocks: Blocks, name: Any, period: str | None) -> Self:
        """Those that the blocks have, in order."""
        if name is None:
            return cls(None, None, ["all"])
        ends = nw.concat(blocks.map(_ends, name)).get_column(name)
        if period is None and looks_like_times(ends):
            period = period_for(np.ptp(local_seconds(ends)))
        found = [x for values in blocks.map(cls(name, period, [])._distinct) for x in values]
        values = Labels.read(found, len(found), "by").values
        warn_of_dates(ends, values)
        return cls(name, period, list(values) if period else in_declared_order(ends, values))

    @property
    def shown(self) -> Any:
        """The groups as the result names them."""
        if self.period:
            return as_datetimes(self.values)
        is_mixed = len({isinstance(value, str) for value in self.values}) > 1
        return list(map(str, self.values)) if is_mixed else self.values

    def codes(self, block: Block) -> np.ndarray:
        """Each message's place among the values."""
        if self.name is None:
            return np.zeros_like(block.cluster)
        return self._labels(block).among(self.values).codes

    def _distinct(self, block: Block) -> Any:
        return self._labels(block).values

    def _labels(self, block: Block) -> Labels:
        column = block.table.get_column(self.name)
        if self.period is None:
            return labels_of(column)
        return Labels.read(period_starts(local_seconds(column), self.period), len(column), "by")


def _ends(block: Block, name: Any) -> nw.DataFrame[Any]:
    table = block.table.select(nw.col(name))
    if not looks_like_times(column := table.get_column(name)):
        return table.head(1)
    seconds = local_seconds(column)
    return table[[int(seconds.argmin()), int(seconds.argmax())]]


def _group_means(blocks: Blocks, groups: Groups) -> tuple[Estimates, dict[str, np.ndarray]]:
    """What `regress` gives for an indicator of each group, in time that ignores their number."""
    totals, n_messages = blocks.sum(_group_totals, groups)
    mass = totals.sum(axis=1)
    means = ratio(totals, mass[:, None])
    squares, loads, n_clusters = blocks.sum(_error_sums, groups, means, mass)
    jackknife = ratio(squares, ratio(n_clusters, n_clusters - 1, 0)[:, None], np.inf)
    estimates = Estimates.of_shares(means, jackknife, loads, means)
    return estimates, {"n_messages": n_messages, "n_clusters": n_clusters}


def _group_totals(block: Block, groups: Groups) -> tuple[np.ndarray, np.ndarray]:
    group, n_groups = groups.codes(block), len(groups.values)
    totals = sum_by(group, block.weights[:, None] * block.subjects, n_groups)
    return totals, np.bincount(group, minlength=n_groups)


def _error_sums(
    block: Block, groups: Groups, means: np.ndarray, mass: np.ndarray
) -> tuple[np.ndarray, ...]:
    group, n_groups = groups.codes(block), len(mass)
    residuals = block.residuals(np.nan_to_num(means)[group])
    keys, cell = np.unique(block.cluster * n_groups + group, return_inverse=True)
    owner, own = keys % n_groups, np.bincount(cell, block.mass)
    shifts = ratio(sum_by(cell, residuals), (mass[owner] - own)[:, None], np.inf)
    loads = load_terms(ratio(own, mass[owner], 0), np.bincount(cell, block.noise))
    n_clusters = np.bincount(owner, minlength=n_groups)
    return sum_by(owner, shifts**2, n_groups), sum_by(owner, loads, n_groups), n_clusters
