import numpy as np
import pytest
import sklearn

from skthread.datasets import make_threads
from skthread.inspection._intervals import Estimates


@pytest.fixture(scope="session")
def forum():
    """Replies that follow their parent."""
    return make_threads(60, random_state=0)


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.fixture
def jackknife_alone(monkeypatch):
    """Errors with no floor from the model of two variances."""
    whole = Estimates.of
    monkeypatch.setattr(
        Estimates, "of", lambda a, b, c, _: whole(a, b, c, np.zeros((2, a.shape[1])))
    )
