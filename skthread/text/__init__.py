"""From raw messages to word counts: quotes and copied text out, then tokens that suit forums."""

from skthread.text._copies import strip_copied_runs
from skthread.text._quotes import strip_quotes
from skthread.text._vectorizer import ForumVectorizer

__all__ = ["ForumVectorizer", "strip_copied_runs", "strip_quotes"]
