"""
A semantic context
==================

A topic model knows only its own corpus. A sentence encoder also knows which words are related, so a
short reply can borrow from long messages that mean something similar, in any thread.

This downloads a corpus (1.5 MB) and an encoder (90 MB), and needs
``pip install sentence-transformers``.
"""

# %%
from sentence_transformers import SentenceTransformer

from skthread import ThreadSmoothingTransformer, ThreadTopicModel
from skthread.datasets import fetch_reddit_threads
from skthread.model_selection import ThreadKFold

comments = fetch_reddit_threads()
train, test = (comments.iloc[rows] for rows in next(ThreadKFold(4).split(comments)))
encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")

# %%
# Any function from a list of texts to vectors can be the encoder. It gets only the words that the
# model may see, so held-out words never leak through it. Both models are scored on the same hidden
# words of threads that neither has seen.
usual = ("parent", "thread", "corpus")
smoothers = {
    "without": ThreadSmoothingTransformer(contexts=usual, switch=True),
    "with": ThreadSmoothingTransformer(contexts=(*usual, "semantic"), switch=True, encoder=encoder),
}
for name, smoother in smoothers.items():
    model = ThreadTopicModel(20, smoother=smoother, random_state=0).fit(train)
    print(f"Gain over unigrams {name} the semantic context: {model.score(test):.3f} nats per token")

# %%
# Here the two scores are close, and the semantic context brings no gain on new threads. Measure it
# like this on your own corpus before you pay for the encoding.
#
# Neighbours are found from the parent's words as well as the reply's, so the semantic context can
# take over a part of the parent's work. To measure how far replies follow parents, fit without it.
print(model.summary())
