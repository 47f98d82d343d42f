"""
Two communities compared
========================

In one community people answer one another. In the other they stay on the thread's subject, whoever
they reply to. The fitted numbers tell the two apart.
"""

# %%
import matplotlib.pyplot as plt
import pandas as pd

from skthread import ThreadSmoothingTransformer, ThreadTopicModel, compare_fits
from skthread.datasets import make_threads
from skthread.plot import EffectsDisplay, ParentShareDisplay, PseudoCountDisplay

tables = {
    "debate": pd.DataFrame(
        make_threads(250, follows="parent", concentration=4, random_state=0).table
    ),
    "advice": pd.DataFrame(make_threads(250, follows="thread", random_state=1).table),
}

# %%
# A fit for each
# --------------
# Separate fits measure the effects in each community. ``n_refit`` repeats the calibration, so that
# the intervals also allow for the choice of held-out words and the base's seed.
smoother = ThreadSmoothingTransformer(n_refit=4)
fits = {
    name: ThreadTopicModel(5, smoother=smoother, random_state=0).fit(table)
    for name, table in tables.items()
}
EffectsDisplay.from_estimator(fits)
plt.show()

# %%
# Both gain from context, but only in the debate does the true parent beat a shuffled one. To test a
# difference, do not look for overlap between intervals: :func:`~skthread.compare_fits` gives it an
# interval of its own. Both of these lie above zero.
for quantity in ("edge_effect", "parent_share"):
    difference = compare_fits(fits["debate"], fits["advice"], quantity)
    print(f"{quantity}, debate less advice: {difference:+.3f}")

# %%
# The same for a table, and as a figure.
print(compare_fits(fits, quantity="net_parent_share").iloc[:, 1:8].round(2).to_string())
ParentShareDisplay.from_estimator(fits)
plt.show()

# %%
# One fit for both
# ----------------
# Separate fits have separate topics. For shared topics, fit once and name the column of
# communities: each gets pseudo-counts of its own. (:class:`~skthread.ThreadSmoothingTransformer`
# takes the same labels as ``fit(X, parents=links, communities=labels)``.) Ids must be unique in the
# joined table.
both = pd.concat(
    table.assign(
        community=name,
        id=name + table["id"].astype(str),
        parent_id=(name + table["parent_id"].astype(str)).where(table["parent_id"] != -1),
    )
    for name, table in tables.items()
)
model = ThreadTopicModel(5, smoother=smoother, community="community", random_state=0).fit(both)

# %%
# The debate leans mostly on the parent, and the advice forum mostly on the thread.
PseudoCountDisplay.from_estimator(model)
plt.show()
