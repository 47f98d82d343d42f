"""The calls that bench_scale.py measures, and their inputs.

Each parameter of a function here names another one, whose result it is given. Only `size` and
`folder` come from outside.
"""

import json
from functools import partial

import numpy as np
import pandas as pd
from _corpus import Corpus, simulate_forum
from _systems import DEFAULT_CONTEXTS, fit_threadtm
from sklearn.feature_extraction.text import HashingVectorizer

import skthread

N_TOPICS, N_COMMUNITIES = 20, 10


def forum(size):
    return simulate_forum(size)


def data(size):
    forum = simulate_forum(size, with_texts=False)
    corpus = Corpus(forum.counts, forum.parents, forum.vocabulary)
    _ = corpus.links  # cached, and so saved with it
    return corpus


def table(size):
    return pd.DataFrame(forum(size).table)


def id_columns(forum):
    """Ids as text, which is how most exports have them."""
    ids, parents = ("m" + pd.Series(column).astype(str) for column in (forum.ids, forum.parent_ids))
    return ids, parents.where(forum.parents >= 0)


def _write_lines(path, records):
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def _messages(forum):
    """Each message's id, its parent's (None for a post), its post's, and its text."""
    posts = forum.ids[forum.parents < 0][forum.threads]
    for own, parent, post, text in zip(
        forum.ids, forum.parent_ids, posts, forum.texts, strict=True
    ):
        yield f"m{own}", f"m{parent}" if parent > 0 else None, f"m{post}", text


def reddit_dump(forum, folder):
    comments = (
        {
            "id": own,
            "parent_id": ("t3_" if parent == post else "t1_") + parent,
            "link_id": f"t3_{post}",
            "body": text,
        }
        for own, parent, post, text in _messages(forum)
        if parent
    )
    posts = ({"id": own, "title": text} for own, parent, _, text in _messages(forum) if not parent)
    return _write_lines(folder / "RC.ndjson", comments), _write_lines(folder / "RS.ndjson", posts)


def convokit_file(forum, folder):
    fields = ("id", "reply-to", "conversation_id", "text")
    records = (dict(zip(fields, message, strict=True)) for message in _messages(forum))
    return _write_lines(folder / "utterances.jsonl", records)


def _toy_encoder(texts):
    return HashingVectorizer(n_features=64, dtype=np.float32).transform(texts).toarray()


def _fit_gibbs(data, *, n_jobs):
    return skthread.GibbsLDA(N_TOPICS, n_jobs=n_jobs, random_state=0).fit(data.counts)


def _fit(data, *, communities=None, **settings):
    base = skthread.GibbsLDA(N_TOPICS)
    model = skthread.ThreadSmoothingTransformer(base, random_state=0, **settings)
    return model.fit(data.counts, parents=data.links, communities=communities)


def _fit_with(context, data, **settings):
    return _fit(data, contexts=(*DEFAULT_CONTEXTS, context), **settings)


INPUTS = {f.__name__: f for f in (forum, data, table, id_columns, reddit_dump, convokit_file)}
CASES = {
    "links": lambda id_columns: skthread.reply_links(*id_columns),
    "gibbs": partial(_fit_gibbs, n_jobs=1),
    "gibbs_2_cores": partial(_fit_gibbs, n_jobs=2),
    "smoothed": _fit,
    "refined": partial(_fit, refine=True, n_jobs=1),
    "refined_2_cores": partial(_fit, refine=True, n_jobs=2),
    "transform": lambda refined, data: refined.transform(data.counts, parents=data.links),
    "score": lambda refined, data: refined.score(data.counts, parents=data.links),
    "switch": partial(_fit, switch=True),
    "op": partial(_fit_with, "op"),
    "ancestors": partial(_fit_with, "ancestors"),
    "communities": lambda data: _fit(data, communities=data.links["thread"] % N_COMMUNITIES),
    "semantic": lambda data: _fit_with(
        "semantic", data, encoder=_toy_encoder, vocabulary=data.vocabulary
    ),
    "stm": lambda data: skthread.StructuralTopicModel(N_TOPICS, random_state=0).fit(
        data.counts, prevalence=data.links["thread"][:, None] % 2
    ),
    "table_fit": lambda table: skthread.ThreadTopicModel(N_TOPICS, random_state=0).fit(table),
    "table_fit_2_cores": lambda table: skthread.ThreadTopicModel(
        N_TOPICS, n_jobs=2, random_state=0
    ).fit(table),
    "table_transform": lambda table_fit, table: table_fit.transform(table),
    "read_reddit": lambda reddit_dump: skthread.io.read_reddit(*reddit_dump),
    "read_convokit": lambda convokit_file: skthread.io.read_convokit(convokit_file),
    "topica_threadtm": lambda data: fit_threadtm(data, N_TOPICS, 0),
}
