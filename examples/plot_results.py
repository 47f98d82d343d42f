"""
Topics by group, over time and from reply to reply
==================================================

The figures of a paper, on a simulated forum in which cooking belongs to one board and cycling grows
over a year. :doc:`/results` explains each estimate.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from skthread import ThreadTopicModel, inspection, plot
from skthread.datasets import make_threads

N_THREADS = 600
forum, rng = make_threads(N_THREADS, n_topics=4, random_state=0), np.random.default_rng(0)
cooking, cycling = forum.mixes[forum.parents < 0, :2].T
board = np.where(rng.random(N_THREADS) < 0.3 + 0.6 * cooking, "home", "away")
day = 365 * rng.random(N_THREADS) ** (1 / (1 + 2 * cycling))
comments = pd.DataFrame(forum.table).assign(
    board=board[forum.threads],
    date=pd.Timestamp("2024-01-01") + pd.to_timedelta(day[forum.threads], "D"),
)

# %%
# How many topics
# ---------------
# Past the planted number, the spare topics do not recur in the other half of the threads.
scan = inspection.scan_n_topics(ThreadTopicModel(), comments, [2, 3, 4, 6, 8])
plot.TopicScanDisplay(scan).plot()
plt.show()

# %%
model = ThreadTopicModel(scan.n_topics[scan.recommended].item(), random_state=0).fit(comments)
print(inspection.topic_table(model, comments)[["name", "share", "coherence"]].round(2))

# %%
# By group and over time
# ----------------------
plot.TopicSharesDisplay.from_estimator(model, comments, "board")
plt.show()

# %%
plot.TopicTrendsDisplay.from_estimator(model, comments, "date", covariates="bs(date, df=4) + board")
plt.show()

# %%
# The regression tests both, each with the other held fixed.
plot.TopicEffectsDisplay.from_estimator(model, comments, "board + date")
plt.show()

# %%
# From reply to reply
# -------------------
# These replies follow their parents, so each topic has more share in the replies to it than in the
# rest of its thread.
plot.TopicTransitionsDisplay.from_estimator(model, comments)
plt.show()
