"""The report, and the order in which its parts are gathered."""

import html
import os
from numbers import Integral
from pathlib import Path
from typing import Any

from sklearn.utils import check_scalar

from skthread._summary.report import Census
from skthread._summary.summary import counted
from skthread._table import ThreadTopicModel
from skthread._table.columns import Rows, get_column
from skthread._table.state import read_messages
from skthread.inspection._report import estimates, page, sample, topics
from skthread.inspection._tables import locate


class TopicReport:
    """A page on a model's topics, threads and calibration, which opens offline in any browser.

    It shows in a notebook, and :meth:`write_html` saves it as one file. Its numbers are those of
    :func:`topic_table`, :func:`topic_shares`, :func:`topic_transitions` and
    :func:`topic_stability`. It needs the `report` extra.

    Parameters
    ----------
    model : ThreadTopicModel
        A fitted model, or a pipeline or search that holds one.
    X : pandas or polars table
        The messages, in whole threads.
    by : str or list of str, optional
        Columns of groups or of times, by which to show each topic's share. By default, the
        model's `community` and `time`, or else any columns ``community`` and ``timestamp``.
        ``[]`` shows none.
    freq : {"hour", "day", "week", "month", "quarter", "year"}, optional
        The period for columns of times. By default, one that is long enough to hold some threads.
    n_messages : int, default=2000
        The most messages that the page may hold: each topic's best in their threads, then random
        threads. With 0 it holds none, only words, group labels and statistics. It never holds ids.
    author : str, optional
        A column of authors, to show beside the messages. By default none is shown.
    stability : "auto", bool or table, default="auto"
        Whether to run :func:`topic_stability`, which takes as long as about three fits, or a
        result of it to show. "auto" runs it on a training table of up to 20,000 messages, unless
        the model has an encoder.
    title : str, default="Topic report"
        The page's heading.
    random_state : int, RandomState instance or None, default=0
        Draws the random threads, and the refits for `stability`.

    Examples
    --------
    >>> import pandas as pd
    >>> from skthread import ThreadTopicModel
    >>> from skthread.datasets import make_threads
    >>> comments = pd.DataFrame(make_threads(60, n_topics=2, random_state=0).table)
    >>> model = ThreadTopicModel(2, random_state=0).fit(comments)
    >>> report = TopicReport(model, comments, n_messages=100, stability=False)
    >>> report
    <TopicReport of 2 topics, with 100 messages. Save it with write_html(path).>
    >>> report.write_html("report.html")
    """

    def __init__(
        self,
        model: Any,
        X: Any,
        by: str | list[str] | None = None,
        *,
        freq: str | None = None,
        n_messages: int = 2000,
        author: str | None = None,
        stability: Any = "auto",
        title: str = "Topic report",
        random_state: Any = 0,
    ) -> None:
        page.require_extra()
        check_scalar(n_messages, "n_messages", Integral, min_val=0)
        model, X = locate(model, X)
        rows = Rows(X)
        authors = None if author is None else get_column(rows.main, author, "author")
        columns = estimates.find_columns(model, rows.main, by, freq)
        stable = estimates.stability_of(model, rows.main, stability, random_state)
        messages = read_messages(model, rows)
        data = estimates.estimate(model, messages, rows.main, columns)
        data |= sample.draw(model, messages, n_messages, authors, random_state)
        shares = [share or 0 for share, _, _ in data["shares"]]
        self._content = {
            "title": str(title),
            "summary": model.summary(),
            "removed": _removed(model),
            "trained_on": model.smoother_.report_.census,
            "by_size": sorted(range(len(shares)), key=lambda topic: -shares[topic]),
            "census": Census.of(messages),
            "data": {"topics": topics.describe(model, messages), "stability": stable, **data},
        }

    def html(self) -> str:
        """The whole page."""
        return page.render(self._content)

    def write_html(self, path: str | os.PathLike[str]) -> None:
        """Save the page as one file, which needs nothing else."""
        Path(path).expanduser().write_bytes(self.html().encode())

    def _repr_html_(self) -> str:
        # The sandbox gives the page an origin of its own, from which the notebook is out of reach.
        return (
            '<iframe sandbox="allow-scripts" title="Topic report" '
            'style="width: 100%; height: 720px; border: 1px solid #8886; border-radius: 6px" '
            f'srcdoc="{html.escape(self.html())}"></iframe>'
        )

    def __repr__(self) -> str:
        data: Any = self._content["data"]
        return (
            f"<TopicReport of {counted(len(data['topics']), 'topic')}, with "
            f"{counted(len(data['messages']), 'message')}. Save it with write_html(path).>"
        )


def _removed(model: ThreadTopicModel) -> str:
    """What is taken out of every text. The summary says how much boilerplate went."""
    parts = {
        "quotes and markup": model.strip_quotes,
        "passages copied from the message answered": model.copied_run is not None,
        "boilerplate": model.strip_boilerplate,
    }
    removed = ", ".join(name for name, is_on in parts.items() if is_on) or "nothing"
    return (
        f"Removed before counting: {removed}. The model counts {len(model.vocabulary_):,} "
        "distinct words, and passes over all others, such as stop words and rare ones."
    )
