import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot as plt
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from skthread import Effect, GibbsLDA, ThreadSmoothingTransformer, ThreadTopicModel, reply_links
from skthread.datasets import make_threads
from skthread.plot import (
    EffectsDisplay,
    GainByLengthDisplay,
    PseudoCountDisplay,
    ThreadDisplay,
    TopWordsDisplay,
)

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("ignore::skthread.SmallSampleWarning")
FORUM = make_threads(60, n_topics=3, random_state=0)
TABLE = pd.DataFrame(FORUM.table).assign(site=np.where(FORUM.threads % 2, "odd", "even"))
ODD_TEXT = r"_costs $5^ or \frac{$6"


@pytest.fixture(scope="module")
def model():
    return ThreadTopicModel(3, community="site", random_state=0).fit(TABLE)


@pytest.fixture(scope="module")
def fixed():
    return smoother(alpha={"parent": 4}).fit(FORUM.counts, parents=FORUM.links)


def smoother(**parameters):
    return ThreadSmoothingTransformer(GibbsLDA(3, max_iter=30), random_state=0, **parameters)


def written(display):
    display.figure_.canvas.draw()
    return [text.get_text() for text in display.figure_.findobj(Text) if text.get_visible()]


def marks(display, marker):
    return [line for line in display.ax_.lines if line.get_marker() == marker]


def spans(display):
    """The intervals drawn, from the top down. The first line is the one at zero."""
    return [tuple(line.get_xdata()) for line in marks(display, "None")[1:]]


def random_thread(parents, n_topics=4, **extra):
    before, after = np.random.default_rng(0).dirichlet([0.2] * n_topics, (2, len(parents)))
    return ThreadDisplay(parents, before, after, lengths=np.ones(len(parents)), **extra)


def test_effects_and_gains_are_drawn_where_the_model_puts_them(model):
    fit = model.smoother_
    for kind, effects in [
        (EffectsDisplay, [fit.completion_, fit.context_effect_, fit.edge_effect_]),
        (GainByLengthDisplay, fit.completion_by_length_.values()),
    ]:
        display = kind.from_estimator(model)
        assert [dot.get_xdata()[0] for dot in marks(display, "o")] == [e.estimate for e in effects]
        assert spans(display) == [(e.low, e.high) for e in effects]


def test_several_fits_are_grouped_by_quantity(model, fixed):
    display = PseudoCountDisplay.from_estimator({"a": model, "b": fixed}, communities=["odd"])
    labels = [label.get_text() for label in display.ax_.get_yticklabels()]
    assert labels[:5] == ["Parent", "a: (all communities)", "a: odd", "b", "Thread"]
    fit = model.smoother_
    counts = [fit.alpha_["parent"], fit.alpha_by_community_["odd"]["parent"], 4]
    assert [dot.get_xdata()[0] for dot in marks(display, "o")[:3]] == counts
    assert [*PseudoCountDisplay.from_estimator(model, communities=False).estimates] == [""]


def test_unbounded_intervals_run_to_the_edge_and_end_in_arrows():
    effects = {"both": Effect(0.1, -np.inf, np.inf), "one": Effect(0.2, 0.1, np.inf)}
    display = EffectsDisplay({"": effects}).plot()
    left, right = display.ax_.get_xlim()
    assert spans(display) == [(left, right), (0.1, right)]
    assert (len(marks(display, "<")), len(marks(display, ">"))) == (1, 2)


def test_what_pairs_cannot_identify_gets_words_and_no_dot():
    pairs = make_threads(80, thread_size=2, n_topics=3, random_state=0)
    fit = smoother().fit(pairs.counts, parents=pairs.links)
    for kind in (EffectsDisplay, PseudoCountDisplay):  # the edge effect; the thread's count
        display = kind.from_estimator(fit)
        assert written(display).count("not identified") == 1
        assert len(marks(display, "o")) == 2


def test_an_interval_at_the_top_of_the_search_has_no_upper_bound(model, monkeypatch):
    monkeypatch.setitem(model.smoother_.alpha_ci_, "parent", (0.0, 1000.0))
    display = PseudoCountDisplay.from_estimator(model, communities=False)
    assert display.estimates[""]["Parent"].high == np.inf


def test_fixed_counts_are_hollow_and_have_no_interval(fixed):
    display = PseudoCountDisplay.from_estimator(fixed)
    assert spans(display) == []
    assert {dot.get_markerfacecolor() for dot in marks(display, "o")} == {"white"}


def test_top_words_are_those_of_the_output_and_share_a_scale(model):
    display = TopWordsDisplay.from_estimator(model, n_words=4, topics=[2, 0], names=[*"abc"])
    assert display.words.tolist() == model.top_words(4)[[2, 0]].tolist()
    assert display.names == ["c", "a"]
    largest = -np.sort(-model.components_[[2, 0]])[:, :4].ravel()
    widths = np.array([bar.get_width() for bar in display.bars_])
    np.testing.assert_allclose(widths / widths[0], largest / largest[0])


def test_a_pipeline_lends_its_words_and_texts():
    pipeline = make_pipeline(CountVectorizer(), smoother(alpha={"parent": 4}), LogisticRegression())
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline.fit(FORUM.texts, FORUM.threads % 2, parents=FORUM.links)
        mixes = pipeline[:-1].transform(FORUM.texts, parents=FORUM.links)
    words = pipeline[0].get_feature_names_out()[pipeline[1].components_.argmax(axis=1)]
    assert TopWordsDisplay.from_estimator(pipeline).words[:, 0].tolist() == words.tolist()
    display = ThreadDisplay.from_estimator(pipeline, FORUM.texts, parents=FORUM.links, row=0)
    rows = np.flatnonzero(FORUM.threads == 0)
    assert display.texts == FORUM.texts[: len(rows)]
    np.testing.assert_allclose(display.after, mixes[rows])


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_a_refined_thread_is_shown_alone_and_as_transformed(model, convert):
    table = TABLE.sample(frac=1, random_state=0)
    threads = FORUM.threads[table.index]
    rows = threads == threads[7]
    display = ThreadDisplay.from_estimator(model, convert(table), row=7)
    np.testing.assert_allclose(display.after, model.transform(table)[rows])
    alone = [
        model.transform(table.iloc[[row]].assign(parent_id=-1))[0] for row in rows.nonzero()[0]
    ]
    np.testing.assert_allclose(display.before, alone)


@pytest.mark.parametrize("convert", [lambda X: X, lambda X: X.tocoo(), lambda X: X.toarray()])
def test_a_thread_of_counts_follows_the_formula(fixed, convert):
    display = ThreadDisplay.from_estimator(fixed, convert(FORUM.counts), parents=FORUM.links, row=0)
    for row, parent in list(enumerate(display.parents))[1:]:
        n = FORUM.counts[[row]].sum()
        expected = (n * display.before[row] + 4 * display.before[parent]) / (n + 4)
        np.testing.assert_allclose(display.after[row], expected, atol=1e-6)
        assert display.lengths[row] == n


def test_a_thread_without_its_post_is_drawn_as_several_trees(fixed):
    links = reply_links([2, 3, 4], [1, 1, 2])
    display = ThreadDisplay.from_estimator(fixed, FORUM.counts[:3], parents=links)
    assert display.shown_.tolist() == [0, 2, 1]


def test_bars_show_every_share_of_many_topics():
    display = random_thread([-1, 0, 0, 1], n_topics=40).plot()
    widths = np.array([[bar.get_width() for bar in bars] for bars in display.ax_.containers])
    for drawn, mixes in zip(np.split(widths, 2), (display.before, display.after), strict=True):
        shares = (drawn / widths[:10, 0].sum()).T
        np.testing.assert_allclose(shares[:, :9], mixes[np.ix_([0, 1, 3, 2], display.topics_)])
        np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert "31 other topics" in written(display)


@pytest.mark.parametrize("parents", [np.arange(-1, 49_999), np.r_[-1, np.zeros(49_999, int)]])
def test_a_huge_thread_is_shown_in_part_and_says_so(parents):
    display = random_thread(parents).plot(around=1000, max_messages=10)
    assert display.shown_.tolist() == list(range(995, 1005))
    assert "996\N{EN DASH}1,005 of 50,000 messages" in written(display)
    assert len(display.ax_.lines[0].get_xdata()) < 100


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.integers(0, 99), max_size=12), st.integers(0, 99), st.integers(1, 14))
def test_property_each_reply_in_view_is_linked_to_its_parent(choices, around, n_shown):
    parents = [-1, *(choice % row for row, choice in enumerate(choices, start=1))]
    around %= len(parents)
    display = random_thread(parents).plot(Figure().subplots(), around=around, max_messages=n_shown)
    links, dots = (line.get_xydata() for line in display.ax_.lines)
    at = dict(zip(display.shown_.tolist(), map(tuple, dots), strict=True))
    drawn = {(tuple(start), tuple(end)) for start, _, end, _ in links.reshape(-1, 4, 2)}
    within = {link for link in drawn if link[0][1] >= 0 and link[1][1] < len(at)}
    assert around in at
    assert within == {(at[parents[row]], at[row]) for row in at if parents[row] in at}
    assert all(start[0] < end[0] and start[1] < end[1] for start, end in within)


def test_users_text_stays_text():
    names = [ODD_TEXT, "b", "c", "d"]
    displays = {
        EffectsDisplay({ODD_TEXT: {"gain": Effect(1)}, "b": {"gain": Effect(1)}}): 1,
        TopWordsDisplay([[ODD_TEXT]], [[1]], names=[r"$\x$"]): 1,
        random_thread([-1, 0], texts=[ODD_TEXT, "a\n\0b"], names=names): 2,
    }
    for display, n_whole in displays.items():
        assert written(display.plot()).count(ODD_TEXT) == n_whole  # as mathtext, drawing would fail
    assert "a b" in written(display)


def test_displays_draw_on_given_axes(model):
    kinds = [
        EffectsDisplay,
        GainByLengthDisplay,
        PseudoCountDisplay,
        TopWordsDisplay,
        ThreadDisplay,
    ]
    for kind, ax in zip(kinds, Figure().subplots(5), strict=True):
        display = kind.from_estimator(model, *[TABLE] * (kind is ThreadDisplay), ax=ax)
        assert (display.ax_, display.figure_) == (ax, ax.figure)
    assert not plt.get_fignums()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m, f: EffectsDisplay.from_estimator(f), ValueError, "without alpha="),
        (lambda m, f: EffectsDisplay.from_estimator({}), ValueError, "no fit"),
        (lambda m, f: EffectsDisplay.from_estimator(GibbsLDA()), TypeError, "got a GibbsLDA"),
        (lambda m, f: EffectsDisplay.from_estimator(smoother()), NotFittedError, "not fitted"),
        (lambda m, f: PseudoCountDisplay.from_estimator(m, communities="x"), ValueError, "'odd'"),
        (lambda m, f: TopWordsDisplay.from_estimator(f), ValueError, "vocabulary="),
        (lambda m, f: TopWordsDisplay.from_estimator(f, vocabulary=["a"]), ValueError, "columns"),
        (lambda m, f: TopWordsDisplay.from_estimator(m, topics=[3]), ValueError, "0 to 2"),
        (lambda m, f: TopWordsDisplay.from_estimator(m, names=["a"]), ValueError, "3 names"),
        (lambda m, f: ThreadDisplay.from_estimator(f, FORUM.counts), ValueError, "reply_links"),
        (lambda m, f: ThreadDisplay.from_estimator(m, TABLE, row=10**6), ValueError, "row"),
        (lambda m, f: ThreadDisplay.from_estimator(m, TABLE, parents=[]), TypeError, "parents"),
    ],
)
def test_bad_input_is_refused_before_a_figure_is_made(model, fixed, call, error, message):
    with pytest.raises(error, match=message):
        call(model, fixed)
    assert not plt.get_fignums()


def test_matplotlib_is_needed_only_to_draw():
    code = (
        "import sys; sys.modules['matplotlib'] = None; import skthread; "
        "skthread.plot.TopWordsDisplay([['a']], [[1]]).plot()"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "skthread[plot]" in result.stderr.splitlines()[-1]
