"""Runs the long fits named on standard input, and says when each is under way and has stopped."""

import signal
import sys
import threading
import time
import traceback
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone

import skthread
from skthread import GibbsLDA, StructuralTopicModel, ThreadSmoothingTransformer, ThreadTopicModel
from skthread.datasets import make_threads


def slow_encoder(texts):
    time.sleep(0.2)
    return np.ones((len(texts), 4))


SEMANTIC = {"encoder": slow_encoder, "vocabulary": make_threads(1).vocabulary}
WIDE = {"contexts": ("parent", "thread", "op", "ancestors", "corpus"), "n_bootstrap": 10_000}
ENDLESS = GibbsLDA(20, max_iter=10**6, tol=0)
BRIEF = GibbsLDA(20, max_iter=8)
# Each model, and the file that it must have reached before it is interrupted.
FITS = {
    "gibbs": (ENDLESS, "sampler.py"),
    "stm": (StructuralTopicModel(20, max_iter=10**6, tol=0), "sampler.py"),
    "refine": (ThreadSmoothingTransformer(BRIEF, refine=True), "refiner.py"),
    "refit": (ThreadSmoothingTransformer(ENDLESS, n_refit=3), "sampler.py"),
    "calibration": (ThreadSmoothingTransformer(BRIEF, switch=True, **WIDE), "search.py"),
    "semantic": (
        ThreadSmoothingTransformer(BRIEF, contexts=("semantic",), **SEMANTIC),
        "embedding.py",
    ),
    "table": (ThreadTopicModel(smoother=ThreadSmoothingTransformer(ENDLESS)), "sampler.py"),
}


def files_being_run():
    """The package's files that are on the stack of any thread."""
    frames = [
        frame for top in sys._current_frames().values() for frame, _ in traceback.walk_stack(top)
    ]
    paths = {Path(frame.f_code.co_filename) for frame in frames}
    return {path.name for path in paths if path.is_relative_to(Path(skthread.__file__).parent)}


def announce(file):
    while file not in files_being_run():
        time.sleep(0.01)
    print("running", flush=True)


def fit(model, forum):
    if isinstance(model, ThreadTopicModel):
        return model.fit(pd.DataFrame(forum.table).head(10_000))
    links = {"parents": forum.links} if isinstance(model, ThreadSmoothingTransformer) else {}
    return model.fit(forum.counts, **links)


def main():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
    warnings.simplefilter("ignore")
    small = make_threads(20, random_state=0)  # so that the kernels are compiled beforehand
    fit(ThreadSmoothingTransformer(BRIEF, refine=True, switch=True), small)
    forum = make_threads(8_000, random_state=0)
    for line in sys.stdin:
        name, n_jobs = line.split()
        model = clone(FITS[name][0]).set_params(n_jobs=int(n_jobs))
        threading.Thread(target=announce, args=[FITS[name][1]], daemon=True).start()
        try:
            fit(model, forum)
            print("finished", flush=True)
        except KeyboardInterrupt:
            while files_being_run():
                time.sleep(0.01)
            print("half fitted" if hasattr(model, "n_features_in_") else "stopped", flush=True)


if __name__ == "__main__":
    main()
