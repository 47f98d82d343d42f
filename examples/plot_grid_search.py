"""
Choosing the base and the number of topics
==========================================

``score`` hides the same words from every candidate, so one search can rank different topic models
and different numbers of topics.
"""

# %%
# The forum has five topics. The links travel as metadata, which needs routing.
import matplotlib.pyplot as plt
import pandas as pd
import sklearn
from sklearn.decomposition import NMF
from sklearn.model_selection import GridSearchCV

from skthread import GibbsLDA, ThreadSmoothingTransformer
from skthread.datasets import make_threads
from skthread.model_selection import ThreadKFold

forum = make_threads(300, n_topics=5, reply_length=(8, 20), random_state=0)

# %%
# :class:`~skthread.model_selection.ThreadKFold` keeps each thread in one fold. Only the score
# matters here, so the placebo and the bootstrap are off. Without ``error_score="raise"``, a search
# would turn any error into a NaN score.
search = GridSearchCV(
    ThreadSmoothingTransformer(n_placebo=0, n_bootstrap=0, random_state=0),
    {"estimator": [GibbsLDA(), NMF(max_iter=1000)], "estimator__n_components": [2, 3, 5, 8, 12]},
    cv=ThreadKFold(2),
    error_score="raise",
)
with sklearn.config_context(enable_metadata_routing=True):
    search.fit(forum.counts, parents=forum.links)

results = pd.DataFrame(search.cv_results_)
results["base"] = [type(base).__name__ for base in results["param_estimator"]]
results["topics"] = results["param_estimator__n_components"]
scores = results.pivot(index="topics", columns="base", values="mean_test_score")
print(scores.round(3))

# %%
# Both curves climb steeply up to the five topics that were planted, and extra topics add nothing.
# Where a curve is flat, take the smallest number of topics on the plateau.
_, ax = plt.subplots(figsize=(6, 3.5), layout="constrained")
scores.plot(ax=ax, style=["o-", "s--"], color=["#0072B2", "#D55E00"], xticks=scores.index)
ax.set(xlabel="Number of topics", ylabel="Gain over unigrams (nats per token)")
ax.spines[["top", "right"]].set_visible(False)
plt.show()
