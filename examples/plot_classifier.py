"""
Features for a classifier
=========================

A reply of two or three words says little about its subject, but its thread says more. Smoothed
topic mixes carry that into any scikit-learn classifier.
"""

# %%
# Replies here have one to four words. The label is each message's true main topic.
import warnings

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from skthread import SmallSampleWarning, ThreadSmoothingTransformer, ThreadTopicModel
from skthread.datasets import make_threads
from skthread.model_selection import ThreadKFold

forum = make_threads(700, reply_length=(1, 4), random_state=0)
comments = pd.DataFrame(forum.table)
labels = forum.mixes.argmax(axis=1)

# With so few words to hold out, the pseudo-counts are rough. Here only the accuracy is reported.
warnings.simplefilter("ignore", SmallSampleWarning)

# %%
# :class:`~skthread.ThreadTopicModel` reads the links from the table, so a plain pipeline and a
# plain scorer will do. ``contexts=()`` is the control: the same base, with nothing borrowed. The
# folds hold whole threads, or the test replies would have their parents among the training rows.
unsmoothed = ThreadSmoothingTransformer(contexts=())
features = {
    "TF-IDF": make_column_transformer((TfidfVectorizer(), "text")),
    "Topics, no context": ThreadTopicModel(5, smoother=unsmoothed, random_state=0),
    "Topics, with context": ThreadTopicModel(5, random_state=0),
}
accuracy = {}
for name, step in features.items():
    pipeline = make_pipeline(step, LogisticRegression())
    accuracy[name] = cross_val_score(
        pipeline, comments, labels, cv=ThreadKFold(3), scoring="accuracy", error_score="raise"
    )
    print(f"{name:22}{accuracy[name].mean():.3f}")

# %%
# Context gives the best accuracy in every fold. It includes later replies, so to predict a message
# as it arrives, pass only the rows that existed then.
_, ax = plt.subplots(figsize=(6, 2.2), layout="constrained")
for name, folds in accuracy.items():
    ax.plot(folds, [name] * len(folds), "o", color="#0072B2", alpha=0.7)
ax.set(xlabel="Accuracy in each fold", ylim=(2.5, -0.5))
ax.spines[["top", "right"]].set_visible(False)
plt.show()
