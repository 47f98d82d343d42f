"""From raw messages to word counts: quotes and copied text out, then tokens that suit forums."""

from skthread._text.copies import strip_copied_runs
from skthread._text.quotes import strip_quotes
from skthread._text.vectorizer import ForumVectorizer

__all__ = ["ForumVectorizer", "strip_copied_runs", "strip_quotes"]
