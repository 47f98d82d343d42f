"""Threads to try the models on: simulated, and real."""

from skthread.datasets._fetch import fetch_reddit_threads
from skthread.datasets._simulate import make_threads

__all__ = ["fetch_reddit_threads", "make_threads"]
