import os
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cloudpickle
import dask
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from tripwire import TrippedLDA, TrippedVectorizer, Tripwire

from skthread import (
    GibbsLDA,
    StructuralTopicModel,
    ThreadFeatures,
    ThreadSmoothingTransformer,
    ThreadTopicModel,
    reply_links,
)
from skthread.datasets import make_threads
from skthread.distributed import sample_threads, transform_partitions
from skthread.model_selection import ThreadKFold

pytestmark = pytest.mark.filterwarnings("ignore::skthread.SmallSampleWarning")

FORUM = make_threads(40, n_topics=3, thread_size=(4, 12), random_state=0)
LINKS = reply_links(FORUM.ids, FORUM.parent_ids)
THREAD = LINKS["thread"]
ROW, PARENT = LINKS["row"], pd.Series(LINKS["parent_row"], dtype="Int64").replace(-1, pd.NA)
COLUMNS = {"id": ROW, "parent_id": PARENT, "thread_id": THREAD, "text": FORUM.texts}
TABLE = pd.DataFrame(COLUMNS).sample(frac=1, random_state=0)  # threads cross every partition


@pytest.fixture(scope="module")
def model():
    return ThreadTopicModel(3, random_state=0).fit(TABLE)


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    # By default the cluster retires a worker that is absent 15 s after it was last lost.
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        Client(host="127.0.0.1", set_as_default=False, **options) as client,
    ):
        yield client


@pytest.fixture
def client(cluster):
    cluster.wait_for_workers(2, timeout=60)
    with (
        cluster.as_current(),
        dask.config.set(scheduler="dask.distributed"),
        joblib.parallel_config("dask", client=cluster),
    ):
        yield cluster


def lazy(*parts):
    """A Dask table of exactly these partitions, which declares the types of the first."""
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(list(map(dask.delayed, parts)), parts[0][:0], verify_meta=False)


def split(table, n_parts):
    return dd.from_pandas(table, npartitions=n_parts, sort=False)


def assert_same_mixes(found, model, table):
    assert len(found) == len(table)
    found = found.loc[table.index]
    assert found[model.id].tolist() == table[model.id].tolist()
    assert_allclose(
        found[model.get_feature_names_out()], model.transform(table), rtol=0, atol=1e-12
    )


def in_one_process(estimator, X, **params):
    with joblib.parallel_config("sequential"):
        return clone(estimator).fit(X, **params)


def worker_pids(client):
    return set(client.run(os.getpid).values())


def run_and_lose_a_worker(client, wire, job):
    """Kill the worker that is stuck at the wire: it has ended one task, and is inside another."""
    pids = worker_pids(client)

    def kill():
        victim = wire.wait()
        assert victim in pids
        os.kill(victim, signal.SIGKILL)
        return victim

    with ThreadPoolExecutor(1) as pool:
        killing = pool.submit(kill)
        result = job()
    assert killing.result() not in worker_pids(client)
    return result


def test_sample_holds_whole_threads_and_just_enough_of_them():
    sample = sample_threads(split(TABLE, 4), 100, random_state=0)
    sizes = sample.groupby("thread_id", sort=False).size()
    assert sizes.sum() - sizes.iloc[-1] < 100 <= sizes.sum()
    expected = pd.concat([TABLE[TABLE.thread_id == thread] for thread in sizes.index])
    assert_frame_equal(sample, expected.reset_index(drop=True), check_dtype=False)


@settings(derandomize=True, deadline=None, max_examples=6)
@given(st.lists(st.integers(0, len(TABLE)), max_size=12), st.integers(1, 400), st.integers(0, 99))
def test_property_sample_does_not_depend_on_the_partitions(cuts, n_messages, seed):
    ends = [0, *sorted(cuts), len(TABLE)]
    parts = [TABLE.iloc[ends[i] : ends[i + 1]].reset_index(drop=True) for i in range(len(cuts) + 1)]
    draw = partial(sample_threads, n_messages=n_messages, random_state=seed)
    assert_frame_equal(draw(lazy(*parts)), draw(lazy(TABLE)))


def test_threads_have_equal_chances_whatever_their_size():
    sizes = np.tile([1, 9], 1000)
    table = lazy(pd.DataFrame({"link": np.repeat(np.arange(2000), sizes)}))
    first, second = (
        set(sample_threads(table, 5000, thread="link", random_state=seed).link) for seed in (0, 1)
    )
    assert np.mean([link % 2 for link in first]) == pytest.approx(0.5, abs=0.04)
    assert len(first & second) / len(first) == pytest.approx(0.5, abs=0.05)


def test_sample_of_a_small_or_empty_table():
    assert sorted(sample_threads(split(TABLE, 3), 10**12).id) == sorted(TABLE.id)
    assert sample_threads(lazy(TABLE[:0]), 5).shape == (0, 4)


@pytest.mark.parametrize("n_parts", [1, 4])
def test_partitions_get_the_mixes_of_the_whole_table(model, n_parts):
    mixes = transform_partitions(model, split(TABLE, n_parts))
    found = mixes.compute()
    assert list(found) == ["id", *model.get_feature_names_out()]
    assert found.dtypes.equals(mixes.dtypes)
    assert_same_mixes(found, model, TABLE)


def test_partitions_with_no_rows_or_no_parents(model):
    orphans = TABLE.dropna().groupby("thread_id").head(1)
    for table in (orphans, TABLE[TABLE.parent_id.isna()]):
        found = transform_partitions(model, lazy(table[:0], table[:9], table[9:])).compute()
        assert_same_mixes(found, model, table)
    lone = TABLE[TABLE.thread_id == 0]  # the shuffle leaves all partitions but one empty
    assert_same_mixes(transform_partitions(model, split(lone, 3)).compute(), model, lone)
    assert transform_partitions(model, lazy(TABLE[:0])).compute().shape == (0, 4)


def mixed_types():
    """Ids too long for a float, in partitions typed as separate files would be."""
    table = TABLE.assign(id=TABLE.id + 2**60, parent_id=TABLE.parent_id + 2**60)
    table.loc[table.parent_id.isna(), "text"] = None
    roots, replies = table[table.parent_id.isna()], table.dropna()
    return table, lazy(
        replies[:100].astype({"parent_id": "int64"}),
        roots.astype({"parent_id": float, "thread_id": float, "text": float}),
        replies[100:].astype({"id": str, "parent_id": str, "thread_id": str}),
    )


def test_partitions_whose_types_differ(model):
    table, parts = mixed_types()
    assert_same_mixes(transform_partitions(model, parts).compute(), model, table)
    sample, clean = (sample_threads(x, 150, random_state=0) for x in (parts, lazy(table)))
    assert sorted(map(int, sample.id)) == sorted(clean.id)
    order = np.argsort(list(map(int, sample.id)))
    assert_allclose(model.transform(sample)[order], model.transform(clean)[np.argsort(clean.id)])


def reddit_table():
    """Posts and comments are numbered apart, so a bare id may be one of each."""
    is_post = PARENT.isna().to_numpy()
    bare = pd.Series(np.where(is_post, np.cumsum(is_post), np.cumsum(~is_post))).map("x{}".format)
    full = np.where(is_post, "t3_", "t1_") + bare
    post = full[is_post].to_numpy()[THREAD]
    return TABLE.assign(
        id=bare,
        parent_id=PARENT.map(full),
        thread_id=pd.Series(np.where(is_post, bare, post)),  # a comment's has the prefix
    )


@pytest.mark.parametrize("n_parts", [1, 8])
def test_reddit_prefixes_are_resolved_as_on_the_whole_table(model, n_parts):
    table = reddit_table()
    assert table.id.duplicated().any()
    found = transform_partitions(model, split(table, n_parts)).compute()
    assert_same_mixes(found, model, table)
    assert_allclose(model.transform(table), model.transform(TABLE), rtol=0, atol=1e-12)


@pytest.mark.parametrize("n_parts", [1, 3])
def test_a_parent_is_looked_for_in_its_own_thread_only(model, n_parts):
    first = pd.Series(ROW).groupby(THREAD).transform("min")
    table = TABLE.assign(id=TABLE.id - first, parent_id=TABLE.parent_id - first)
    found = transform_partitions(model, split(table, n_parts)).compute().loc[TABLE.index]
    assert_allclose(found.iloc[:, 1:], model.transform(TABLE), rtol=0, atol=1e-12)


def test_headers_are_matched_as_loosely_as_on_one_table(model):
    forum = make_threads(6, random_state=1)
    table = pd.DataFrame({**forum.table, "thread_id": forum.threads}).drop(index=[1, 2])
    titled = table.rename(columns=lambda name: name.replace("_", " ").title())
    expected = model.transform(table)
    np.testing.assert_array_equal(model.transform(titled), expected)
    found = transform_partitions(model, split(titled, 2)).compute().sort_index()
    np.testing.assert_allclose(found.drop(columns="Id"), expected, atol=1e-6)
    assert len(sample_threads(split(titled, 2), 1000)) == len(table)


def test_other_columns_options_and_outputs():
    table = TABLE.rename(columns={"id": "name", "thread_id": "link", "text": "body"})
    table = table.assign(sub=(table.link % 2).map({0: "a", 1: "b"}), year=table.link % 5)
    table = table.astype({"name": "category", "link": "category", "sub": "category"})
    names = {"id": "name", "thread": "link", "text": "body", "community": "sub"}
    smoother = ThreadSmoothingTransformer(StructuralTopicModel(3, n_restarts=1), switch=True)
    model = ThreadTopicModel(smoother=smoother, prevalence=["year", "sub"], random_state=0, **names)
    model.set_output(transform="polars").fit(table)
    assert_same_mixes(transform_partitions(model, split(table, 3)).compute(), model, table)


def test_sparse_features_come_back_from_parquet_as_documented(tmp_path):
    features = transform_partitions(ThreadFeatures().fit(TABLE), split(TABLE, 3))
    features.to_parquet(tmp_path)
    expected = features.compute().sort_index()
    for found in (
        pd.read_parquet(tmp_path, dtype_backend="pyarrow"),
        dd.read_parquet(tmp_path, dtype_backend="pyarrow").compute(),
    ):
        for name in ("id", "indices", "values"):
            assert found.sort_index()[name].tolist() == expected[name].tolist()


def test_nothing_is_read_until_asked_and_the_model_is_in_the_graph_once(model, tmp_path):
    read = dask.delayed(pd.read_pickle)
    table = dd.from_delayed(
        [read(tmp_path / str(n)) for n in range(6)], TABLE[:0], verify_meta=False
    )
    marked = clone(model).fit(TABLE)
    marked.ballast = np.random.default_rng(0).bytes(1_000_000)
    mixes = transform_partitions(marked, table)
    assert 1_000_000 < len(cloudpickle.dumps(dict(mixes.optimize().dask))) < 2_000_000
    marked.fit(TABLE[:150])  # the graph keeps the model as it was
    for n in range(6):
        TABLE[n::6].to_pickle(tmp_path / str(n))
    assert_same_mixes(mixes.compute(), model, pd.concat([TABLE[n::6] for n in range(6)]))


@pytest.mark.parametrize("gap", [None, np.nan, "", -1])
def test_a_gap_in_the_thread_column_is_refused(model, gap):
    table = TABLE.astype({"thread_id": object})
    table.loc[5, "thread_id"] = gap
    with pytest.raises(ValueError, match="'thread_id' is missing in some rows"):
        sample_threads(lazy(table), 10)
    with pytest.raises(ValueError, match="'thread_id' is missing in some rows"):
        transform_partitions(model, lazy(table)).compute()


def test_bad_arguments_are_refused_at_once(model):
    table = split(TABLE, 2)
    with pytest.raises(ValueError, match=r"set_params\(thread="):
        transform_partitions(model, table.drop(columns="thread_id"))
    with pytest.raises(ValueError, match="no column 'text'"):
        transform_partitions(model, table.drop(columns="text"))
    with pytest.raises(ValueError, match="Did you mean thread='thread_id'"):
        sample_threads(table, 10, thread="thread")
    with pytest.raises(ValueError, match="n_messages"):
        sample_threads(table, 0)
    with pytest.raises(TypeError, match="Dask DataFrame"):
        transform_partitions(model, TABLE)
    with pytest.raises(TypeError, match="ThreadTopicModel"):
        transform_partitions(model.smoother_, table)
    with pytest.raises(NotFittedError):
        transform_partitions(ThreadTopicModel(), table)


def refits(base):
    return ThreadSmoothingTransformer(base, refine=True, n_refit=4, n_jobs=2, random_state=0)


ON_PROCESSES = {"rtol": 1e-8, "atol": 1e-8}  # what the manual promises


def assert_same_refits(found, expected):
    assert len(found.replicates_) == 5
    for name, draws in expected.draws_.items():
        assert_allclose(found.draws_[name], draws, **ON_PROCESSES)
    mixes, same = (x.transform(FORUM.counts, parents=LINKS) for x in (found, expected))
    assert_allclose(mixes, same, **ON_PROCESSES)


def test_refits_on_the_cluster(client, tmp_path):
    wire = Tripwire(tmp_path, armed=False)
    found = refits(TrippedLDA(3, wire=wire)).fit(FORUM.counts, parents=LINKS)
    assert len(wire.visits()) == 5
    assert set(wire.visits()) == worker_pids(client)
    assert_same_refits(found, in_one_process(refits(GibbsLDA(3)), FORUM.counts, parents=LINKS))


def restarts():
    return StructuralTopicModel(3, n_restarts=5, n_jobs=2, random_state=0, verbose=1)


def assert_same_restarts(found):
    expected = in_one_process(restarts(), FORUM.counts, prevalence=THREAD % 2)
    assert_allclose(found.restart_bounds_, expected.restart_bounds_, **ON_PROCESSES)
    assert_allclose(found.components_, expected.components_, **ON_PROCESSES)


def search(base):
    smoother = ThreadSmoothingTransformer(base, n_bootstrap=0)
    grid = {"smoother__estimator__n_components": [2, 3], "smoother__refine": [False, True]}
    model = ThreadTopicModel(smoother=smoother, random_state=0)
    return GridSearchCV(model, grid, cv=ThreadKFold(2), n_jobs=2, refit=False, error_score="raise")


def assert_same_scores(found):
    expected = in_one_process(search(GibbsLDA()), TABLE)
    for name in ("split0_test_score", "split1_test_score"):
        assert_allclose(found.cv_results_[name], expected.cv_results_[name], **ON_PROCESSES)


def test_restarts_on_the_cluster(client, tmp_path):
    wire = Tripwire(tmp_path, armed=False)
    with wire.in_restarts(client):
        found = restarts().fit(FORUM.counts, prevalence=THREAD % 2)
    assert len(wire.visits()) == 5
    assert set(wire.visits()) == worker_pids(client)
    assert_same_restarts(found)


def test_a_search_on_the_cluster(client, tmp_path):
    wire = Tripwire(tmp_path, armed=False)
    found = search(TrippedLDA(wire=wire)).fit(TABLE)
    assert set(wire.visits()) == worker_pids(client)
    assert_same_scores(found)


def tripped(model, wire):
    vectorizer = TrippedVectorizer(model.vectorizer_, wire)
    model = cloudpickle.loads(cloudpickle.dumps(model))
    model.vectorizer_ = vectorizer
    return model


def test_sample_and_transform_on_the_cluster(client, model, tmp_path):
    (table, parts), wire = mixed_types(), Tripwire(tmp_path, armed=False)
    assert_same_mixes(transform_partitions(model, parts).compute(), model, table)
    found = transform_partitions(tripped(model, wire), split(TABLE, 8)).compute()
    assert set(wire.visits()) == worker_pids(client)
    assert_same_mixes(found, model, TABLE)
    sample = sample_threads(split(TABLE, 8), 100, random_state=0)
    with dask.config.set(scheduler="synchronous"):
        assert_frame_equal(sample, sample_threads(split(TABLE, 1), 100, random_state=0))


def test_restarts_outlive_a_worker(client, tmp_path):
    wire = Tripwire(tmp_path)
    job = partial(restarts().fit, FORUM.counts, prevalence=THREAD % 2)
    with wire.in_restarts(client):
        assert_same_restarts(run_and_lose_a_worker(client, wire, job))


def test_refits_outlive_a_worker(client, tmp_path):
    wire = Tripwire(tmp_path)
    job = partial(refits(TrippedLDA(3, wire=wire)).fit, FORUM.counts, parents=LINKS)
    found = run_and_lose_a_worker(client, wire, job)
    assert len(wire.visits()) > 5
    assert_same_refits(found, in_one_process(refits(GibbsLDA(3)), FORUM.counts, parents=LINKS))


def test_the_transform_outlives_a_worker(client, model, tmp_path):
    wire = Tripwire(tmp_path)
    mixes = transform_partitions(tripped(model, wire), split(TABLE, 8))
    assert_same_mixes(run_and_lose_a_worker(client, wire, mixes.compute), model, TABLE)
    assert len(wire.visits()) > 8


@pytest.fixture(scope="module")
def model_of_posts():
    """Its mixes differ between a root and an orphan."""
    smoother = ThreadSmoothingTransformer(contexts=("op", "thread"), alpha={"op": 9, "thread": 1})
    return ThreadTopicModel(3, smoother=smoother, random_state=0).fit(TABLE)


@pytest.mark.parametrize("marker", [0, "root"])
def test_roots_marked_zero_or_root_are_roots_in_every_partition(model_of_posts, marker):
    table = TABLE.assign(id=TABLE.id + 1, parent_id=(TABLE.parent_id + 1).astype(object))
    marked = table.fillna({"parent_id": marker}).astype({"parent_id": type(marker)})
    found = transform_partitions(model_of_posts, split(marked, 3)).compute()
    assert_same_mixes(found, model_of_posts, marked)
    assert_same_mixes(found, model_of_posts, table)


def test_replies_to_a_dropped_row_zero_are_read_as_on_the_whole_table(model_of_posts):
    table = TABLE[(TABLE.id != 0) & (TABLE.thread_id < 2)]
    table = table.drop(table.index[table.parent_id.eq(0).fillna(False)][1:])
    parts = [part for _, part in table.groupby("thread_id")]
    found = transform_partitions(model_of_posts, lazy(*parts)).compute()
    assert_same_mixes(found, model_of_posts, table)


def test_link_id_is_found_and_posts_need_none(model):
    post = TABLE.groupby("thread_id").id.transform("min")
    link_id = ("t3_" + post.astype(str)).where(TABLE.parent_id.notna())
    table = TABLE.assign(link_id=link_id).rename(columns={"thread_id": "truth"}).query("id % 3 > 0")
    assert_same_mixes(transform_partitions(model, split(table, 3)).compute(), model, table)
    sizes = sample_threads(split(table, 3), 100, random_state=0).groupby("truth").size()
    assert sizes.tolist() == table.groupby("truth").size()[sizes.index].tolist()
    with pytest.raises(ValueError, match="'link_id' is missing in some rows"):
        sample_threads(lazy(table.assign(link_id=None)), 10)


@pytest.mark.filterwarnings("error")
def test_errors_say_how_to_get_a_sample_and_its_threads():
    with pytest.raises(TypeError, match=r"skthread\.distributed\.sample_threads"):
        ThreadTopicModel(3).fit(lazy(TABLE))
    with pytest.raises(ValueError, match=r"no column 'thread_id'.*reply_links"):
        sample_threads(lazy(TABLE.drop(columns="thread_id")), 10)
