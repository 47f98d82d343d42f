"""The displays of skthread.inspection's tables, and what holds for every figure."""

import warnings
from datetime import datetime

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from forums import KnownTopics, fit, random_topics
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot as plt
from matplotlib.dates import date2num
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose
from planted import knowing, plant

from skthread import Effect, compare_fits, inspection, plot
from skthread.datasets import make_threads
from skthread.plot._lettering import _family_with, width_of, wrapped

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("ignore::skthread.SmallSampleWarning")
FORUM = plant(30, leads=0.6)
TABLE = FORUM.table.assign(
    board=FORUM.table.thread_id % 6,
    date=pd.Timestamp("2020-01-01") + pd.to_timedelta(FORUM.table.thread_id * 12, "D"),
)
LONG = r"_a very long name that costs $5^ or \frac{$6, and then goes on and on"


@pytest.fixture(scope="module")
def model():
    return knowing(FORUM)


@pytest.fixture(scope="module")
def fits():
    forums = {name: make_threads(80, follows=name, random_state=0) for name in ("thread", "parent")}
    return {name: fit(forum, KnownTopics(forum.topics)) for name, forum in forums.items()}


def drawn(ax):
    """Each dot's estimate with the ends of the line before it, from the top down."""
    marks = [line for line in ax.lines[1:] if len(line.get_xdata())]
    dots = [line.get_xdata()[0] for line in marks if line.get_marker() == "o"]
    return np.column_stack([dots, [x.get_xdata() for x in marks if x.get_marker() == "None"]])


def words_in(display):
    texts = [text.get_text() for text in display.figure_.findobj(Text)]
    return ["".join(text.split()) for text in texts]


def results(n_topics, n_items, name):
    """A table with the columns of any result."""
    topic, item = np.indices((n_topics, n_items)).reshape(2, -1)
    estimate, names = np.random.default_rng(0).random(len(topic)), [f"{name} {k}" for k in topic]
    columns = {"topic": topic, "name": names, "parent_topic": topic, "parent_name": names}
    columns |= {"group": [f"{name} {k}" for k in item], "term": item, "reply_topic": item}
    numbers = {"estimate": estimate, "low": estimate - 0.1, "high": estimate + 0.1}
    return pd.DataFrame(columns | numbers).assign(
        n_messages=item + 1, q_value=estimate, unit="thread"
    )


def crowded_displays(name, n=200):
    rng = np.random.default_rng(0)
    counts = {
        f"{name} {k}": dict.fromkeys("ABC", Effect(x, x - 1, x + 1))
        for k, x in enumerate(rng.uniform(1, 9, n))
    }
    mixes = rng.dirichlet([0.02] * n, (2, 30))
    names = [f"{name} {k}" for k in range(n)]
    yield plot.TopicSharesDisplay(results(n, 3, name)).plot()
    yield plot.TopicSharesDisplay(results(n, n, name)).plot()
    yield plot.TopicEffectsDisplay(results(n, 7, name)).plot()
    yield plot.TopicTrendsDisplay(results(n, 9, name).assign(group=lambda x: x.term)).plot()
    yield plot.TopicTransitionsDisplay(results(n, n, name)).plot()
    yield plot.PseudoCountDisplay(counts).plot()
    yield plot.ThreadDisplay(range(-1, 29), *mixes, lengths=[1] * 30, names=names).plot()
    forum = make_threads(20, random_state=0)
    many = fit(forum, KnownTopics(random_topics(n, len(forum.vocabulary))), alpha={"parent": 1})
    yield plot.TopWordsDisplay.from_estimator(many, names=names, vocabulary=forum.vocabulary)


def test_crowds_stay_on_a_page_with_their_names_whole_and_say_what_is_left_out():
    for display in crowded_displays(LONG):
        figure, words = display.figure_, words_in(display)
        figure.draw_without_rendering()
        width, height = figure.get_size_inches()
        assert (width <= 10.5, height <= 11.01) == (True, True)
        box = figure.get_tightbbox()
        assert min(box.x0, box.y0, width - box.x1, height - box.y1) > -0.05
        assert any("".join(LONG.split()) in word for word in words)
        assert any("of200" in word or "other" in word for word in words)


@settings(derandomize=True, max_examples=100)
@given(st.text("ab ,-語\n", max_size=60), st.integers(8, 30))
def test_property_wrapping_loses_nothing(text, width):
    lines = wrapped(text, width).split("\n")
    assert "".join("".join(lines).split()) == "".join(text.split())
    assert max(map(width_of, lines)) <= width


def test_cjk_is_drawn_where_a_font_has_it():
    if _family_with("語") is None:
        pytest.skip("No installed font has CJK characters.")
    display = plot.TopicSharesDisplay(results(2, 2, "日本語 한국어")).plot()
    with warnings.catch_warnings(action="error"):  # matplotlib warns of each glyph that it lacks
        display.figure_.canvas.draw()


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_shares_are_drawn_at_their_numbers(model, convert):
    numbers, shares = ["estimate", "low", "high"], inspection.topic_shares(model, TABLE, "thread")
    display = plot.TopicSharesDisplay.from_estimator(model, convert(TABLE), "thread", topics=[3, 1])
    assert_allclose(drawn(display.ax_), shares.set_index("topic").loc[[3, 1], numbers])
    assert [x.get_text() for x in display.ax_.get_legend().texts] == ["False", "True"]
    many = plot.TopicSharesDisplay.from_estimator(model, convert(TABLE), "board")
    shares = inspection.topic_shares(model, TABLE, "board")
    for panel, topic in zip(many.axes_, many.topics_, strict=True):
        assert_allclose(drawn(panel)[:, 0], shares.estimate[shares.topic == topic])


def test_effects_are_sorted_and_only_clear_ones_have_colour(model):
    display = plot.TopicEffectsDisplay.from_estimator(model, TABLE, "message + C(thread)")
    assert [panel.get_title() for panel in display.axes_] == ["message", "C(thread) = 1"]
    effects = display.effects.query("term == 'message'").sort_values("estimate", ascending=False)
    assert_allclose(drawn(display.axes_[0]), effects[["estimate", "low", "high"]])
    colours = [x.get_color() for x in display.axes_[0].lines if x.get_marker() == "o"]
    assert [colour != "#999999" for colour in colours] == (effects.q_value < 0.05).tolist()


def test_only_the_slope_of_a_date_is_per_year(model):
    formula = "message * date + I(date ** 2)"
    display = plot.TopicEffectsDisplay.from_estimator(model, TABLE, formula)
    titles = {" ".join(panel.get_title().split()) for panel in display.axes_}
    assert titles == {"message", "date, per year", "I(date ** 2)", "message:date, per year"}


def test_a_trend_follows_its_periods_even_with_no_bounds(model):
    name = model.topic_names_[2]
    display = plot.TopicTrendsDisplay.from_estimator(model, TABLE, "date", "quarter", topics=name)
    shares, (line,) = display.shares.query("topic == 2"), display.ax_.lines
    assert list(line.get_xdata()) == shares.group.tolist()
    assert_allclose(line.get_ydata(), shares.estimate)
    assert np.isfinite(display.ax_.collections[0].get_paths()[0].vertices).all()
    display = plot.TopicTrendsDisplay.from_estimator(model, TABLE, "date", "week", topics=name)
    shares, (band, hollow) = display.shares.query("topic == 2"), display.ax_.collections
    assert_allclose(hollow.get_offsets(), np.c_[date2num(shares.group), shares.estimate])
    assert not band.get_paths()
    assert np.isnan(display.ax_.lines[0].get_ydata()).all()


def test_a_trend_breaks_at_empty_periods_and_leaves_unbounded_ones_apart():
    months = [datetime(2020, month, 1) for month in (1, 2, 4, 5, 6, 8, 11, 12)]
    estimate = np.array([0.1, 0.2, 0.3, 0.2, 0.25, 0.1, 1.07, -0.43])
    reach = np.array([0.05, 0.05, 0.05, 0.05, np.inf, 0.05, np.inf, np.inf])
    shares = pd.DataFrame({"topic": 0, "name": "a", "group": months, "n_messages": range(8)})
    shares = shares.assign(estimate=estimate, low=estimate - reach, high=estimate + reach)
    ax = plot.TopicTrendsDisplay(shares).plot().ax_
    y = ax.lines[0].get_ydata()
    assert y[:-1][np.isfinite(np.diff(y))].tolist() == [0.1, 0.3]  # where each segment starts
    assert_allclose(ax.get_ylim(), [-0.014, 0.364])
    _, bar, _, *hollow = ax.collections
    assert_allclose(bar.get_segments()[0][:, 1], [0.05, 0.15])
    assert_allclose([each.get_offsets()[0, 1] for each in hollow], [-0.014, 0.25, 0.364])


def test_a_curve_is_whole_however_its_dates_are_spaced(model):
    display = plot.TopicTrendsDisplay.from_estimator(
        model, TABLE, "date", covariates="date", topics=0
    )
    assert_allclose(display.ax_.lines[0].get_ydata(), display.shares.query("topic == 0").estimate)


@pytest.mark.parametrize("library", [pd, pl])
def test_tables_are_drawn_as_before_after_a_trip_through_csv(model, library, tmp_path):
    def reread(table):
        (table.to_csv if library is pd else table.write_csv)(tmp_path / "table.csv")
        return library.read_csv(tmp_path / "table.csv")

    table = TABLE if library is pd else pl.from_pandas(TABLE)
    shares = inspection.topic_shares(model, table, "date", "quarter")
    (line,) = plot.TopicTrendsDisplay(reread(shares)).plot(topics=0).ax_.lines
    assert list(line.get_xdata()) == [datetime(2020, month, 1) for month in (1, 4, 7, 10)]
    assert_allclose(line.get_ydata(), shares["estimate"][:4])
    effects = reread(inspection.topic_effects(model, table, "date + message"))
    titles = [panel.get_title() for panel in plot.TopicEffectsDisplay(effects).plot().axes_]
    assert titles == ["date, per year", "message"]


def test_the_matrix_has_a_row_for_each_parent(model):
    display = plot.TopicTransitionsDisplay.from_estimator(model, TABLE, topics=np.array([5, 4]))
    estimates = display.transitions.estimate.to_numpy().reshape(6, 6)
    assert_allclose(display.image_.get_array(), estimates[np.ix_([5, 4], [5, 4])])


def test_a_scan_takes_the_place_of_given_axes():
    scan = {"n_topics": [40, 5, 10], "score": [3, 1, 2], "coherence": 0.1, "stability": 0.5}
    ax = Figure().subplots(2)[0]
    table = pd.DataFrame(scan).assign(recommended=[False, False, True])
    curve, ring = plot.TopicScanDisplay(table).plot(ax).axes_[0].lines
    assert (curve.get_ydata().tolist(), ring.get_xydata().tolist()) == ([1, 2, 3], [[10, 2]])
    assert not plt.get_fignums()


def test_top_words_have_the_models_names_and_sizes(model):
    display = plot.TopWordsDisplay.from_estimator(model.rename_topics({1: "bikes"}))
    assert display.names[1] == "bikes"
    assert_allclose(display.sizes, inspection.topic_shares(model, TABLE).estimate, atol=0.06)


def test_parent_shares_are_the_fits(fits):
    display, last = plot.ParentShareDisplay.from_estimator(fits), fits["parent"]
    net = last.net_parent_share_
    expected = [[last.parent_share_, *last.parent_share_ci_], [net.estimate, net.low, net.high]]
    assert_allclose(drawn(display.ax_)[[1, 3]], expected)


@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_the_table_of_fits_agrees_with_each_pair(fits, backend):
    table = compare_fits(fits, backend=backend)
    assert {"edge_effect", "parent_share", "parent"} <= set(table["quantity"])
    for row in pd.DataFrame({name: list(table[name]) for name in table.columns})[1::2].itertuples():
        pair = compare_fits(fits["parent"], fits["thread"], row.quantity)
        found = row.difference, row.difference_low, row.difference_high
        assert_allclose(found, [pair.estimate, pair.low, pair.high])
    one = compare_fits(list(fits.values()), quantity="parent", backend=backend)
    assert (one["fit"][1], one["low"][1]) == ("fit 2", fits["parent"].alpha_ci_["parent"][0])
    frame = fits["parent"].summary().to_frame(backend, fit="dyads")
    assert (frame.columns[0], set(frame["fit"])) == ("fit", {"dyads"})


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m, f: plot.TopicSharesDisplay(TABLE).plot(), ValueError, "what topic_shares"),
        (lambda m, f: plot.TopicEffectsDisplay(results(0, 0, "")).plot(), ValueError, "0 rows"),
        (lambda m, f: plot.TopicTrendsDisplay.from_estimator(m, TABLE, None), ValueError, "times"),
        (
            lambda m, f: plot.TopicSharesDisplay(results(2, 2, "")).plot(topics="x"),
            ValueError,
            "0 to 1",
        ),
        (lambda m, f: compare_fits(f, "rho"), TypeError, "quantity="),
        (lambda m, f: compare_fits(f["parent"]), TypeError, "two fits"),
        (lambda m, f: compare_fits(f, quantity="rho"), ValueError, "must be one of"),
        (lambda m, f: compare_fits([m, m]), ValueError, "calibrated"),
    ],
)
def test_bad_input_is_refused_before_a_figure_is_made(model, fits, call, error, message):
    with pytest.raises(error, match=message):
        call(model, fits)
    assert not plt.get_fignums()
