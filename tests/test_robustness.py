import json
import multiprocessing
import os
import pickle
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
import zlib
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import cache
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from interrupted_fits import FITS
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer

import skthread
from skthread import (
    GibbsLDA,
    StructuralTopicModel,
    ThreadSmoothingTransformer,
    ThreadTopicModel,
    reply_links,
)
from skthread._runtime import Workers, run_tasks
from skthread.datasets import make_threads

pytestmark = pytest.mark.filterwarnings("ignore::skthread.SmallSampleWarning")

FORUM = make_threads(30, n_topics=3, random_state=0)
COUNTS, LINKS = FORUM.counts, FORUM.links
TABLE = pd.DataFrame(FORUM.table)
DIMENSION = 8


def toy_encoder(texts):
    buckets = [[zlib.crc32(word.encode()) % DIMENSION for word in text.split()] for text in texts]
    return np.array([np.bincount(row, minlength=DIMENSION) for row in buckets])


def smoother(**options):
    return ThreadSmoothingTransformer(GibbsLDA(3, max_iter=40), n_bootstrap=20, **options)


MODELS = {
    "gibbs": GibbsLDA(3, max_iter=40),
    "stm": StructuralTopicModel(3, n_restarts=2, tol=0.1),
    "plain": smoother(),
    "refine": smoother(refine=True),
    "switch": smoother(switch=True),
    "semantic": smoother(
        contexts=("parent", "semantic", "corpus"), encoder=toy_encoder, vocabulary=FORUM.vocabulary
    ),
    "table": ThreadTopicModel(3),
}
every_model = pytest.mark.parametrize("name", MODELS)
every_model_of_counts = pytest.mark.parametrize("name", [x for x in MODELS if x != "table"])


def make(name, **params):
    return clone(MODELS[name]).set_params(random_state=0, **params)


def data(name):
    return TABLE if name == "table" else COUNTS


def metadata(name, links=LINKS):
    if name == "stm":
        return {"prevalence": links["thread"] % 2}
    return {} if name in ("gibbs", "table") else {"parents": links}


@cache
def fitted(name):
    return make(name, n_jobs=2).fit(data(name), **metadata(name))


def transform(name, rows=slice(None), model=None):
    return (model or fitted(name)).transform(data(name)[rows], **metadata(name, LINKS[rows]))


@every_model
def test_transform_from_several_threads_at_once(name):
    batches = [slice(start, None) for start in range(0, 200, 50)]
    expected = [transform(name, rows) for rows in batches]
    model, together = deepcopy(fitted(name)), threading.Barrier(len(batches))

    def serve(rows):
        together.wait()
        return [transform(name, rows, model) for _ in range(3)]

    with ThreadPoolExecutor(len(batches)) as pool:
        for found, wanted in zip(pool.map(serve, batches), expected, strict=True):
            assert_array_equal(found, [wanted] * 3)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
def test_transform_in_a_forked_pool():
    expected = [transform(name) for name in MODELS]  # the parent has run threads and kernels
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert_array_equal(pool.map_async(transform, MODELS).get(timeout=60), expected)


FIRST_USE = """
import json, sys, sklearn.base
before = set(sys.modules)
import skthread
imported = sorted({name.split(".")[0] for name in sys.modules} - before)
import pandas
from skthread._runtime.random import next_state
table = pandas.DataFrame(skthread.datasets.make_threads(30, random_state=0).table)
total = skthread.ThreadTopicModel(3).fit_transform(table).sum(axis=1).mean()
cache = next_state.stats.cache_path
print(json.dumps(dict(imported=imported, path=skthread.__path__[0], cache=cache, total=total)))
"""


@pytest.fixture(scope="module")
def first_use(tmp_path_factory):
    """What a new process finds. Permissions do not bind root, so files block the caches' paths."""
    folder = tmp_path_factory.mktemp("install")
    package, ignore = folder / "skthread", shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(skthread.__file__).parent, package, ignore=ignore)
    for parent in {path.parent for path in package.rglob("*.py")}:
        (parent / "__pycache__").touch()
    (folder / "file").touch()
    env = {k: v for k, v in os.environ.items() if k not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    env["HOME"], files = str(folder / "file" / "home"), set(folder.rglob("*"))
    command = [sys.executable, "-c", FIRST_USE]
    found = json.loads(subprocess.check_output(command, cwd=folder, env=env, timeout=300))
    assert Path(found["path"]).samefile(package)
    return found | {"written": set(folder.rglob("*")) - files}


def test_import_loads_no_optional_dependency(first_use):
    optional = "pandas polars pyarrow matplotlib dask distributed faiss torch"
    assert "numba" in first_use["imported"]
    assert not set(optional.split()).intersection(first_use["imported"])


@pytest.mark.skipif(sys.platform == "win32", reason="its home is not set by HOME")
def test_a_read_only_install_with_no_home(first_use):
    assert first_use["total"] == pytest.approx(1)
    assert first_use["cache"] is None
    assert not first_use["written"]


@pytest.fixture(scope="module")
def fitter():
    """Returns a running `interrupted_fits.py`, which is replaced only if a test had to kill it."""
    started = []

    def get():
        if not started or started[-1].poll() is not None:
            command = [sys.executable, Path(__file__).with_name("interrupted_fits.py")]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            started.append(subprocess.Popen(command, bufsize=0, **pipes))
        return started[-1]

    yield get
    for process in started:
        process.kill()
        process.communicate()


def expect(process, word, *, within):
    is_ready = select.select([process.stdout], [], [], within)[0]
    if (said := process.stdout.readline().decode().strip() if is_ready else None) != word:
        process.kill()
        process.wait()
    assert said == word, f"not {word} within {within} s"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("name", FITS)
def test_ctrl_c_stops_every_thread_within_two_seconds(fitter, name, n_jobs):
    process = fitter()
    process.stdin.write(f"{name} {n_jobs}\n".encode())
    expect(process, "running", within=180)
    time.sleep(0.2)
    process.send_signal(signal.SIGINT)
    expect(process, "stopped", within=2)


def test_a_task_stops_inside_a_long_map_when_another_fails():
    began, ended, steps = threading.Event(), threading.Event(), []

    def fail():
        began.wait()
        raise ZeroDivisionError

    def work():
        began.set()
        try:
            with Workers(2) as workers:
                workers.map(lambda step: steps.append(time.sleep(0.01)), range(2000))
        finally:
            ended.set()

    with pytest.raises(ZeroDivisionError):
        run_tasks([fail, work], 2)
    assert ended.wait(30)
    assert len(steps) < 1000


@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
def test_a_progress_bar_on_any_backend(backend):
    with joblib.parallel_config(backend):
        assert run_tasks([int, str], 2, bar="Tasks") == [0, ""]


def count_steps(monkeypatch, fail_at=None):
    """Count the calls of `Workers.map`, which every stage of every fit makes."""
    calls, original = [], Workers.map

    def counted(*args):
        calls.append(None)
        if len(calls) == fail_at:
            raise MemoryError
        return original(*args)

    monkeypatch.setattr(Workers, "map", counted)
    return calls


@every_model
def test_a_failed_fit_changes_nothing(name, monkeypatch):
    X, params = data(name)[:200].copy(), deepcopy(metadata(name, LINKS[:200]))
    if name not in ("table", "semantic"):
        X = X[:, :100]
    inputs = joblib.hash(deepcopy((X, params)))
    with monkeypatch.context() as patch:
        calls = count_steps(patch)
        make(name).fit(X, **params)
    used, fresh = deepcopy(fitted(name)).set_params(n_jobs=None), make(name)
    for model in (used, fresh):
        state = dict(vars(model))
        for step in (1, len(calls) // 2, len(calls)):
            with monkeypatch.context() as patch:
                count_steps(patch, fail_at=step)
                with pytest.raises(MemoryError):
                    model.fit(X, **params)
            assert vars(model).keys() == state.keys()
            assert all(getattr(model, key) is value for key, value in state.items())
    assert_array_equal(transform(name, model=used), transform(name))
    with pytest.raises(NotFittedError):
        transform(name, model=fresh)
    assert joblib.hash(deepcopy((X, params))) == inputs


def scrambled(counts):
    """The same CSR matrix with unsorted indices, one entry a token, and stored zeros."""
    cells = counts.tocoo()
    rows, words = (np.repeat(x, cells.data.astype(int) + 1) for x in (cells.row, cells.col))
    values = np.ones(len(rows))
    values[np.cumsum(cells.data.astype(int) + 1) - 1] = 0
    order = np.lexsort((np.random.default_rng(0).random(len(rows)), rows))
    offsets = np.searchsorted(rows, np.arange(counts.shape[0] + 1))
    return sp.csr_array((values[order], words[order], offsets), shape=counts.shape)


def with_long_indices(counts):
    counts = counts.copy()
    counts.indices, counts.indptr = counts.indices.astype(np.int64), counts.indptr.astype(np.int64)
    return counts


def forms():
    yield from (COUNTS.asformat(x) for x in ("csc", "coo", "bsr", "lil", "dok", "dia"))
    yield from (COUNTS.astype(dtype) for dtype in (np.float32, np.uint8, np.int64))
    yield from (sp.csr_matrix(COUNTS), with_long_indices(COUNTS), with_long_indices(COUNTS.tocsc()))
    yield from (scrambled(COUNTS), scrambled(COUNTS).astype(np.float32), scrambled(COUNTS).tocoo())
    yield from (COUNTS.toarray(), np.asfortranarray(COUNTS.toarray(), np.float32))


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@every_model_of_counts
def test_every_form_of_matrix_gives_the_same_result_and_is_left_alone(name):
    expected = transform(name)
    for X in forms():
        before = pickle.dumps(X)
        assert_array_equal(fitted(name).transform(X, **metadata(name)), expected)
        if name in ("gibbs", "plain"):
            assert_array_equal(make(name).fit_transform(X, **metadata(name)), expected)
        assert pickle.dumps(X) == before


@every_model
def test_read_only_memory_maps(name, tmp_path):
    awkward = with_long_indices(scrambled(COUNTS))
    awkward.data = awkward.data.astype(np.float32)
    joblib.dump(
        (fitted(name), TABLE if name == "table" else awkward, metadata(name)), tmp_path / "x"
    )
    model, X, params = joblib.load(tmp_path / "x", mmap_mode="r")
    assert not model.components_.flags.writeable
    assert name == "table" or not X.indices.flags.writeable
    assert_array_equal(make(name).fit_transform(X, **params), transform(name))
    assert_allclose(model.transform(X, **params), transform(name), atol=1e-6)


def malformed():
    def broken(form, field, position, value):
        X = COUNTS.asformat(form, copy=True)
        getattr(X, field)[position] = value
        return X

    for value in (-1, max(COUNTS.shape), 2**30):
        yield from (broken(form, "indices", 5, value) for form in ("csr", "csc", "bsr"))
        yield from (broken("coo", field, 5, value) for field in ("row", "col"))
    for form in ("csr", "csc"):
        for position, value in [(0, -9), (3, 2**30), (3, -1), (-1, 2**30), (-1, 0)]:
            yield broken(form, "indptr", position, value)
    for form in ("csr", "csc", "coo"):
        X = COUNTS.asformat(form, copy=True)
        X.data = X.data[:-1]
        yield X
    yield broken("lil", "rows", 0, [2**30] * COUNTS[[0]].nnz)
    yield broken("lil", "data", 0, [1] * 10_000)
    X = with_long_indices(COUNTS)
    X.indices[5] += 2**32  # in range again once cut to 32 bits
    yield X


@every_model_of_counts
def test_a_malformed_matrix_is_refused(name):
    for X in malformed():
        for method in (make(name).fit, fitted(name).transform, fitted(name).score):
            with pytest.raises(ValueError, match=f"malformed {X.format.upper()} matrix"):
                method(X, **metadata(name))


@every_model_of_counts
@pytest.mark.parametrize("count", [10**12, 2**63 - 1, 1e300])
def test_an_absurd_count_is_refused(name, count):
    X = COUNTS.astype(type(count))
    X.data[0] = count
    for method in (make(name).fit, fitted(name).transform, fitted(name).score):
        with pytest.raises(ValueError, match="up to 16,777,216 in one message"):
            method(X, **metadata(name))


@every_model_of_counts
@pytest.mark.parametrize("shape", [(10**12, 5), (5, 10**12)])
def test_an_absurd_shape_is_refused(name, shape):
    with pytest.raises(ValueError, match="up to 1,000,000,000 messages and 16,777,216 words"):
        make(name).fit(sp.coo_array(([1], ([0], [0])), shape=shape))


@pytest.mark.parametrize(
    ("name", "parameter"),
    [
        ("gibbs", "n_components"),
        ("stm", "n_components"),
        ("stm", "n_restarts"),
        ("refine", "estimator__n_components"),
        ("plain", "n_bootstrap"),
        ("plain", "n_refit"),
        ("plain", "n_placebo"),
        ("table", "n_components"),
    ],
)
def test_an_absurd_setting_is_refused(name, parameter, monkeypatch):
    count_steps(monkeypatch, fail_at=1)  # no work may begin
    with pytest.raises(ValueError, match=rf"{parameter.split('__')[-1]}.* <= \d+"):
        make(name, **{parameter: 10**12}).fit(data(name), **metadata(name))


@every_model
def test_absurd_numbers_of_jobs(name):
    with pytest.raises(ValueError, match="n_jobs"):
        make(name, n_jobs=0).fit(data(name), **metadata(name))
    model = make(name, n_jobs=10**12)
    assert_array_equal(model.fit_transform(data(name), **metadata(name)), transform(name))


def test_a_pickle_holds_no_message():
    table = TABLE.assign(text=[f"{text} zebra{n}crossing" for n, text in enumerate(TABLE.text)])
    table = table.assign(author="somebody")
    options = {"switch": True, "refine": True, "contexts": ("parent", "semantic")}
    model = ThreadTopicModel(smoother=smoother(encoder=toy_encoder, **options), random_state=0)
    model.fit(table).transform(table)
    content = pickle.dumps(model)
    assert model.vocabulary_[0].encode() in content
    assert b"zebra" not in content
    assert b"somebody" not in content
    for text in TABLE.text:
        words = text.split()
        assert " ".join(words[:3]).encode() not in content
        assert " ".join(sorted(words)[:3]).encode() not in content


@every_model
def test_a_pickle_grows_with_the_rows_only_where_an_option_needs_it(name):
    def size(n_threads):
        forum = make_threads(n_threads, n_topics=3, random_state=0)
        X = pd.DataFrame(forum.table) if name == "table" else forum.counts
        model = make(name).fit(X, **metadata(name, forum.links))
        n_long = (forum.counts.sum(axis=1) >= 30).sum()
        needed = {"switch": 8 * X.shape[0], "semantic": (4 * DIMENSION + 8 * 3 + 32) * n_long}
        return len(pickle.dumps(model)) - needed.get(name, 0), X.shape[0]

    (small, few), (large, many) = size(100), size(300)
    assert large - small < (many - few) / 4  # far less than a byte a row


@every_model
def test_sparse_input_is_never_made_dense(name):
    n_rows, n_words = 20_000, 20_000
    words = [f"word{n}x" for n in range(n_words)]
    if name == "table":
        texts = [f"{words[n // 2]} {words[n // 2 + n_words // 2]}" for n in range(n_rows)]
        empty = pd.DataFrame({"id": [f"new{n}" for n in range(n_rows)], "text": texts})
        X = pd.concat([TABLE.astype({"id": object}), empty])
        model = make(name, smoother=smoother(), n_components=None, vectorizer=CountVectorizer())
        params = {}
    else:
        X, parents = COUNTS.copy(), np.append(LINKS["parent_row"], np.full(n_rows, -1))
        X.resize(len(parents), n_words)
        params = metadata(name, reply_links(np.arange(len(parents)), parents))
        model = make(name, **({"vocabulary": words} if name == "semantic" else {}))
    fitted(name)  # compiling is slow while memory is traced
    tracemalloc.start()
    try:
        model.fit(X, **params).transform(X, **params)
        model.score(X, **params)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert model.components_.shape[1] >= n_words
    assert peak < n_rows * n_words / 4  # even a table of bytes would be four times this
