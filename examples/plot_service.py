"""
Scoring replies as they come
============================

Fit once, save, and score each new message with the earlier ones of its thread. A message sees only
its past, so the service gets the very scores that an offline evaluation does.
"""

# %%
# Offline: fit the features and a classifier on some threads, and store both.
import tempfile
from collections import defaultdict
from pathlib import Path

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import skthread
from skthread.datasets import make_threads

forum = make_threads(200, n_topics=3, reply_length=(1, 4), random_state=0)
comments = pd.DataFrame(forum.table).assign(thread_id=forum.threads)
comments["created"] = pd.date_range("2024-01-01", periods=len(comments), freq="min")
labels, is_old = forum.mixes.argmax(axis=1), forum.threads < 185

features = skthread.ThreadFeatures(time="created", random_state=0)
X = features.fit_transform(comments[is_old], labels[is_old])
classifier = LogisticRegression().fit(X, labels[is_old])

folder = tempfile.TemporaryDirectory()
features.save(Path(folder.name, "features.skthread"))
joblib.dump(classifier, Path(folder.name, "classifier.joblib"))


# %%
# Online: the model remembers no thread, so the service keeps each one's messages. A real one would
# read them from its database.
class Service:
    def __init__(self, path):
        self.features = skthread.load(Path(path, "features.skthread"))
        self.classifier = joblib.load(Path(path, "classifier.joblib"))
        self.threads = defaultdict(list)

    def score(self, message):
        earlier = self.threads[message["thread_id"]]
        row = self.features.transform(pd.DataFrame([message]), context=pd.DataFrame(earlier))
        earlier.append(message)
        return self.classifier.predict_proba(row)[0]


service = Service(folder.name)
folder.cleanup()
new = comments[~is_old]
served = np.array([service.score(message) for message in new.to_dict("records")])
print(
    f"Accuracy on {len(new)} new messages: {(served.argmax(axis=1) == labels[~is_old]).mean():.3f}"
)

# %%
# One call on the finished threads gives the same probabilities.
offline = classifier.predict_proba(features.transform(new))
np.testing.assert_allclose(served, offline, atol=1e-5)

_, ax = plt.subplots(figsize=(3.4, 3.2), layout="constrained")
ax.plot(offline[:, 0], served[:, 0], ".", color="#0072B2", alpha=0.7)
ax.set(xlabel="Probability offline", ylabel="Probability as served")
ax.spines[["top", "right"]].set_visible(False)
plt.show()
