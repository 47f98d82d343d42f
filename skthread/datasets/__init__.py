"""Threads to try the models on: simulated, and real."""

from skthread.datasets._simulate import make_threads

__all__ = ["make_threads"]
