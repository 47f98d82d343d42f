import json
import re
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from skthread import ThreadTopicModel, inspection
from skthread.datasets import make_threads
from skthread.inspection import TopicReport, _unmixing

FORUM = make_threads(60, n_topics=3, random_state=0)
TABLE = pd.DataFrame(
    {
        "id": [f"secretid{row}" for row in range(len(FORUM.ids))],
        "parent_id": [None if row < 0 else f"secretid{row}" for row in FORUM.parents],
        "thread_id": [f"secretthread{thread}" for thread in FORUM.threads],
        "text": [f"{text} secrettext{row}" for row, text in enumerate(FORUM.texts)],
        "author": [f"secretname{row % 7}" for row in range(len(FORUM.ids))],
        "community": np.where(FORUM.threads % 2, "odd", "even"),
        "timestamp": 1_700_000_000 + 86_400 * FORUM.threads,
    }
)


@pytest.fixture(scope="module")
def model():
    return ThreadTopicModel(3, community="community", random_state=0).fit(TABLE)


def page_of(model, X=TABLE, **settings):
    return TopicReport(model, X, **{"stability": False} | settings).html()


def data_of(*arguments, **settings):
    page = page_of(*arguments, **settings)
    return json.loads(re.search('type="application/json">(.*?)</script>', page, re.S)[1])


def test_the_file_holds_only_what_was_asked_for(model):
    def secrets(**settings):
        return set(re.findall("secret([a-z]+)", page_of(model, **settings)))

    assert secrets() == {"text"}
    assert secrets(author="author") == {"text", "name"}
    assert secrets(n_messages=0, author="author") == set()
    page = page_of(model, n_messages=0)
    assert not any(text in page for text in FORUM.texts if text.count(" ") > 3)


@pytest.mark.parametrize("n", [1, 3, 40, 400])
def test_the_sample_is_as_stated_and_starts_with_the_best_messages(model, n):
    page, data = page_of(model, n_messages=n), data_of(model, n_messages=n)
    assert len(re.findall("secrettext", page)) == n
    assert f"a sample of {n} of the {len(TABLE):,} messages" in page
    messages, best = data["messages"], model.top_messages(TABLE, 1).index[:n]
    assert [messages[found[0]]["row"] for found in data["best"] if found] == best.tolist()
    for message in messages:
        above = FORUM.parents[message["row"]]
        while above >= 0 and above not in {each["row"] for each in messages}:
            above = FORUM.parents[above]
        assert above == (-1 if message["parent"] is None else messages[message["parent"]]["row"])


def test_mixes_are_the_models_with_communities_covariates_and_merged_topics():
    table = TABLE.sample(frac=1, random_state=0)
    columns = {"community": "community", "prevalence": "community", "time": "timestamp"}
    model = ThreadTopicModel(3, past_only=True, random_state=0, **columns).fit(table)
    model = model.merge_topics([[0, 2]])
    messages = data_of(model, table, n_messages=50)["messages"]
    rows = [message["row"] for message in messages]
    for name, mixes in [("mix", model.transform(table)), ("alone", model.transform_alone(table))]:
        main = [(mixes[row].argmax(), mixes[row].max()) for row in rows]
        assert_allclose([message[name][0] for message in messages], main, atol=1e-4)


def test_polars_and_pipelines_give_the_same_page(model):
    assert page_of(make_pipeline(model), pl.from_pandas(TABLE)) == page_of(model)


def test_texts_are_cleaned_and_words_scored_once(model, monkeypatch):
    cleaner, calls = model.cleaner_, []
    apply, unmix = type(cleaner).apply, _unmixing.unmix
    monkeypatch.setattr(type(cleaner), "apply", lambda *x: calls.append("clean") or apply(*x))
    monkeypatch.setattr(_unmixing, "unmix", lambda *x: calls.append("score") or unmix(*x))
    page_of(model)
    assert calls == ["clean", "score"]
    assert model.cleaner_ is cleaner


@pytest.mark.parametrize(
    ("times", "periods"),
    [
        (TABLE.timestamp, [None, "week"]),
        (TABLE.timestamp.astype(str), [None, "week"]),
        (pd.to_datetime(TABLE.timestamp, unit="s", utc=True), [None, "week"]),
        (None, [None]),
    ],
)
def test_a_timestamp_is_used_unasked_only_if_it_holds_times(model, times, periods):
    found = data_of(model, TABLE.assign(timestamp=times), n_messages=0)["breakdowns"]
    assert [each["period"] for each in found] == periods


@pytest.mark.parametrize(
    "other", [["01/02/2024", "02/02/2024"], ["2024-13-45", "2024-01-01"], [7, 8]]
)
def test_times_that_cannot_be_read_are_not_guessed(model, other):
    table = TABLE.assign(timestamp=np.resize(other, len(TABLE)))
    with pytest.warns(UserWarning, match="no shares by the column 'timestamp'"):
        assert len(data_of(model, table, n_messages=0)["breakdowns"]) == 1


def test_many_groups_and_long_texts_are_cut(model):
    table = TABLE.assign(text=TABLE.text + " 長" * 400)
    data = data_of(model, table, by="thread_id", n_messages=20)
    (groups,) = data["breakdowns"]
    assert (groups["n_groups"], len(groups["labels"])) == (60, 30)
    assert min(groups["sizes"]) >= np.median(np.bincount(FORUM.threads)) - 1
    assert max(len(message["text"].encode()) for message in data["messages"]) < 1010
    assert data_of(model, by=[], n_messages=0)["breakdowns"] == []


def test_stability_is_taken_as_given_and_never_guessed_from_other_rows(model):
    given = inspection.topic_stability(model, TABLE, 1).assign(stability=[0.1, 0.2, 0.9])
    assert data_of(model, stability=given[::-1])["stability"] == [0.1, 0.2, 0.9]
    page = page_of(model, TABLE[FORUM.threads < 30], stability="auto")
    assert "Stability was not measured" in page
    assert "fitted on other messages" in page
    with pytest.raises(ValueError, match="whole table that topic_stability returned"):
        page_of(model, stability=given[:2])


def test_errors_name_the_remedy(model, monkeypatch):
    with pytest.raises(ValueError, match="Did you mean by='community'"):
        page_of(model, by="comunity")
    with pytest.raises(ValueError, match="value of their own in by='id'"):
        page_of(model, by="id")
    with pytest.raises(ValueError, match="freq= needs a column of times"):
        page_of(model, by="community", freq="day")
    with pytest.raises(ValueError, match="n_messages"):
        page_of(model, n_messages=-1)
    monkeypatch.setitem(sys.modules, "vl_convert", None)
    with pytest.raises(ImportError, match=r"skthread\[report\]"):
        page_of(model)


def test_a_blank_date_is_left_out_of_its_periods(model):
    days = pd.to_datetime(TABLE.timestamp, unit="s").dt.strftime("%Y-%m-%d")
    tables = (TABLE.assign(day=days.mask(days.index == 0, blank)) for blank in (" ", None))
    with pytest.warns(UserWarning, match="'day' in 1"):
        found, expected = (data_of(model, x, by="day", n_messages=0)["breakdowns"] for x in tables)
    assert found == expected
    assert found[0]["period"] == "week"
