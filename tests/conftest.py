import pytest
import sklearn

from skthread.datasets import make_threads


@pytest.fixture(scope="session")
def forum():
    """Replies that follow their parent."""
    return make_threads(60, random_state=0)


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield
