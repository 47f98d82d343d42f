"""
Real Reddit threads
===================

5,042 messages from two subreddits, with their quotes, links and deleted comments left in. This
downloads 1.5 MB once, and needs ``pip install "skthread[plot]"``.
"""

# %%
import matplotlib.pyplot as plt

from skthread import ThreadTopicModel, plot
from skthread.datasets import fetch_reddit_threads

comments = fetch_reddit_threads()
print(comments["community"].value_counts())

# %%
# The table has the column names that the model expects. Each subreddit gets its own pseudo-counts.
model = ThreadTopicModel(20, community="community", random_state=0).fit(comments)
print(model.summary())

# %%
# The topics, by their words and by the message that shows each best.
plot.TopWordsDisplay.from_estimator(model)
for message in model.top_messages(comments, n=1).itertuples():
    print(f"{message.topic:2}  {' '.join(message.text.split())[:90]}")

# %%
# How much each subreddit borrows, and which replies gain.
plot.PseudoCountDisplay.from_estimator(model)
plot.GainByLengthDisplay.from_estimator(model)

# %%
# One thread, with each message read alone and in its place.
plot.ThreadDisplay.from_estimator(model, comments)
plt.show()
