"""Shares and effects, against plain formulas, statsmodels and the planted truth."""

import cloudpickle
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from distributed import Client
from forums import match_topics
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from planted import N_TOPICS, TRUTH, bare_model, knowing, plant
from scipy import stats
from sklearn.decomposition import NMF, LatentDirichletAllocation
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from statsmodels.stats.multitest import multipletests

from skthread import ThreadSmoothingTransformer, ThreadTopicModel
from skthread.inspection import _blocks, _design, _unmixing, topic_effects, topic_shares
from skthread.inspection._unmixing import subjects_in_background


def with_covariates(forum):
    rng, thread = np.random.default_rng(0), forum.table.thread_id
    return forum.table.assign(
        board=np.array(["news", "arts", "tech"])[thread % 3],
        score=rng.poisson(3, len(thread)),
        author=rng.integers(25, size=len(thread)),
        date=pd.Timestamp("2020-01-01") + pd.to_timedelta(thread * 9 + thread.index % 5, "D"),
    )


PLAIN, CHATTY = plant(40), plant(40, background=0.4)
TABLE, CHATTY_TABLE = with_covariates(PLAIN), with_covariates(CHATTY)


@pytest.fixture(scope="module")
def model():
    return knowing(PLAIN)


@pytest.fixture(scope="module")
def chatty():
    return knowing(CHATTY)


def read(model, table):
    """The rows with words, their linear estimates by weighted least squares, and their lengths."""
    fitted, counts = model.smoother_.model_, model.vectorizer_.transform(table.text).toarray()
    lengths, frequencies = counts.sum(axis=1), fitted.shares @ fitted.topics
    scale = np.sqrt(frequencies + 30 / model.smoother_.report_.census.n_tokens)
    rates = counts[lengths > 0] / lengths[lengths > 0, None]
    mixes = np.linalg.lstsq((fitted.topics / scale).T, (rates / scale).T)[0].T
    mixes += np.outer(1 - mixes.sum(axis=1), fitted.shares)
    return table[lengths > 0], mixes[:, :N_TOPICS], lengths[lengths > 0]


@pytest.mark.parametrize("cluster", [None, "author"])
@pytest.mark.parametrize("formula", ["board * score + slope_null", "bs(slope_null, df=4) + score"])
def test_coefficients_and_clustered_errors_are_those_of_statsmodels(model, formula, cluster):
    rows, mixes, lengths = read(model, TABLE)
    found = topic_effects(model, TABLE, formula, cluster=cluster).query("topic == 2")
    errors = {"cov_type": "cluster-crv3", "cov_kwds": {"groups": rows[cluster or "thread_id"]}}
    fit = smf.wls(f"y ~ {formula}", rows.assign(y=mixes[:, 2]), weights=lengths / (lengths + 5))
    fit = fit.fit(**errors)
    order = np.argsort(found.estimate.to_numpy()), np.argsort(fit.params.to_numpy()[1:])
    assert_allclose(found.estimate.iloc[order[0]], fit.params[1:].iloc[order[1]], rtol=1e-6)
    assert_allclose(found.std_error.iloc[order[0]], fit.bse[1:].iloc[order[1]], rtol=1e-5)


@pytest.mark.parametrize("weights", ["precision", "message", "word", "thread"])
def test_with_a_background_the_errors_are_those_of_leaving_out_each_thread(chatty, weights):
    rows, subjects, n = read(chatty, CHATTY_TABLE)
    x = np.column_stack([np.ones(len(n)), rows.score, rows.thread])
    weight = {"message": n * 0 + 1.0, "word": n}.get(weights, n / (n + 5))
    if weights == "thread":
        weight = weight / pd.Series(weight).groupby(rows.thread_id.to_numpy()).transform("sum")
    left = x.T * np.asarray(weight)

    def solve(kept):
        return np.linalg.solve((left * subjects.sum(axis=1) * kept) @ x, (left * kept) @ subjects)

    threads = rows.thread_id.to_numpy()
    shifts = np.array([solve(threads != thread) - solve(1) for thread in set(threads)])
    errors = np.sqrt((shifts**2).mean(axis=0) * (len(shifts) - 1))
    found = topic_effects(chatty, CHATTY_TABLE, ["score", "thread"], weights=weights)
    assert_allclose(found.estimate, solve(1)[1:].T.ravel(), rtol=1e-5)
    assert_allclose(found.std_error, errors[1:].T.ravel(), rtol=1e-5)


def test_equal_threads_give_the_t_interval_of_their_means(model):
    table = TABLE[TABLE.text != ""].groupby("thread_id").head(3)
    table = table[table.groupby("thread_id").id.transform("size") == 3]
    table = table.assign(text=[" ".join((text.split() * 6)[:6]) for text in table.text])
    rows, mixes, _ = read(model, table)
    means = pd.DataFrame(mixes).groupby(rows.thread_id.to_numpy()).mean()
    low, high = stats.ttest_1samp(means, 0).confidence_interval(0.9)
    found = topic_shares(model, table, level=0.9)
    assert_allclose(found.low, low, atol=1e-7)
    assert (found.high > high).all()  # the side of the long tail


def test_planted_effects_are_recovered_and_a_change_of_background_is_none(chatty):
    table = plant(400, 1, background=0.4, repeats=0.3).table
    effects = topic_effects(chatty, table, list(TRUTH))
    truth = np.array(list(TRUTH.values())).T.ravel()
    assert (np.abs(effects.estimate - truth) < 3.3 * effects.std_error).all()
    assert ((effects.q_value < 0.01) == (truth != 0)).all()
    for _, term in effects.groupby("term"):
        assert_allclose(term.q_value, multipletests(term.p_value, method="fdr_bh")[1])
    assert ((effects.p_value < 0.05) == (effects.low * effects.high > 0)).all()


def test_subjects_words_in_a_fitted_background_are_credited_to_them():
    held = np.array([[0.1, 0, 0.05, 0, 0, 0.2]])
    chatter = np.append(held @ PLAIN.topics, np.full(20, (1 - held.sum()) / 20))
    topics = np.vstack([np.pad(PLAIN.topics, [(0, 0), (0, 20)]), chatter])
    assert_allclose(subjects_in_background(topics, topics / topics.mean(0), 6), held, atol=1e-9)


def test_a_fitted_background_leaves_absent_topics_nearer_zero_for_that(monkeypatch):
    forum = plant(60, 2, background=0.45, repeats=0.2)
    model = bare_model(forum.words, n_components=6, n_background=4, random_state=0).fit(forum.table)
    rng, topic = np.random.default_rng(0), 0.6 * forum.topics[4] + 0.4 * forum.topics[6]
    pure = forum.table.assign(
        text=[" ".join(rng.choice(forum.words, 20, p=topic)) for _ in forum.table.id]
    )
    credited = topic_shares(model, pure).estimate.clip(upper=0).sum()
    monkeypatch.setattr(_unmixing, "subjects_in_background", lambda *_: np.zeros((4, 6)))
    assert credited > topic_shares(model, pure).estimate.clip(upper=0).sum() / 2


def test_a_covariates_units_and_sign_change_no_finding(model):
    found = topic_effects(model, TABLE, "slope_null")
    for factor in (-1e-6, 1e9):
        scaled = topic_effects(model, TABLE.assign(x=(TABLE.slope_null + 1e5) * factor), "x")
        assert_allclose(np.sort(scaled[["low", "high"]] * factor), found[["low", "high"]], 1e-6)
        assert_allclose(scaled.p_value, found.p_value, 1e-6)


@pytest.mark.parametrize("term", ["rare_null", "thread", "slope_null"])
def test_an_interval_at_the_p_value_ends_at_zero(model, term):
    for topic, p_value in enumerate(topic_effects(model, TABLE, term).p_value):
        ends = topic_effects(model, TABLE, term, level=1 - p_value).loc[topic, ["low", "high"]]
        assert ends.abs().min() < 1e-7


def test_a_small_group_that_lacks_a_rare_topic_is_no_finding(model):
    rng, thread = np.random.default_rng(0), np.repeat(np.arange(300), 2)
    words = PLAIN.words[PLAIN.topics.argmax(axis=1)]
    texts = [f"{words[0 if t < 15 else rng.integers(1, 3)]} " * 30 for t in thread]
    table = pd.DataFrame({"id": range(600), "parent_id": None, "thread_id": thread, "text": texts})
    assert topic_effects(model, table.assign(late=thread >= 285), "late").p_value[0] > 0.2


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.integers(0, 2**16), st.sampled_from([None, "author"]), st.integers(30, 400))
def test_property_shares_are_the_effects_of_indicators_in_any_blocks(chatty, seed, cluster, size):
    groups = np.random.default_rng(seed).integers(3, size=len(CHATTY_TABLE))
    table = CHATTY_TABLE.assign(g=groups)
    effects = topic_effects(chatty, table, "0 + C(g)", cluster=cluster)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_blocks, "_BLOCK_ROWS", size)
        shuffled = table.sample(frac=1, random_state=seed)
        shares = topic_shares(chatty, shuffled, "g", cluster=cluster)
        again = topic_effects(chatty, shuffled, "0 + C(g)", cluster=cluster)
    assert_frame_equal(again, effects, rtol=1e-6)
    numbers = ["estimate", "low", "high", "std_error", "df"]
    effects["low"] = effects.low.clip(0)
    assert_allclose(shares[numbers], effects[numbers], atol=1e-3, rtol=0.01)
    assert_allclose(shares.groupby("group").estimate.sum(), 1)


def test_adjusted_shares_are_the_regressions_mean_predictions(model):
    rows, mixes, lengths = read(model, TABLE)
    fit = smf.wls("y ~ board * score", rows.assign(y=mixes[:, 1]), weights=lengths / (lengths + 5))
    for by in ("board", "score"):
        found = topic_shares(model, TABLE, by, covariates="board * score").query("topic == 1")
        means = [fit.fit().predict(rows.assign(**{by: value})).mean() for value in found.group]
        assert_allclose(found.estimate, means, rtol=1e-6)
    added = topic_shares(model, TABLE, "board", covariates=["score"])
    assert_frame_equal(added, topic_shares(model, TABLE, "board", covariates="score + board"))


def test_a_spline_gives_a_curve_from_the_first_date_to_the_last(model):
    curve = topic_shares(model, TABLE, "date", covariates="bs(date, df=4)").query("topic == 0")
    dates = TABLE.date[TABLE.text != ""]
    assert (len(curve), curve.group.min(), curve.group.max()) == (50, dates.min(), dates.max())
    assert np.abs(np.diff(curve.estimate, 2)).max() < 0.01


@pytest.mark.parametrize(("cluster", "n_parts"), [(None, 20), ("author", 3)])
def test_dask_gives_the_same_tables_and_counts_the_same_gaps(chatty, cluster, n_parts):
    table = CHATTY_TABLE.assign(score=CHATTY_TABLE.score.mask(CHATTY_TABLE.id < 4))
    lazy = dd.from_pandas(table.sample(frac=1, random_state=0, ignore_index=True), n_parts)
    options = {"cluster": cluster, "weights": "thread"}
    for call in (
        lambda X: topic_effects(chatty, X, "board + score + bs(date, df=4)", **options),
        lambda X: topic_shares(chatty, X, "score", **options),
    ):
        with pytest.warns(UserWarning, match="'score' in 3"):
            assert_frame_equal(call(lazy), call(table), rtol=1e-6)


def test_dask_workers_return_sums_and_never_texts(model, monkeypatch):
    lazy, gathered = dd.from_pandas(TABLE, 3), []
    with Client(n_workers=1, dashboard_address=None, host="127.0.0.1") as client:

        def gather(*args, **kwargs):
            gathered.append(Client.gather(client, *args, **kwargs))
            return gathered[-1]

        monkeypatch.setattr(client, "gather", gather)
        found = topic_shares(model, lazy, "date", "quarter"), topic_effects(model, lazy, "board")
    assert gathered
    assert b"recipe" not in cloudpickle.dumps(gathered)
    assert_frame_equal(found[0], topic_shares(model, TABLE, "date", "quarter"))
    assert_frame_equal(found[1], topic_effects(model, TABLE, "board"))


def test_a_design_learned_from_a_sample_has_every_level(model, monkeypatch):
    table = TABLE.assign(board=TABLE.board.mask(TABLE.id.isin([2, 200, 402]), "rare"))
    whole = topic_effects(model, table, "board + C(score) + date")
    monkeypatch.setattr(_design, "_SAMPLE_ROWS", 20)
    assert_frame_equal(topic_effects(model, table, "board + C(score) + date"), whole, rtol=1e-5)


def test_what_rests_on_one_thread_has_no_bounds_and_spoils_nothing_else(model):
    table = TABLE.assign(board=TABLE.board.mask(TABLE.thread_id == 7, "solo"))
    for found, column, name in [
        (topic_effects(model, table, ["board", "score"]), "term", "board[T.solo]"),
        (topic_shares(model, table, "board"), "group", "solo"),
    ]:
        assert np.isfinite(found.estimate).all()
        assert (np.isinf(found.high) == (found[column] == name)).all()
    assert np.isinf(topic_effects(model, TABLE.query("thread_id == 2"), "score").high).all()


def test_stateful_terms_keep_what_they_learned(model):
    found = topic_effects(model, TABLE, "scale(score) + C(board, contr.treatment('news'))")
    plain = topic_effects(model, TABLE, "score + board")
    spread = TABLE.score[TABLE.text != ""].std()
    assert_allclose(found.estimate[::3], plain.estimate[::3] * spread)
    assert_allclose(found.estimate[1::3], -plain.estimate[1::3])


def test_dates_are_years_in_any_form(model):
    seconds = (TABLE.date - pd.Timestamp(0)).dt.total_seconds()
    expected = topic_effects(model, TABLE.assign(date=seconds), "date").estimate * 365.25 * 86400
    for dates in (TABLE.date, TABLE.date.astype(str), TABLE.date.dt.date):
        assert_allclose(topic_effects(model, TABLE.assign(date=dates), "date").estimate, expected)


@pytest.mark.parametrize("freq", ["D", "W", "M", "Q", "Y", "h"])
def test_periods_are_those_of_the_columns_own_calendar(model, freq):
    table = TABLE.assign(date=TABLE.date.dt.tz_localize("Asia/Tokyo"))
    expected = topic_shares(
        model, TABLE.assign(p=TABLE.date.dt.to_period(freq).dt.start_time), "p", "h"
    )
    assert_frame_equal(topic_shares(model, table, "date", freq), expected)


def test_a_period_is_chosen_that_can_be_read(model):
    assert_frame_equal(
        topic_shares(model, TABLE, "date"), topic_shares(model, TABLE, "date", "week")
    )


def test_declared_categories_keep_their_order(model):
    order = ["tech", "unused", "news", "arts"]
    for table in (
        TABLE.assign(board=pd.Categorical(TABLE.board, order)),
        pl.from_pandas(TABLE).cast({"board": pl.Enum(order)}),
    ):
        assert list(topic_shares(model, table, "board")["group"][:3]) == ["tech", "news", "arts"]
        terms = topic_effects(model, table, "board")["term"]
        assert list(terms[:2]) == ["board[T.news]", "board[T.arts]"]


def test_polars_gives_the_same_tables(model):
    table = TABLE.rename(columns={"score": "up votes"})
    for call in (
        lambda X: topic_effects(model, X, "board * np.log1p(`up votes`) + date + thread"),
        lambda X: topic_effects(model, X, "Up Votes", cluster="author"),
        lambda X: topic_shares(model, X, "date", "month"),
        lambda X: topic_shares(model, X, "message"),
    ):
        assert_frame_equal(call(pl.from_pandas(table)).to_pandas(), call(table), check_dtype=False)


@pytest.mark.parametrize("convert", [pd.DataFrame, pd.DataFrame.convert_dtypes, pl.from_pandas])
def test_missing_covariates_are_counted_and_left_out(model, convert):
    table = TABLE.assign(
        board=TABLE.board.mask(TABLE.id <= 7), score=TABLE.score.mask(TABLE.id == 9)
    )
    table.loc[5, "slope_null"] = np.inf
    names = ["board", "score", "slope_null"]
    with pytest.warns(
        UserWarning, match=r"8 of \d+ .*'slope_null' in 1, 'board' in 7, 'score' in 1"
    ):
        found = topic_effects(model, convert(table), names)
    complete = table[(table.id > 7) & (table.id != 9)]
    assert_allclose(found["estimate"], topic_effects(model, complete, names).estimate)
    assert found["n_messages"][0] == (complete.text != "").sum()


def test_merged_shares_add_up_and_dropped_ones_rescale(model):
    shares = topic_shares(model, TABLE).estimate.to_numpy()
    merged = topic_shares(model.merge_topics([[0, 3]]).rename_topics({0: "both"}), TABLE)
    assert (merged.name[0], merged.estimate[0]) == ("both", pytest.approx(shares[0] + shares[3]))
    assert_allclose(
        topic_shares(model.drop_topics([0]), TABLE).estimate, shares[1:] / shares[1:].sum()
    )


def test_topics_that_are_alike_are_named_in_a_warning_until_merged():
    forum = plant(20, likeness=1.0)
    model = knowing(forum)
    with pytest.warns(UserWarning, match=r"topics \[0, 1\] hardly"):
        topic_shares(model, forum.table)
    assert (topic_shares(model.merge_topics([[0, 1]]), forum.table).std_error < 0.1).all()


@pytest.mark.parametrize("base", [NMF(6, init="nndsvda"), LatentDirichletAllocation(6, max_iter=3)])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_any_base_in_a_pipeline(base):
    smoother = ThreadSmoothingTransformer(base, alpha={"parent": 3}, random_state=0)
    pipeline = make_pipeline(ThreadTopicModel(smoother=smoother)).fit(TABLE)
    effects = topic_effects(pipeline, TABLE, "message")
    assert effects.estimate.sum() == pytest.approx(0, abs=1e-9)
    assert effects.p_value.min() < 0.05


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m: topic_effects(m, TABLE, "bord"), ValueError, "Did you mean .*board"),
        (lambda m: topic_effects(m, TABLE, "Board + score"), ValueError, "spell 'Board'"),
        (lambda m: topic_effects(m, TABLE, "bs(dat, df=4) + score"), ValueError, "dat"),
        (lambda m: topic_effects(m, TABLE, "board +"), ValueError, "nor a formula"),
        (lambda m: topic_effects(m, TABLE, "y ~ board"), ValueError, "what follows ~"),
        (lambda m: topic_effects(m, TABLE, "1"), ValueError, "names no column"),
        (lambda m: topic_effects(m, TABLE, []), ValueError, "at least one"),
        (lambda m: topic_effects(m, TABLE, "score + I(2*score)"), ValueError, "follow from one"),
        (lambda m: topic_effects(m, TABLE.assign(a=1), ["a"]), ValueError, "are constant"),
        (lambda m: topic_effects(m, TABLE.assign(a="x"), "a"), ValueError, "in every message"),
        (lambda m: topic_effects(m, TABLE, "np.log(score)"), ValueError, "log1p"),
        (lambda m: topic_effects(m, TABLE, "I(score - np.mean(score))"), ValueError, "other rows"),
        (lambda m: topic_effects(m, TABLE, "text"), ValueError, "categories"),
        (lambda m: topic_effects(m, TABLE.assign(a=None), "a"), ValueError, "missing"),
        (lambda m: topic_shares(m, TABLE.assign(text="")), ValueError, "No message"),
        (lambda m: topic_shares(m, TABLE, cluster="who"), ValueError, "cluster="),
        (lambda m: topic_shares(m, TABLE, weights="none"), ValueError, "weights must"),
        (lambda m: topic_shares(m, TABLE, level=95), ValueError, "level"),
        (lambda m: topic_shares(m, TABLE, freq="week"), ValueError, "by="),
        (lambda m: topic_shares(m, TABLE, "date", "ms"), ValueError, "freq must"),
        (lambda m: topic_shares(m, TABLE, "board", "week"), ValueError, "no datetime"),
        (lambda m: topic_shares(m, TABLE.assign(t=1.6e12), "t", "day"), ValueError, "unit='ms'"),
        (lambda m: topic_shares(m.smoother_, TABLE), TypeError, "needs a ThreadTopicModel"),
        (lambda m: topic_shares(ThreadTopicModel(), TABLE), NotFittedError, "not fitted"),
    ],
)
@pytest.mark.filterwarnings("ignore:divide by zero")
def test_bad_input_names_its_cause(model, call, error, message):
    with pytest.raises(error, match=message):
        call(model)


def test_seconds_are_times_but_years_are_not(model):
    seconds = (TABLE.date - pd.Timestamp(0)).dt.total_seconds().astype(int)
    expected = topic_shares(model, TABLE, "date")
    assert_frame_equal(topic_shares(model, TABLE.assign(date=seconds), "date"), expected)
    for numbers in (TABLE.date.dt.year, TABLE.date.dt.strftime("%Y%m%d").astype(int)):
        with pytest.raises(ValueError, match="not seconds since 1970"):
            topic_shares(model, TABLE.assign(date=numbers), "date", "year")


def test_a_name_may_hold_a_dot_and_a_model_may_be_frozen(model):
    found = topic_effects(FrozenEstimator(model), TABLE.assign(**{"a.b": TABLE.score}), ["a.b"])
    assert_allclose(found.estimate, topic_effects(model, TABLE, "score").estimate)


def test_the_default_fit_does_not_take_small_talk_for_a_change_of_subject():
    forum = plant(200, background=0.45, repeats=0.2)
    model = bare_model(forum.words, n_components=N_TOPICS, random_state=0).fit(forum.table)
    order = match_topics(model.components_, forum.topics[:N_TOPICS])
    for name in ("message", "message_null"):
        effects = topic_effects(model, forum.table, name).iloc[order]
        assert_allclose(effects.estimate, TRUTH[name], atol=0.035)


def test_a_small_fit_does_not_exaggerate_how_boards_differ():
    rng, thread = np.random.default_rng(0), np.repeat(np.arange(60), 10)
    words = np.array(
        [f"{board}{a}{b}" for board in "xy" for a in "abcdefghijkl" for b in "mnopqrs"]
    )
    rates = 1 / np.arange(1, 85) / (1 / np.arange(1, 85)).sum()
    texts = [" ".join(words[84 * (t % 2) + rng.choice(84, 4, p=rates)]) for t in thread]
    table = pd.DataFrame({"text": texts, "thread_id": thread, "board": thread % 2})
    model = bare_model(words, n_components=2, parent=None, random_state=0)
    main = model.fit_transform(table).argmax(axis=1)
    assert len(set(zip(main, table.board, strict=True))) == 2  # the background takes no subject
    shares = topic_shares(model.set_params(n_background=0).fit(table), table, "board")
    assert_allclose(np.sort(shares.estimate), [0, 0, 1, 1], atol=0.003)


DAYS = TABLE.date.dt.strftime("%Y-%m-%d")


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("blank", ["", "  ", None])
def test_a_blank_among_dates_is_a_missing_date(model, library, blank):
    is_blank = np.arange(len(TABLE)) % 50 == 0
    text = library(TABLE.assign(date=DAYS.mask(is_blank, blank)))
    dates = library(TABLE.assign(date=TABLE.date.mask(is_blank)))
    for function in (topic_effects, topic_shares):
        with pytest.warns(UserWarning, match=f"'date' in {is_blank.sum()}"):
            found, expected = (function(model, x, "date") for x in (text, dates))
        assert_allclose(found["estimate"], expected["estimate"])


@pytest.mark.parametrize("function", [topic_effects, topic_shares])
@pytest.mark.parametrize("cell", ["unknown", "2018", "9999-12-31"])
def test_a_bad_cell_among_dates_is_named(model, function, cell):
    with pytest.raises(ValueError, match=f"holds '{cell}'"):
        function(model, TABLE.assign(date=DAYS.mask(np.arange(len(DAYS)) < 9, cell)), "date")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("function", [topic_effects, topic_shares])
def test_ambiguous_dates_warn_unless_they_are_declared_categories(model, function):
    table = TABLE.assign(wave=np.where(TABLE.thread_id % 2, "09/01/2018", "10/01/2018"))
    with pytest.warns(UserWarning, match="'09/01/2018'.*ambiguous.*categorical"):
        found = function(model, table, "wave")
    assert_frame_equal(found, function(model, table.astype({"wave": "category"}), "wave"))
