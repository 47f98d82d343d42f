"""
When only some replies stay on topic
====================================

One pseudo-count lends the same to every reply of a given length. That helps the replies that follow
their parent, and hurts those that change the subject. With ``switch=True``, each reply's own words
decide whether it borrows.
"""

# %%
# In this forum half of the replies follow their parent, and the others start afresh.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import roc_auc_score

from skthread import GibbsLDA, ThreadSmoothingTransformer
from skthread.datasets import make_threads
from skthread.plot import EffectsDisplay

forum = make_threads(400, rate=0.5, reply_length=(6, 24), random_state=0)
fits = {}
for name, switch in [("without the switch", False), ("with the switch", True)]:
    model = ThreadSmoothingTransformer(GibbsLDA(5), switch=switch, n_bootstrap=200, random_state=0)
    fits[name] = model.fit(forum.counts, parents=forum.links)

# %%
# The switch gets more out of the same conversation.
EffectsDisplay.from_estimator(fits)
plt.show()

# %%
# ``rho_`` estimates the share of replies that inherit. It is a parameter of the model, not a count.
model, is_reply = fits["with the switch"], forum.parents >= 0
follows = forum.inherits[is_reply]
low, high = model.rho_ci_
print(f"rho: {model.rho_:.2f} [{low:.2f}, {high:.2f}]; true share: {follows.mean():.2f}")

# %%
# ``inherit_proba`` ranks the replies. Those that follow their parent mostly rank higher, but the
# groups overlap: a fresh mix can resemble the parent's by chance, and a short reply says little.
weights = model.inherit_proba(forum.counts, parents=forum.links)[is_reply]
print(f"Area under the ROC curve: {roc_auc_score(follows, weights):.2f}")

_, ax = plt.subplots(figsize=(6, 3.2), layout="constrained")
bins = np.linspace(0, 1, 21)
ax.hist(weights[follows], bins, color="#56B4E9", label="Follows its parent")
ax.hist(weights[~follows], bins, color="#D55E00", histtype="step", lw=2, label="Starts afresh")
ax.set(xlabel="Probability of inheriting", ylabel="Replies")
ax.legend(frameon=False, loc="upper center")
ax.spines[["top", "right"]].set_visible(False)
plt.show()
