"""
Features for a classifier
=========================

The context that helps depends on the label. :class:`~skthread.ThreadFeatures` lets the labels
choose it.
"""

# %%
# Replies here have one to four words. One label is the subject of the whole thread. The other is
# the main topic of the message that a reply answers.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from skthread import ThreadFeatures
from skthread.datasets import make_threads
from skthread.model_selection import ThreadKFold

forum = make_threads(200, rate=0.5, reply_length=(1, 4), random_state=0)
comments, topic = pd.DataFrame(forum.table), forum.mixes.argmax(axis=1)
labels = {
    "The thread's subject": topic[forum.parents < 0][forum.threads],
    "The parent's topic": np.where(forum.parents < 0, topic, topic[forum.parents]),
}

# %%
# The features read the links from the table, so a plain pipeline and a plain scorer will do. The
# folds hold whole threads, or the test replies would have their parents among the training rows.
# By default each message sees only its ancestors, as it would when it arrives.
steps = {
    "TF-IDF": make_column_transformer((TfidfVectorizer(), "text")),
    "ThreadFeatures": ThreadFeatures(random_state=0),
}
for label, y in labels.items():
    for name, step in steps.items():
        pipeline = make_pipeline(step, LinearSVC())
        scores = cross_val_score(pipeline, comments, y, cv=ThreadKFold(3), error_score="raise")
        print(f"{label:22}{name:16}accuracy {scores.mean():.3f}")

# %%
# The summary says what was chosen, and what each context was worth.
fits = {label: ThreadFeatures(random_state=0).fit(comments, y) for label, y in labels.items()}
print(fits["The parent's topic"].summary())

# %%
# The first label draws on the thread, and the second on the parent.
_, axes = plt.subplots(1, 2, figsize=(7, 2.4), sharex=True, sharey=True, layout="constrained")
for ax, (label, features) in zip(axes, fits.items(), strict=True):
    worth = features.summary().to_frame().query("section == 'Points lost without'")
    ax.hlines(worth["quantity"], worth["low"], worth["high"], color="#0072B2")
    ax.plot(worth["estimate"], worth["quantity"], "o", color="#0072B2")
    ax.set(title=label, xlabel="Points of variance lost without it")
    ax.spines[["top", "right"]].set_visible(False)
plt.show()
