"""
Looking at a fit
================

The displays of :mod:`skthread.plot` show the topics, what smoothing does to one thread, and what
it gains. Each takes ``ax=``, and keeps its ``figure_`` for saving.
"""

# %%
import matplotlib.pyplot as plt
import pandas as pd

from skthread import ThreadTopicModel, plot
from skthread.datasets import make_threads

forum = make_threads(500, reply_length=(2, 16), concentration=8, random_state=0)
comments = pd.DataFrame(forum.table)
model = ThreadTopicModel(5, random_state=0).fit(comments)

# %%
# The topics
# ----------
# The five planted themes come back. A bar is a word's probability within its topic.
plot.TopWordsDisplay.from_estimator(model)
plt.show()

# %%
# One thread
# ----------
# On the left is what the model makes of each message alone, and on the right what it makes of it in
# the thread. The long opening post barely moves; short replies move most. Pass ``row=`` for the
# thread of a given message.

# sphinx_gallery_thumbnail_number = 2
plot.ThreadDisplay.from_estimator(model, comments)
plt.show()

# %%
# What is borrowed
# ----------------
# Replies in this forum follow their parent, and the parent gets the largest pseudo-count.
plot.PseudoCountDisplay.from_estimator(model)
plt.show()

# %%
# What that gains
# ---------------
# Completion is the gain over the base, the context effect is that over the corpus mean alone, and
# the edge effect is that of the true parent over a shuffled one. All three intervals lie above
# zero.
plot.EffectsDisplay.from_estimator(model)
plt.show()

# %%
# The shortest third of the replies gains most.
plot.GainByLengthDisplay.from_estimator(model)
plt.show()
