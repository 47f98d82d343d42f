"""Our models and their peers, each as `fit(corpus, n_topics, seed)`, giving mixes and topics."""

import importlib.util
from functools import partial

import numpy as np
import pandas as pd
from _corpus import Corpus, pool_threads
from _harness import PEERS
from sklearn.decomposition import NMF, LatentDirichletAllocation
from sklearn.preprocessing import normalize

from skthread import GibbsLDA, ThreadSmoothingTransformer

DEFAULT_CONTEXTS = ThreadSmoothingTransformer().contexts
PEER_SWEEPS = 1000  # topica's default


def is_installed(package):
    return importlib.util.find_spec(package) is not None


def available(names):
    """Those of `names` that can run here."""
    absent = tuple(package for package in PEERS if not is_installed(package))
    if skipped := [name for name in names if name.startswith(absent)]:
        print(f"Not installed, so skipped: {', '.join(skipped)}")
    return [name for name in names if name not in skipped]


def load_topica():
    import topica

    topica.enable_experimental()
    return topica


def fit_base(corpus, n_topics, seed, base=GibbsLDA):
    model = base(n_topics, random_state=seed).fit(corpus.counts)
    return model.transform(corpus.counts), normalize(model.components_, "l1")


def fit_threaded(corpus, n_topics, seed, base=GibbsLDA, **settings):
    model = ThreadSmoothingTransformer(
        base(n_topics), vocabulary=corpus.vocabulary, random_state=seed, **settings
    ).fit(corpus.counts, parents=corpus.links)
    return model.transform(corpus.counts, parents=corpus.links), model.components_


def fit_on_pooled_threads(corpus, n_topics, seed, fit):
    """Each thread is one document, and each of its messages gets that document's mix."""
    counts, threads = pool_threads(corpus.counts, corpus.links)
    documents = Corpus(counts, np.full(counts.shape[0], -1), corpus.vocabulary)
    mixes, topics = fit(documents, n_topics, seed)
    return mixes[threads], topics


def fit_topica_lda(corpus, n_topics, seed, **settings):
    topica = load_topica()
    documents = topica.Corpus.from_documents(corpus.token_lists)
    model = topica.LDA(n_topics, seed=seed, **settings)
    model.fit(documents, iters=PEER_SWEEPS)
    return (
        restore_rows(model.doc_topic, documents.kept_indices, corpus),
        restore_words(model.topic_word, documents.vocabulary, corpus),
    )


def fit_threadtm(corpus, n_topics, seed, **base_settings):
    model = load_topica().ThreadTM(n_topics, seed=seed, base_kwargs=base_settings)
    model.fit(corpus.token_lists, corpus.parents, iters=PEER_SWEEPS)
    return (
        restore_rows(model.doc_topic_all, range(len(corpus.parents)), corpus),
        restore_words(model.topic_word, model.vocabulary, corpus),
    )


def fit_tomotopy(corpus, n_topics, seed):
    model = start_tomotopy(corpus, n_topics, seed)
    model.train(PEER_SWEEPS, workers=1)
    return read_tomotopy(model, corpus)


def start_tomotopy(corpus, n_topics, seed):
    import tomotopy

    model = tomotopy.LDAModel(k=n_topics, seed=seed)
    for tokens in filter(None, corpus.token_lists):
        model.add_doc(tokens)
    return model


def read_tomotopy(model, corpus):
    rows = np.flatnonzero(corpus.lengths)
    topics = list(map(model.get_topic_word_dist, range(model.k)))
    return (
        restore_rows([document.get_topic_dist() for document in model.docs], rows, corpus),
        restore_words(topics, model.used_vocabs, corpus),
    )


def restore_rows(mixes, rows, corpus):
    """A peer's mixes of `rows`, with its mean mix for each message that it left out."""
    table = pd.DataFrame(np.asarray(mixes, float), index=rows).reindex(range(len(corpus.parents)))
    return normalize(table.fillna(table.mean()).to_numpy(), "l1")


def restore_words(topics, words, corpus):
    """A peer's topics over `words`, in the order of our columns."""
    table = pd.DataFrame(np.asarray(topics, float), columns=list(words))
    return normalize(table.reindex(columns=corpus.vocabulary, fill_value=0).to_numpy(), "l1")


SYSTEMS = {
    "gibbs": fit_base,
    "smoothed": fit_threaded,
    "refined": partial(fit_threaded, refine=True),
    "switch": partial(fit_threaded, switch=True),
    "refined_switch": partial(fit_threaded, refine=True, switch=True),
    "sklearn_lda": partial(fit_base, base=LatentDirichletAllocation),
    "refined_sklearn_lda": partial(fit_threaded, base=LatentDirichletAllocation, refine=True),
    "refined_nmf": partial(fit_threaded, base=NMF, refine=True),
    "gibbs_pooled_threads": partial(fit_on_pooled_threads, fit=fit_base),
    "topica_lda": fit_topica_lda,
    "topica_lda_warp": partial(fit_topica_lda, sampler="warp"),
    "topica_threadtm": fit_threadtm,
    "topica_threadtm_warp": partial(fit_threadtm, sampler="warp"),
    "topica_pooled_threads": partial(fit_on_pooled_threads, fit=fit_topica_lda),
    "tomotopy_lda": fit_tomotopy,
}
