import threading
import time
from concurrent.futures import CancelledError

import pytest

from skthread._runtime import Workers


@pytest.mark.parametrize("n_jobs", [1, 2, 3])
def test_nested_maps_give_every_result_in_order(n_jobs):
    with Workers(n_jobs) as workers:
        found = workers.map(lambda i: workers.map(lambda j: (i, j), range(5)), range(7))
    assert found == [[(i, j) for j in range(5)] for i in range(7)]


def test_an_error_in_one_item_stops_the_inner_steps_of_another():
    has_started, stops = threading.Event(), []

    def work(item):
        if item == "fails":
            has_started.wait(5)
            raise KeyError
        has_started.set()
        try:
            workers.map(time.sleep, [0.01] * 1000)
        except (CancelledError, RuntimeError):  # the latter if the pool has closed already
            stops.append(item)

    with pytest.raises(KeyError), Workers(2) as workers:
        workers.map(work, ["fails", "runs on"])
    assert stops == ["runs on"]
