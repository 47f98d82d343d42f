"""Whole workflows, each as `fit(table, seed, options)`, from raw text to what a user sees.

That is each message's main topic, and each topic's top terms. The peers get texts without quotes,
tags and links, and the stop words of English and of --languages.
"""

from functools import partial

import numpy as np
import stopwordsiso
from _corpus import count_words, make_vectorizer, own_words
from _systems import SYSTEMS
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from skthread import ThreadTopicModel

N_TERMS = 20  # more than are scored, since the words of a phrase may repeat other terms
# What scikit-learn's list leaves of English talk.
_CHATTER = "aren couldn didn doesn don hasn haven isn just like shouldn wasn weren won wouldn"


def stop_words(options):
    others = stopwordsiso.stopwords(options.languages.split(",")) if options.languages else ()
    return sorted({*ENGLISH_STOP_WORDS, *_CHATTER.split(), *others})


def fit_skthread(table, seed, options, with_encoder=False):
    encoder = options.encode if with_encoder else None
    model = ThreadTopicModel(options.topics, encoder=encoder, random_state=seed)
    return model.fit_transform(table).argmax(axis=1), model.top_words(N_TERMS)


def fit_on_counts(table, seed, options, fit):
    corpus = count_words(table, stop_words(options))
    mixes, topics = fit(corpus, options.topics, seed)
    return mixes.argmax(axis=1), corpus.vocabulary[np.argsort(-topics)[:, :N_TERMS]]


def fit_bertopic(table, seed, options, with_kmeans=False):
    """HDBSCAN's clusters are merged down to --topics, and each outlier joins the nearest."""
    from bertopic import BERTopic
    from umap import UMAP

    texts = list(map(own_words, table["text"]))
    vectors = options.encode(texts)
    model = BERTopic(
        language="multilingual",  # which keeps accented letters
        top_n_words=N_TERMS,
        nr_topics=None if with_kmeans else options.topics + 1,  # the outliers count as one
        # Its documented defaults, with a seed.
        umap_model=UMAP(15, n_components=5, metric="cosine", min_dist=0, random_state=seed),
        hdbscan_model=KMeans(options.topics, random_state=seed) if with_kmeans else None,
        vectorizer_model=make_vectorizer(stop_words(options), min_df=1),  # it counts by topic
    )
    main, _ = model.fit_transform(texts, vectors)
    if min(main) < 0:
        main = model.reduce_outliers(texts, main, strategy="embeddings", embeddings=vectors)
    topics = [terms for topic, terms in model.get_topics().items() if topic >= 0]
    return np.array(main), [[term for term, _ in terms] for terms in topics]


WITH_ENCODER = {
    "skthread_encoder": partial(fit_skthread, with_encoder=True),
    "bertopic": fit_bertopic,
    "bertopic_kmeans": partial(fit_bertopic, with_kmeans=True),
}
WORKFLOWS = {
    "skthread": fit_skthread,
    **WITH_ENCODER,
    "topica_threadtm": partial(fit_on_counts, fit=SYSTEMS["topica_threadtm"]),
    "topica_pooled_threads": partial(fit_on_counts, fit=SYSTEMS["topica_pooled_threads"]),
}
