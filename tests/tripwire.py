"""Estimators that note which process runs them, and hold one up so that it can be killed."""

import os
import time
from contextlib import contextmanager
from functools import partial

from skthread import GibbsLDA
from skthread._bases.stm import em

_PATIENCE = 60
_SWEEPS = GibbsLDA().max_iter


class Tripwire:
    """Logs each visit in a folder. If armed, the first process to come a second time is held."""

    def __init__(self, folder, armed=True):
        self._log, self._held, self._armed = folder / "log", folder / "held", armed

    def visits(self):
        return [int(pid) for pid in self._log.read_text().split()]

    def visit(self):
        with self._log.open("a") as log:
            print(os.getpid(), file=log)
        if self._armed and self.visits().count(os.getpid()) > 1:
            try:
                self._held.symlink_to(str(os.getpid()))  # atomic, so only one is held
            except FileExistsError:
                return
            time.sleep(_PATIENCE)

    def wait(self):
        """The id of the process that is held, once one is."""
        deadline = time.monotonic() + _PATIENCE
        while not self._held.is_symlink() and time.monotonic() < deadline:
            time.sleep(0.01)
        return int(self._held.readlink().name)

    @contextmanager
    def in_restarts(self, client):
        """Have the workers' StructuralTopicModel restarts visit as they begin."""
        client.run(_start_restarts_with, partial(TrippedLDA, wire=self))
        try:
            yield
        finally:
            client.run(_start_restarts_with, GibbsLDA)


def _start_restarts_with(sampler):
    em.GibbsLDA = sampler


class TrippedLDA(GibbsLDA):
    def __init__(
        self,
        n_components=10,
        *,
        wire=None,
        max_iter=_SWEEPS,
        n_jobs=None,
        random_state=None,
        verbose=0,
    ):
        super().__init__(
            n_components,
            max_iter=max_iter,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.wire = wire

    def fit(self, X, y=None):
        self.wire.visit()
        return super().fit(X)


class TrippedVectorizer:
    def __init__(self, fitted, wire):
        self.fitted, self.wire = fitted, wire

    def transform(self, texts):
        self.wire.visit()
        return self.fitted.transform(texts)
