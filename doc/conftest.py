"""Runs the code in the pages: pytest --doctest-glob='*.rst' doc"""

import matplotlib.pyplot as plt
import pytest

# A build copies the examples here, and collecting one would run it.
collect_ignore = ["_build", "auto_examples", "generated", "conf.py"]


@pytest.fixture(autouse=True)
def _in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")
