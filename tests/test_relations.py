"""A relation is declared once, and has a past-only form."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from forums import KnownTopics, fit, links_of, messy_forests, random_topics
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils import Bunch

from skthread import ThreadSmoothingTransformer, ThreadTopicModel
from skthread._forest.kin import Relatives
from skthread._forest.times import read_times
from skthread._smoothing.relations import RELATIONS, Relation
from skthread.datasets import make_threads
from skthread.plot import PseudoCountDisplay

ALPHA = {"parent": 3, "op": 1, "siblings": 2, "thread": 2, "ancestors": 1, "decay": 0.5}


def test_siblings_are_found_where_they_share_a_subject(forum):
    rng = np.random.default_rng(0)
    topic = rng.integers(5, size=len(forum.parents) + 1)[forum.parents]
    counts = sp.csr_array(rng.multinomial(10, forum.topics[topic]))
    model = fit(Bunch(**forum | {"counts": counts}), contexts=("parent", "siblings", "thread"))
    assert model.alpha_ci_["siblings"][0] > model.alpha_ci_["parent"][1]
    assert model.edge_effect_.low > 0
    assert "siblings" in model.summary().to_dict()["quantity"]
    assert "Siblings" in PseudoCountDisplay.from_estimator(model).estimates[""]


def test_one_declaration_reaches_every_part(forum, monkeypatch):
    def third(kin, rows):
        return [Relatives.single(kin.above(kin.above(kin.parent[rows])))]

    relation = Relation("Third", "a third ancestor", third, placebo="edge", half_weight=5)
    monkeypatch.setitem(RELATIONS, "third", relation)
    model = fit(forum, contexts=("third", "corpus"), refine=True)
    assert model.alpha_["third"] > 0
    assert np.isfinite(model.edge_effect_.low)
    assert "third" in model.model_.refined.source.half_weights
    assert "third" in str(model.summary())
    assert "Third" in PseudoCountDisplay.from_estimator(model).estimates[""]


def past_of(row, parents, times):
    """What a row sees, with each reply counted as no earlier than just after its parent."""

    def moment(at):
        if not 0 <= parents[at] < len(parents):
            return times[at], 0
        time, step = moment(parents[at])
        return (time, step + 1) if times[at] <= time else (times[at], 0)

    if times is not None:
        return [other for other in range(len(parents)) if moment(other) < moment(row)]
    return (
        [parents[row], *past_of(parents[row], parents, None)]
        if 0 <= parents[row] < len(parents)
        else []
    )


@settings(derandomize=True, deadline=None, max_examples=40)
@given(messy_forests(max_rows=14), st.booleans(), st.integers(0, 99))
def test_property_past_only_is_the_plain_formula_on_each_rows_past(data, has_times, seed):
    counts, parents = data
    times = np.random.default_rng(seed).integers(4, size=len(parents)) if has_times else None
    plain = ThreadSmoothingTransformer(
        KnownTopics(random_topics()), contexts=[*ALPHA][:-1], alpha=ALPHA
    )
    links = links_of(parents)
    mixes = plain.set_params(past_only=True).fit_transform(counts, parents=links, times=times)
    plain.set_params(past_only=False).fit(counts, parents=links)
    for row in range(len(parents)):
        rows = [row, *past_of(row, parents, times)]
        assert_allclose(mixes[row], plain.transform(counts[rows], parents=links[rows])[0])


@pytest.fixture(scope="module")
def timed():
    forum = make_threads(60, random_state=0)
    rng = np.random.default_rng(0)
    steps = pd.Series(rng.integers(0, 3, len(forum.ids))).groupby(forum.threads).cumsum()
    table = pd.DataFrame(forum.table).assign(time=steps, thread_id=forum.threads)
    switch = ThreadSmoothingTransformer(refine=True, switch=True, contexts=(*ALPHA,)[:-1])
    options = [{}, {"time": "time"}, {"time": "time", "smoother": switch}]
    return table, [
        ThreadTopicModel(5, past_only=True, random_state=0, **o).fit(table) for o in options
    ]


@settings(derandomize=True, deadline=None, max_examples=12)
@given(cut=st.integers(0, 12), seed=st.integers(0, 99))
def test_property_later_rows_change_no_earlier_output(timed, cut, seed):
    table, models = timed
    is_early = (table["time"] <= cut).to_numpy()
    changed = table.assign(
        text=table["text"].where(
            is_early, table["text"].sample(frac=1, random_state=seed).to_numpy()
        )
    )
    for model in models:
        expected = model.transform(table)[is_early]
        assert_allclose(model.transform(changed)[is_early], expected, atol=1e-6)
        assert_allclose(model.transform(table[is_early]), expected, atol=1e-6)


def test_replies_sent_one_at_a_time_get_what_the_batch_gives(timed):
    table, models = timed
    thread = table[table["thread_id"] == 3].assign(time=lambda rows: np.arange(len(rows)))
    for model in models:
        one_by_one = [
            model.transform(thread[at : at + 1], context=thread[:at]) for at in range(len(thread))
        ]
        assert_allclose(np.vstack(one_by_one), model.transform(thread), atol=1e-6)
        assert model.smoother_.context_effect_.low > 0


def test_times_in_any_form_are_the_same_seconds():
    moments = pd.Series(pd.to_datetime(["2021-05-03 10:00:00", "2021-05-04 00:00:00"], utc=True))
    seconds = [1620036000, 1620086400]
    for column in (
        moments,
        moments.dt.tz_convert("Asia/Tokyo"),
        moments.dt.tz_localize(None).to_numpy(),
        moments.tolist(),
        ["2021-05-03T12:00:00+02:00", "2021-05-04"],
        ["2021-05-03 10:00:00Z", "1620086400"],
        pd.array(seconds),
    ):
        assert_array_equal(read_times(column, "time", 2), seconds)


@pytest.mark.parametrize(
    ("value", "message"), [(None, "missing in 1 rows, first at position 2"), ("03/05/21", "ISO")]
)
def test_a_time_that_is_missing_or_ambiguous_is_refused(timed, value, message):
    table = timed[0].astype({"time": object})
    table.loc[2, "time"] = value
    with pytest.raises(ValueError, match=f"time column 'time'.*{message}"):
        timed[1][1].transform(table)
